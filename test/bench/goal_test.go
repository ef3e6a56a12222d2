package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func someOutcomes() []outcome {
	got := results{
		"peer":      {rate: 1000, cpu: 40e-6, elapsed: 0.08},
		sqlwardName: medians([]figures{{rate: 949, cpu: 10e-6, elapsed: 0.02, memory: 41e6}, {rate: 5}, {rate: 2000, cpu: 1, elapsed: 1, memory: 1e9}}),
	}
	return judge("a < b", []goal{{rate, 0.95, "peer"}, {cpu, 0.5, "peer"}, {elapsed, 0.5, "peer"}, {memory, 40e6, ""}, {rate, 1, "left out"}}, got)
}

func TestGoalsAreJudgedByMedians(t *testing.T) {
	var got []string
	for _, o := range someOutcomes() {
		got = append(got, strings.Join(o.cells()[1:], " | "))
	}
	want := []string{
		"rate at least 0.95× that of peer | 0.949× | **no**",
		"CPU at most 0.5× that of peer | 0.25× | yes",
		"time at most 0.5× that of peer | 0.25× | yes",
		"memory under 40 MB | 41 MB | **no**",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheChartShowsATimeAsASpeed(t *testing.T) {
	file := filepath.Join(t.TempDir(), "chart.svg")
	if err := drawChart(file, someOutcomes()); err != nil {
		t.Fatal(err)
	}
	svg, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var drawn struct {
		Labels []string `xml:"g>g>text"`
	}
	if err := xml.Unmarshal(svg, &drawn); err != nil {
		t.Fatal(err)
	}
	if want := []string{"a < b", "peer", "0.95×", "a < b", "peer", "4.00×"}; !slices.Equal(drawn.Labels, want) {
		t.Errorf("got %q, want %q", drawn.Labels, want)
	}
}
