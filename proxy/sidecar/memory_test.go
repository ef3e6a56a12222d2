package sidecar

import "testing"

func TestOnlyASmallBusyHeapIsCollectedLessOften(t *testing.T) {
	for _, c := range []struct {
		allocated, live uint64
		want            int
	}{
		{allocated: 1 << 20, live: 4 << 20, want: 100},
		{allocated: 20 << 20, live: 0, want: 600},
		{allocated: 20 << 20, live: 16 << 20, want: 300},
		{allocated: 20 << 20, live: 200 << 20, want: 100},
	} {
		if got := gcPercent(c.allocated, c.live); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
