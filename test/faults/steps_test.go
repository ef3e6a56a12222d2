//go:build linux

package faults_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

var seed = flag.Uint64("seed", 1, "chooses the steps that TestKilledAtSomeSteps tries")

// A victim is the part that dies.
type victim string

const (
	theDatabase victim = "database"
	theProxy    victim = "proxy"
	theClient   victim = "client"
)

var (
	victims = []victim{theDatabase, theProxy, theClient}
	// shares are how much of a step's bytes arrive before the fault.
	shares = []float64{0, 0.99, 1}
)

func (s *stage) kill(v victim) {
	switch v {
	case theDatabase:
		s.back.cut()
	case theClient:
		s.wire.cut()
		s.mcp.cut()
		s.console.cut()
	case theProxy:
		s.Kill()
	}
}

// try runs a job with a fault at one step, or with none at step 0. It gives the number of steps that the job took.
func (s *stage) try(name string, v victim, step int64, share float64) int64 {
	s.t.Helper()
	e := s.newEntry(fmt.Sprintf("%s, %s killed at step %d with %.0f%% sent", name, v, step, 100*share))
	work, hangUp := jobs[name](s, e)
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	f := &fuse{at: step, share: share, fault: func() { s.kill(v) }, done: make(chan struct{})}
	s.fuse.Store(f)
	err := work(ctx)
	s.fuse.Store(nil)
	steps := f.steps.Swap(step) // so that a straggler can't set it off
	if step > 0 && steps >= step {
		if <-f.done; v == theProxy {
			s.restart()
		}
	} else if err != nil {
		s.t.Fatalf("%s failed with no fault: %v", name, err)
	}
	if ctx.Err() != nil {
		s.t.Fatalf("the client hung: %s", e.story)
	}
	if e.belief == unanswered && v == theDatabase {
		s.t.Errorf("sqlward lived, and told the client nothing: %s", e.story)
	}
	hangUp()
	return steps
}

// killAt tries the steps of a job that choose picks.
func (s *stage) killAt(name string, v victim, choose func(steps int64) []moment) int {
	s.t.Helper()
	s.try(name, v, 0, 0) // the first run opens what later ones share
	moments := choose(s.try(name, v, 0, 0))
	before := s.atRest()
	for _, m := range moments {
		if s.try(name, v, m.step, m.share); v != theProxy {
			s.wantNothingLeft(before, s.entries[len(s.entries)-1].story)
		}
	}
	return len(moments)
}

type moment struct {
	step  int64
	share float64
}

func everyMoment(steps int64) (all []moment) {
	for step := range steps {
		for _, share := range shares {
			all = append(all, moment{step + 1, share})
		}
	}
	return all
}

func TestKilledAtSomeSteps(t *testing.T) {
	random := rand.New(rand.NewPCG(*seed, 0))
	names := slices.Sorted(maps.Keys(jobs))
	some := func(count int) func(int64) []moment {
		return func(steps int64) []moment {
			all := everyMoment(steps)
			random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
			return all[:min(count, len(all))]
		}
	}
	eachServer(t, func(s *stage) {
		for _, name := range names {
			s.killAt(name, victims[2*random.IntN(2)], some(2))
		}
		s.killAt(names[random.IntN(len(names))], theProxy, some(1))
		s.finish()
	})
}
