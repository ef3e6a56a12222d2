package proxy

import (
	"testing"
	"time"
)

func TestNoSpanHoldsMoreThanTheBudget(t *testing.T) {
	const budget = 10
	w, start := window{span: time.Minute}, time.Unix(0, 0)
	var taken []time.Time
	for now := start; now.Sub(start) < 10*time.Minute; now = now.Add(370 * time.Millisecond) {
		if w.take(now, budget) == 0 {
			taken = append(taken, now)
		}
	}
	for i := budget; i < len(taken); i++ {
		if gap := taken[i].Sub(taken[i-budget]); gap < time.Minute || gap > time.Minute+2*time.Second {
			t.Fatalf("%d were taken in %s", budget+1, gap)
		}
	}
	if len(taken) != 10*budget {
		t.Errorf("%d were taken in ten minutes", len(taken))
	}
}

func TestTheWaitIsExactlyLongEnough(t *testing.T) {
	w, now := window{span: time.Minute}, time.Unix(0, 0)
	for range 6 {
		w.take(now, 6)
		now = now.Add(5 * time.Second)
	}
	// The budget has been lowered since.
	wait := w.take(now, 3)
	if w.take(now.Add(wait-time.Millisecond), 3) == 0 || w.take(now.Add(wait), 3) != 0 {
		t.Errorf("the wait of %s is wrong", wait)
	}
}

func TestWindowsThatShareAStoreCountEverythingOnce(t *testing.T) {
	const budget = 10
	store, now := map[time.Time]int64{}, time.Unix(0, 0)
	windows := []*window{{span: time.Minute}, {span: time.Minute}}
	sync := func(w *window) {
		for _, news := range w.unstored() {
			store[news.until] += news.count
			w.noteStored(news.until, news.count)
		}
		for until, total := range store {
			w.adopt(until, total)
		}
	}
	taken := 0
	for i := range 3 * budget {
		now = now.Add(700 * time.Millisecond)
		w := windows[i%2]
		sync(w)
		if w.take(now, budget) == 0 {
			taken++
		}
		sync(w)
	}
	if taken != budget || windows[0].take(now.Add(time.Minute), budget) != 0 {
		t.Errorf("%d were taken, or the budget never came back", taken)
	}
}
