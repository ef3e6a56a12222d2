package main

import (
	"fmt"
)

// A goal bounds one of sqlward's figures: a rate from below, and any other from above.
type goal struct {
	metric metric
	bound  float64
	// peer makes the bound a multiple of that route's figure.
	peer string
}

func (g goal) String() string {
	switch {
	case g.peer == "":
		return fmt.Sprintf("%s under %s", g.metric, g.metric.format(g.bound))
	case g.metric == rate:
		return fmt.Sprintf("rate at least %g× that of %s", g.bound, g.peer)
	}
	return fmt.Sprintf("%s at most %g× that of %s", g.metric, g.bound, g.peer)
}

// An outcome is what a load reached of one goal.
type outcome struct {
	goal
	work    string
	reached float64
}

// judge leaves out a goal whose peer did not run.
func judge(work string, goals []goal, got results) []outcome {
	var outcomes []outcome
	for _, g := range goals {
		reached := got[sqlwardName][g.metric]
		if g.peer != "" {
			if got[g.peer] == nil {
				continue
			}
			reached /= got[g.peer][g.metric]
		}
		outcomes = append(outcomes, outcome{g, work, reached})
	}
	return outcomes
}

func (o outcome) met() bool {
	if o.metric == rate {
		return o.reached >= o.bound
	}
	return o.reached <= o.bound
}

func (o outcome) cells() []string {
	reached, met := fmt.Sprintf("%.3g×", o.reached), "**no**"
	if o.peer == "" {
		reached = o.metric.format(o.reached)
	}
	if o.met() {
		met = "yes"
	}
	return []string{o.work, o.String(), reached, met}
}
