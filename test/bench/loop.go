package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// A session is one client of our own load generator.
type session interface {
	// send does one operation, and checks its answer.
	send(ctx context.Context) error
	Close() error
}

type connector func(ctx context.Context) (session, error)

// openSessions returns sessions that have each had one answer.
func openSessions(ctx context.Context, count int, connect connector) ([]session, error) {
	sessions := make([]session, count)
	var opening errgroup.Group
	opening.SetLimit(8)
	for i := range sessions {
		opening.Go(func() error {
			opened, err := connect(ctx)
			if err != nil {
				return err
			}
			sessions[i] = opened
			return opened.send(ctx)
		})
	}
	if err := opening.Wait(); err != nil {
		return nil, errors.Join(err, closeSessions(sessions))
	}
	return sessions, nil
}

func closeSessions(sessions []session) (err error) {
	for _, s := range sessions {
		if s != nil {
			err = errors.Join(err, s.Close())
		}
	}
	return err
}

// loop makes a turn that keeps some clients busy. Their logins are not measured.
func (s *stage) loop(at endpoint, clients int, connect connector) turn {
	return func(ctx context.Context) (figures, error) {
		sessions, err := openSessions(ctx, clients, connect)
		if err != nil {
			return nil, err
		}
		var got tally
		spent, err := at.meter(ctx, func() (err error) {
			got, err = keepBusy(ctx, sessions, s.turnLength())
			return err
		})
		return got.figures(spent), errors.Join(err, closeSessions(sessions))
	}
}

func keepBusy(ctx context.Context, sessions []session, length time.Duration) (tally, error) {
	// The drivers would watch a context that can end, at a cost for each statement.
	ctx = context.WithoutCancel(ctx)
	latencies := make([][]float64, len(sessions))
	var busy errgroup.Group
	start := time.Now()
	for i, s := range sessions {
		busy.Go(func() error {
			for sent := time.Now(); len(latencies[i]) == 0 || sent.Sub(start) < length; {
				if err := s.send(ctx); err != nil {
					return err
				}
				answered := time.Now()
				latencies[i] = append(latencies[i], answered.Sub(sent).Seconds())
				sent = answered
			}
			return nil
		})
	}
	if err := busy.Wait(); err != nil {
		return tally{}, err
	}
	took, all := time.Since(start), slices.Concat(latencies...)
	return tally{float64(len(all)), float64(len(all)) / took.Seconds(), percentile99(all)}, nil
}
