package main

import (
	"context"
	"errors"
	"time"
)

// idleMemory is what a proxy holds once a client has come, read a row and gone.
type idleMemory struct {
	// fromDisk has sqlward's binary read afresh, as it is after a boot. Linux maps far more of a file that was just written.
	fromDisk bool
}

func (m idleMemory) open(ctx context.Context, s *stage, r route) (turn, error) {
	if m.fromDisk && r.binary != "" {
		if err := uncache(r.binary); err != nil {
			return nil, err
		}
	}
	_, idle, err := s.startIdle(ctx, r, access{})
	got := figures{memory: idle.memory}
	if idle.anonymous > 0 { // only Linux tells
		got[anonymous] = idle.anonymous
	}
	return func(context.Context) (figures, error) { return got, nil }, err
}

func (s *stage) startIdle(ctx context.Context, r route, a access) (at endpoint, idle usage, err error) {
	if at, err = s.startAndRead(ctx, r, a); err == nil {
		idle, err = at.atRest(ctx)
	}
	return at, idle, err
}

func (s *stage) startAndRead(ctx context.Context, r route, a access) (endpoint, error) {
	at, err := r.start(ctx, s, a)
	if err != nil {
		return at, err
	}
	return at, visit(ctx, s.connector(at, traffic{query: pointRead}))
}

// atRest leaves the proxy alone for a moment, as an idle one is.
func (at endpoint) atRest(ctx context.Context) (usage, error) {
	time.Sleep(1200 * time.Millisecond)
	return usageOf(ctx, at.proxy.PID)
}

// connectionMemory is what each of this many connections adds, once it has read a row.
type connectionMemory int

func (count connectionMemory) open(ctx context.Context, s *stage, r route) (turn, error) {
	at, idle, err := s.startIdle(ctx, r, access{})
	return func(ctx context.Context) (figures, error) {
		sessions, err := openSessions(ctx, int(count), s.connector(at, traffic{query: pointRead}))
		if err != nil {
			return nil, err
		}
		now, err := at.atRest(ctx)
		return figures{growth: (now.memory - idle.memory) / float64(count)}, errors.Join(err, closeSessions(sessions))
	}, err
}

// streamMemory is the most that memory grows while a query's rows pass.
type streamMemory query

func (q streamMemory) open(ctx context.Context, s *stage, r route) (turn, error) {
	at, idle, err := s.startIdle(ctx, r, access{role: exporter})
	return func(ctx context.Context) (figures, error) {
		ended := make(chan error, 1)
		go func() { ended <- visit(ctx, s.connector(at, traffic{query: query(q)})) }()
		for peak := idle.memory; ; {
			now, err := usageOf(ctx, at.proxy.PID)
			if err != nil {
				return nil, err
			}
			peak = max(peak, now.memory)
			select {
			case err := <-ended:
				return figures{growth: peak - idle.memory}, err
			case <-time.After(50 * time.Millisecond):
			}
		}
	}, err
}
