package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// A metric is something that a turn measures. Times are in seconds, and sizes in bytes.
type metric int

// A load's chief metric is the first of these that it has.
const (
	rate    metric = iota // operations a second
	elapsed               // of one-off work
	growth                // of memory
	cold                  // the time of the first try, with nothing cached
	p99
	cpu // the proxy's own, for one operation
	memory
	anonymous // the part of memory that is not mapped from a file
	metricCount
)

func (m metric) String() string {
	return [metricCount]string{"rate", "time", "memory growth", "first time", "p99", "CPU", "memory", "anonymous memory"}[m]
}

func (m metric) format(value float64) string {
	switch m {
	case rate:
		if value < 100 {
			return significant(value) + "/s"
		}
		return humanize.Comma(int64(math.Round(value))) + "/s"
	case growth, memory:
		return scaled(value, "B", "kB", "MB", "GB")
	case anonymous:
		return memory.format(value) + " not from files"
	case cold:
		return "first " + elapsed.format(value)
	default:
		return scaled(value*1e6, "µs", "ms", "s")
	}
}

// scaled takes a value in the first of some units, each a thousand times the last.
func scaled(value float64, units ...string) string {
	for math.Abs(value) >= 999.5 && len(units) > 1 {
		value, units = value/1000, units[1:]
	}
	return significant(value) + " " + units[0]
}

func significant(value float64) string {
	if math.Abs(value) < 9.95 {
		return strconv.FormatFloat(value, 'f', 1, 64)
	}
	return strconv.FormatFloat(value, 'f', 0, 64)
}

// Figures are what one turn measured, or the medians of several.
type figures map[metric]float64

func (f figures) String() string {
	var parts []string
	for m := range metricCount {
		if value, ok := f[m]; ok {
			parts = append(parts, m.format(value))
		}
	}
	return strings.Join(parts, " · ")
}

// against gives the ratio of the chief metric to another route's, and that of the CPU time.
func (f figures) against(other figures) string {
	var parts []string
	for m := range metricCount {
		if other[m] > 0 && (len(parts) == 0 || m == cpu) {
			parts = append(parts, fmt.Sprintf("%.2f", f[m]/other[m]))
		}
	}
	return strings.Join(parts, " · ")
}

func medians(turns []figures) figures {
	all := figures{}
	for m := range turns[0] {
		var values []float64
		for _, turn := range turns {
			values = append(values, turn[m])
		}
		all[m] = median(values)
	}
	return all
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func percentile99(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)*99/100]
}
