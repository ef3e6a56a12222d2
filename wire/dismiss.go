package wire

import (
	"errors"
	"time"
)

// ErrDismissed ends a session between two transactions.
var ErrDismissed = errors.New("sqlward is shutting down, and nothing was left unfinished; connect again")

// What a stream's goroutine is doing, as far as Dismiss needs to know.
const (
	working int32 = iota
	resting
	dismissed
)

// Rest waits, for any length of time, until the peer sends something or the stream is dismissed.
func (s *Stream) Rest() error {
	s.ReadBy(time.Time{})
	if !s.activity.CompareAndSwap(working, resting) {
		return ErrDismissed
	}
	_, err := s.Peek(1)
	if !s.activity.CompareAndSwap(resting, working) {
		return ErrDismissed
	}
	return err
}

// Dismiss ends the stream's present or next Rest, and disturbs nothing else. Any goroutine may call it.
func (s *Stream) Dismiss() {
	if s.activity.Swap(dismissed) == resting {
		_ = s.conn.SetReadDeadline(time.Now()) // fails only on a closed connection, and so will the read
	}
}
