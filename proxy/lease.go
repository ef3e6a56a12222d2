package proxy

import (
	"sync"
	"sync/atomic"
	"time"
)

// A lease holds something read from elsewhere, and never hands out a reading older than its term.
// While it is in use it is renewed in the background, so that nobody waits. Unused, it costs nothing.
type lease[T any] struct {
	term time.Duration
	// read is given the last value, which is the zero one at first.
	read  func(last T) T
	spawn func(task func())

	latest   atomic.Pointer[reading[T]]
	renewing atomic.Bool
	mu       sync.Mutex
}

// A reading was true at some moment after it began.
type reading[T any] struct {
	began time.Time
	value T
}

// current gives a value that was true within the term.
func (l *lease[T]) current() T {
	latest := l.latest.Load()
	if latest == nil {
		return l.since(time.Now().Add(-l.term))
	}
	age := time.Since(latest.began)
	if age > l.term {
		return l.since(time.Now().Add(-l.term))
	}
	if age > l.term*2/3 && l.renewing.CompareAndSwap(false, true) {
		l.spawn(func() {
			defer l.renewing.Store(false)
			l.fresh()
		})
	}
	return latest.value
}

// fresh gives a value that has every change made before the call.
func (l *lease[T]) fresh() T { return l.since(time.Now()) }

func (l *lease[T]) since(moment time.Time) T {
	l.mu.Lock()
	defer l.mu.Unlock()
	var last T
	if latest := l.latest.Load(); latest != nil && latest.began.Before(moment) {
		last = latest.value
	} else if latest != nil {
		return latest.value
	}
	next := &reading[T]{began: time.Now()}
	next.value = l.read(last)
	l.latest.Store(next)
	return next.value
}
