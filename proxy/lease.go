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
	read func(last T) T
	// spawn reports whether it started the task.
	spawn func(task func()) bool
	// overdue is handed out to a caller that has waited for longer than patience. The read goes on.
	overdue  T
	patience time.Duration

	latest atomic.Pointer[reading[T]]
	mu     sync.Mutex
	// renewed is closed when the read in progress ends, and is nil if there is none.
	renewed chan struct{}
}

// A reading was true at some moment after it began.
type reading[T any] struct {
	began time.Time
	value T
}

// current gives a value that was true within the term.
func (l *lease[T]) current() T {
	if latest := l.latest.Load(); latest != nil {
		age := time.Since(latest.began)
		if age > l.term*2/3 {
			l.renew(latest)
		}
		if age <= l.term {
			return latest.value
		}
	}
	return l.since(time.Now().Add(-l.term))
}

// fresh gives a value that has every change made before the call.
func (l *lease[T]) fresh() T { return l.since(time.Now()) }

func (l *lease[T]) since(moment time.Time) T {
	timeout := time.NewTimer(l.patience)
	defer timeout.Stop()
	for {
		latest := l.latest.Load()
		if latest != nil && !latest.began.Before(moment) {
			return latest.value
		}
		renewed, open := l.renew(latest)
		if !open {
			return l.overdue
		}
		if renewed == nil {
			continue
		}
		select {
		case <-renewed:
		case <-timeout.C:
			return l.overdue
		}
	}
}

// renew starts a read to replace a reading, unless one is in progress. It gives nil if one has replaced it already.
func (l *lease[T]) renew(old *reading[T]) (renewed <-chan struct{}, open bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.latest.Load() != old {
		return nil, true
	}
	if l.renewed == nil && l.spawn(func() { l.replace(old) }) {
		l.renewed = make(chan struct{})
	}
	return l.renewed, l.renewed != nil
}

func (l *lease[T]) replace(old *reading[T]) {
	next := &reading[T]{began: time.Now(), value: l.overdue}
	// It is deferred so that a panic in read leaves nobody waiting.
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.latest.Store(next)
		close(l.renewed)
		l.renewed = nil
	}()
	var last T
	if old != nil {
		last = old.value
	}
	next.value = l.read(last)
}
