package wire

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// lookEvery is how often a waiting session looks at the clock and at its client.
	lookEvery = 100 * time.Millisecond
	// finishWithin is how long a stopped statement may take to end by itself, which is cheaper than a cancel.
	finishWithin = 5 * time.Millisecond
	// cancelPatience is how long the server may take to obey a cancel.
	cancelPatience = 5 * time.Second
)

// Why a wait was given up.
var (
	ErrClientGone = errors.New("the client hung up")
	ErrServerDeaf = errors.New("the database did not obey a cancel")
)

// A Watch looks after a session while it waits for the server. It cancels work that has passed
// its deadline or lost its client, and makes sure that no cancel outlives the wait it was meant for.
type Watch struct {
	client, server *Stream
	cancel         func(context.Context) error

	// mu is held for as long as a cancel is in flight, so End waits for it.
	mu      sync.Mutex
	waiting bool

	deadline, nextLook time.Time
	expired            bool
}

// NewWatch takes over the server stream's read deadline. Cancel must return only once the server has the request.
func NewWatch(client, server *Stream, cancel func(context.Context) error) *Watch {
	w := &Watch{client: client, server: server, cancel: cancel}
	server.OnTimeout = w.look
	return w
}

// Begin starts a wait that may last for the allowed time.
func (w *Watch) Begin(now time.Time, allowed time.Duration) {
	w.deadline, w.expired = now.Add(allowed), false
	if w.nextLook.Sub(now) < lookEvery/2 {
		w.lookAt(now.Add(lookEvery))
	}
	w.setWaiting(true)
}

// End finishes the wait.
func (w *Watch) End() { w.setWaiting(false) }

// Expired reports whether the wait passed its deadline.
func (w *Watch) Expired() bool { return w.expired }

// Stop moves the deadline to now, because the rest of the answer is not wanted.
func (w *Watch) Stop() {
	w.deadline = time.Now()
	w.lookAt(w.deadline.Add(finishWithin))
}

// Cancel stops the work that the session is waiting for, if there is any. Any goroutine may call it.
func (w *Watch) Cancel() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting {
		ctx, done := context.WithTimeout(context.Background(), cancelPatience)
		defer done()
		_ = w.cancel(ctx) // if it is lost, the deadline brings another, and then the end of the session
	}
}

func (w *Watch) setWaiting(waiting bool) {
	w.mu.Lock()
	w.waiting = waiting
	w.mu.Unlock()
}

func (w *Watch) lookAt(when time.Time) {
	w.nextLook = when
	w.server.ReadBy(when)
}

func (w *Watch) look() error {
	if w.client.Flush() != nil || w.client.PeerGone() {
		return ErrClientGone
	}
	switch late := time.Since(w.deadline); {
	case late > cancelPatience && w.expired:
		return ErrServerDeaf
	case late >= 0:
		w.expired = true
		w.Cancel()
	}
	w.lookAt(time.Now().Add(lookEvery))
	return nil
}
