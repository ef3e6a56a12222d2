package proxy

import (
	"slices"
	"time"
)

// windowSteps is how finely a window slides.
const windowSteps = 60

// A window counts what was taken in the last span of time.
type window struct {
	span time.Duration
	// Each tally is forgotten at its time, oldest first.
	tallies []tally
	total   int64
}

type tally struct {
	until time.Time
	// stored is the part of count that the state store has, whichever process took it.
	count, stored int64
}

// take counts one more, or says how long it will be until the budget has room for it.
func (w *window) take(now time.Time, budget int64) (wait time.Duration) {
	for len(w.tallies) > 0 && !now.Before(w.tallies[0].until) {
		w.total -= w.tallies[0].count
		w.tallies = w.tallies[1:]
	}
	for i, left := 0, w.total; left >= budget; i++ {
		left -= w.tallies[i].count
		wait = w.tallies[i].until.Sub(now)
	}
	if wait > 0 {
		return wait
	}
	// A tally lasts up to a step longer than the span, so that no span ever holds more than the budget.
	// Steps go by the clock, so that every process has the same ones.
	if last := len(w.tallies) - 1; last < 0 || w.tallies[last].until.Before(now.Add(w.span)) {
		step := w.span / windowSteps
		w.tallies = append(w.tallies, tally{until: now.Truncate(step).Add(w.span + step)})
	}
	w.tallies[len(w.tallies)-1].count++
	w.total++
	return 0
}

// unstored gives what was taken here and is not yet in the store.
func (w *window) unstored() (news []tally) {
	for _, t := range w.tallies {
		if t.count > t.stored {
			news = append(news, tally{until: t.until, count: t.count - t.stored})
		}
	}
	return news
}

// noteStored records that the store has taken part of a tally.
func (w *window) noteStored(until time.Time, count int64) {
	if i, found := w.find(until); found {
		w.tallies[i].stored += count
	}
}

// adopt counts what other processes have added to the store's total for a step.
func (w *window) adopt(until time.Time, total int64) {
	i, found := w.find(until)
	if !found {
		w.tallies = slices.Insert(w.tallies, i, tally{until: until})
	}
	t := &w.tallies[i]
	others := max(0, total-t.stored)
	t.count, t.stored, w.total = t.count+others, t.stored+others, w.total+others
}

func (w *window) find(until time.Time) (index int, found bool) {
	return slices.BinarySearchFunc(w.tallies, until, func(t tally, until time.Time) int { return t.until.Compare(until) })
}
