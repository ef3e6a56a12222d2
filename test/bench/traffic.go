package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
)

// Traffic is clients that each send a query again as soon as it is answered.
type traffic struct {
	query
	access
	clients  int
	prepared bool
}

// generated is traffic from the engine's usual load generator, pgbench or sysbench.
type generated traffic

func (g generated) open(ctx context.Context, s *stage, r route) (turn, error) {
	at, err := r.start(ctx, s, g.access)
	if err != nil {
		return nil, err
	}
	logIn := func() error {
		sessions, err := openSessions(ctx, g.clients, s.connector(at, traffic{query: g.query}))
		return errors.Join(err, closeSessions(sessions))
	}
	// The first logins warm the proxy. The second show what the generator's will cost, which is no part of a statement.
	warmErr := logIn()
	ofLogins, err := at.meter(ctx, logIn)
	return func(ctx context.Context) (figures, error) {
		var got tally
		spent, err := at.meter(ctx, func() (err error) {
			got, err = s.engine.generate(ctx, s, at.db, traffic(g))
			return err
		})
		spent.cpu -= ofLogins.cpu
		return got.figures(spent), err
	}, errors.Join(warmErr, err)
}

// driven is traffic from Go's drivers, which can also do what those generators can't.
type driven traffic

func (d driven) open(ctx context.Context, s *stage, r route) (turn, error) {
	at, err := r.start(ctx, s, d.access)
	return s.loop(at, d.clients, s.connector(at, traffic(d))), err
}

func (s *stage) connector(at endpoint, t traffic) connector {
	return func(ctx context.Context) (session, error) { return s.engine.connect(ctx, at.db, t) }
}

// logins is traffic with a new connection for each statement.
type logins traffic

func (l logins) open(ctx context.Context, s *stage, r route) (turn, error) {
	at, err := r.start(ctx, s, l.access)
	return s.loop(at, l.clients, func(context.Context) (session, error) { return visitor(s.connector(at, traffic(l))), nil }), err
}

type visitor connector

func (v visitor) send(ctx context.Context) error { return visit(ctx, connector(v)) }
func (visitor) Close() error                     { return nil }

// visit connects, has one answer and leaves.
func visit(ctx context.Context, connect connector) error {
	opened, err := connect(ctx)
	if err != nil {
		return err
	}
	return errors.Join(opened.send(ctx), opened.Close())
}

// scan reads the numbers in a pattern's groups.
func scan(text string, pattern *regexp.Regexp, numbers ...*float64) (err error) {
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		return fmt.Errorf("nothing matches %s in:\n%s", pattern, text)
	}
	for i, number := range numbers {
		if *number, err = strconv.ParseFloat(match[i+1], 64); err != nil {
			return err
		}
	}
	return nil
}
