package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// A load is one piece of work, and so one row of a table.
type load struct {
	name  string
	about string
	// peers are the routes that take turns with sqlward.
	peers []route
	goals []goal
	// once is for work that can't be repeated, or takes long.
	once bool
	work work
}

// Work makes a route ready for its turns.
type work interface {
	open(ctx context.Context, s *stage, r route) (turn, error)
}

type turn func(ctx context.Context) (figures, error)

// Results hold each route's medians, by its name.
type results map[string]figures

// measure lets the routes take turns, a different one first in each round, so that a change in the machine's speed falls on all alike.
func (s *stage) measure(ctx context.Context, l load) (_ results, err error) {
	defer func() { err = errors.Join(err, s.cleanups.run()) }()
	routes := s.routesOf(l)
	turns := make([]turn, len(routes))
	for i, r := range routes {
		if turns[i], err = l.work.open(ctx, s, r); err != nil {
			return nil, fmt.Errorf("%s: %w", r.name, err)
		}
	}
	rounds := s.rounds
	if l.once {
		rounds = 1
	}
	taken := make([][]figures, len(routes))
	for round := range rounds {
		for step := range routes {
			i := (round + step) % len(routes)
			got, err := turns[i](ctx)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", routes[i].name, err)
			}
			taken[i] = append(taken[i], got)
		}
	}
	got := results{}
	for i, r := range routes {
		got[r.name] = medians(taken[i])
	}
	return got, nil
}

// A tally is what a load generator reports.
type tally struct {
	operations, perSecond, p99 float64
}

// figures adds what the proxy spent on it. The direct route has none.
func (t tally) figures(spent usage) figures {
	got := figures{rate: t.perSecond, p99: t.p99}
	if spent.memory > 0 {
		got[cpu], got[memory] = spent.cpu.Seconds()/t.operations, spent.memory
	}
	return got
}

// usage is the CPU time that a process and its children have used, and the memory that they hold.
type usage struct {
	cpu               time.Duration
	memory, anonymous float64
}

// meter gives the CPU time that the proxy spends on some work, and its memory at the end.
func (at endpoint) meter(ctx context.Context, work func() error) (usage, error) {
	if at.proxy == nil {
		return usage{}, work()
	}
	before, beforeErr := usageOf(ctx, at.proxy.PID)
	err := work()
	after, afterErr := usageOf(ctx, at.proxy.PID)
	after.cpu -= before.cpu
	return after, errors.Join(beforeErr, err, afterErr)
}

// timed makes a turn of one-off work, which gives the median of some tries.
func timed(tries int, try func(ctx context.Context) error) turn {
	return func(ctx context.Context) (figures, error) {
		var times []float64
		for range tries {
			start := time.Now()
			if err := try(ctx); err != nil {
				return nil, err
			}
			times = append(times, time.Since(start).Seconds())
		}
		if tries == 1 {
			return figures{elapsed: times[0]}, nil
		}
		return figures{elapsed: median(times), cold: times[0]}, nil
	}
}
