package proxy

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const overdue = -1

// clockLease reads the time at which each read began, taking as long over it as it is told.
func clockLease(takes *atomic.Int64) (l *lease[time.Duration], reads *atomic.Int64) {
	start, reads := time.Now(), new(atomic.Int64)
	return &lease[time.Duration]{
		term: time.Second, patience: 10 * time.Second, overdue: overdue,
		spawn: func(task func()) bool { go task(); return true },
		read: func(time.Duration) time.Duration {
			reads.Add(1)
			defer time.Sleep(time.Duration(takes.Load()))
			return time.Since(start)
		},
	}, reads
}

func TestALeaseInUseIsNeverStaleAndMakesNobodyWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var takes atomic.Int64
		takes.Store(int64(100 * time.Millisecond))
		start := time.Now()
		l, reads := clockLease(&takes)
		l.current()
		for range 1000 {
			time.Sleep(10 * time.Millisecond)
			asked := time.Since(start)
			if age := asked - l.current(); age > l.term || time.Since(start) != asked {
				t.Fatalf("at %s the reading was %s old, and came at %s", asked, age, time.Since(start))
			}
		}
		time.Sleep(time.Second)
		busy := reads.Load()
		time.Sleep(time.Hour)
		if busy > 16 || reads.Load() != busy {
			t.Errorf("%d reads in ten seconds of use, and %d after an idle hour", busy, reads.Load())
		}
	})
}

func TestASlowReadIsGivenUpOnButFinished(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var takes atomic.Int64
		takes.Store(int64(25 * time.Second))
		start := time.Now()
		l, _ := clockLease(&takes)
		if got := l.current(); got != overdue || time.Since(start) != l.patience {
			t.Errorf("got %s after %s", got, time.Since(start))
		}
		takes.Store(0)
		time.Sleep(10 * time.Second)
		if got := l.fresh(); got != 25*time.Second {
			t.Errorf("got the reading of %s, want the one that followed the slow read", got)
		}
	})
}
