package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
)

const preamble = `Measured on %s/%s with %d cores: medians of %d turns of %d s. Clients number 8 unless a row says otherwise.
A cell with a rate goes on with the p99 latency, the proxy's CPU time for one operation, and its memory.
A ratio is that of the first figure, then that of the CPU time.
`

// report prints a table for each section, a row as each load ends, and then the goals. A load that fails does not stop the others.
func (l *lab) report(ctx context.Context, picked []section) (err error) {
	fmt.Printf(preamble, runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), l.rounds, l.seconds)
	var outcomes []outcome
	for _, sec := range picked {
		reached, sectionErr := l.reportSection(ctx, sec)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		outcomes, err = append(outcomes, reached...), errors.Join(err, sectionErr)
	}
	if len(outcomes) > 0 {
		printHead("Goals", "work", "goal", "reached", "met")
		for _, o := range outcomes {
			printRow(o.cells()...)
		}
	}
	if l.chart != "" {
		err = errors.Join(err, drawChart(l.chart, outcomes))
	}
	return err
}

func (l *lab) reportSection(ctx context.Context, sec section) (outcomes []outcome, failures error) {
	s, err := l.stage(ctx, sec.fixture)
	if err != nil {
		return nil, err
	}
	t := l.tableFor(sec)
	printHead(sec.engine.title+": "+sec.title, t.head()...)
	for _, ld := range sec.loads {
		got, err := s.measure(ctx, ld)
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			printRow(ld.about, "failed")
			failures = errors.Join(failures, fmt.Errorf("%s on %s: %w", ld.name, sec.engine.name, err))
			continue
		}
		printRow(t.row(ld.about, got)...)
		outcomes = append(outcomes, judge(sec.describe(ld), ld.goals, got)...)
	}
	return outcomes, failures
}

// A table has a column for each route, and one for sqlward's ratio to each rival.
type table struct {
	routes, rivals []string
}

func (s settings) tableFor(sec section) table {
	var all load
	for _, l := range sec.loads {
		all.peers = append(all.peers, l.peers...)
	}
	var t table
	for _, r := range s.routesOf(all) {
		if slices.Contains(t.routes, r.name) {
			continue
		}
		t.routes = append(t.routes, r.name)
		if r.name == sec.rival || r.name == beforeName {
			t.rivals = append(t.rivals, r.name)
		}
	}
	return t
}

func (t table) head() []string {
	cells := append([]string{"work"}, t.routes...)
	for _, name := range t.rivals {
		cells = append(cells, sqlwardName+" ÷ "+name)
	}
	return cells
}

func (t table) row(work string, got results) []string {
	cells := []string{work}
	for _, name := range t.routes {
		cells = append(cells, got[name].String())
	}
	for _, name := range t.rivals {
		cells = append(cells, got[sqlwardName].against(got[name]))
	}
	return cells
}

func printHead(title string, columns ...string) {
	fmt.Printf("\n### %s\n\n", title)
	printRow(columns...)
	fmt.Println(strings.Repeat("|---", len(columns)) + "|")
}

func printRow(cells ...string) {
	fmt.Println("| " + strings.Join(cells, " | ") + " |")
}
