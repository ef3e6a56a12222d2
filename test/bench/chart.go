package main

import (
	_ "embed"
	"html/template"
	"math"
	"os"
	"strings"
)

//go:embed chart.svg.tmpl
var chartText string

var chartTemplate = template.Must(template.New("chart").Parse(chartText))

const (
	chartTop  = 64
	rowHeight = 24
	// A ratio of 1 is this wide. A bar ends at longestBar, however far the ratio is beyond it.
	unitWidth  = 130
	longestBar = 3
)

type chart struct {
	Height int
	Ticks  []tick
	Bars   []bar
}

type tick struct{ Ratio, X int }

type bar struct {
	Work, Peer       string
	Ratio            float64
	Met              bool
	Y, Width, GoalAt int
	LabelAt          int
}

// drawChart shows the goals that compare sqlward's speed with a peer's.
func drawChart(file string, outcomes []outcome) error {
	var c chart
	for ratio := range longestBar + 1 {
		c.Ticks = append(c.Ticks, tick{ratio, ratio * unitWidth})
	}
	for _, o := range outcomes {
		if o.peer == "" || o.peer == fewTables.name || o.metric == cpu {
			continue
		}
		ratio, wanted := o.reached, o.bound
		if o.metric == elapsed {
			ratio, wanted = 1/ratio, 1/wanted
		}
		b := bar{Work: o.work, Peer: o.peer, Ratio: ratio, Met: o.met(), Y: chartTop + len(c.Bars)*rowHeight, Width: width(ratio), GoalAt: width(wanted)}
		b.LabelAt = max(b.Width, b.GoalAt)
		c.Bars = append(c.Bars, b)
	}
	c.Height = chartTop + (len(c.Bars)+1)*rowHeight
	var svg strings.Builder
	if err := chartTemplate.Execute(&svg, c); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(svg.String()), 0o644)
}

func width(ratio float64) int { return int(math.Round(min(ratio, longestBar) * unitWidth)) }
