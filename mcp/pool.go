package mcp

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

const (
	// idleLife is short because an idle session still counts toward the role's connections, which other clients share.
	idleLife = time.Second
	// A role with manyConnections can spare one for lastIdleLife, which bridges an agent's pause between calls.
	manyConnections = 10
	lastIdleLife    = 20 * time.Second
	sweepInterval   = 250 * time.Millisecond
	// busyPatience is how long a call queues while other clients hold all of those.
	busyPatience = 30 * time.Second
	firstPause   = 5 * time.Millisecond
	longestPause = time.Second
)

// A target says which sessions can stand in for each other.
type target struct {
	connection roleapi.Connection
	database   string
	access     roleapi.Access
}

// A session is a logged-in wire.
type session struct {
	client
	wire      roleapi.Wire
	target    target
	idleSince time.Time
}

// A pool runs statements on at most as many sessions as the role may have, and queues the rest.
type pool struct {
	api          roleapi.API
	role, secret string
	// turns holds a token for each running statement.
	turns chan struct{}

	mu sync.Mutex
	// idle has the most recently used session last.
	idle    []*session
	sweeper *time.Timer
	closed  bool
}

func newPool(api roleapi.API, role *roleapi.Role, secret string) *pool {
	return &pool{api: api, role: role.Name, secret: secret, turns: make(chan struct{}, role.Limits.Connections)}
}

// run runs a statement on a session that nothing else is using. Only sessions that cannot hold state are used again.
func (p *pool) run(ctx context.Context, to target, tag roleapi.Tag, s statement, sink rowSink) (changed int64, err error) {
	select {
	case p.turns <- struct{}{}:
		defer func() { <-p.turns }()
	case <-ctx.Done():
		return 0, &unsentError{errCancelled}
	}
	if kept := p.take(to); kept != nil {
		// A session can die while idle, and a read is safe to send again.
		if changed, err = p.runOn(ctx, kept, tag, s, sink); !errors.Is(err, errSessionLost) {
			return changed, err
		}
	}
	fresh, err := p.open(ctx, to)
	if err != nil && ctx.Err() != nil {
		err = errCancelled // whatever the login made of being cut off
	}
	if err != nil {
		return 0, &unsentError{err}
	}
	return p.runOn(ctx, fresh, tag, s, sink)
}

func (p *pool) runOn(ctx context.Context, on *session, tag roleapi.Tag, s statement, sink rowSink) (int64, error) {
	on.wire.Tag(tag)
	stopWatching := context.AfterFunc(ctx, on.drop)
	changed, err := on.run(s, sink)
	abandoned := !stopWatching()
	_, refused := errors.AsType[*serverError](err)
	switch {
	case abandoned && err != nil && !refused:
		return 0, errCancelled
	case abandoned || err != nil && !refused:
		on.drop()
	case on.target.access != roleapi.QueryOnly || !p.keep(on):
		on.end()
	}
	return changed, err
}

// open logs in, waiting while the role has no connection to spare.
func (p *pool) open(ctx context.Context, to target) (*session, error) {
	p.closeIdle(func(idle []*session) bool { return len(idle)+len(p.turns) > cap(p.turns) })
	giveUp := time.Now().Add(busyPatience)
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		opened, err := p.login(ctx, to)
		if !errors.Is(err, errRoleBusy) || time.Now().After(giveUp) {
			return opened, err
		}
		p.closeIdle(func([]*session) bool { return true })
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, errCancelled
		}
		// Another call may have finished with a session meanwhile.
		if kept := p.take(to); kept != nil {
			return kept, nil
		}
	}
}

func (p *pool) login(ctx context.Context, to target) (*session, error) {
	wire, err := p.api.Dial(ctx, to.connection.Name, to.access)
	if err != nil {
		return nil, err
	}
	opened := &session{wire: wire, target: to}
	defer context.AfterFunc(ctx, opened.drop)()
	opened.client, err = dialectOf(to.connection.Engine).login(ctx, wire, login{role: p.role, secret: p.secret, target: to})
	if err != nil {
		opened.drop()
		return nil, err
	}
	return opened, nil
}

func (p *pool) take(to target) *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, kept := range slices.Backward(p.idle) {
		if kept.target == to {
			p.idle = slices.Delete(p.idle, i, i+1)
			return kept
		}
	}
	return nil
}

func (p *pool) keep(s *session) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return false
	}
	s.idleSince = time.Now()
	p.idle = append(p.idle, s)
	if p.sweeper == nil {
		p.sweeper = time.AfterFunc(sweepInterval, p.sweep)
	}
	return true
}

func (p *pool) sweep() {
	p.closeIdle(func(idle []*session) bool {
		if len(idle) == 1 && cap(p.turns) >= manyConnections {
			return time.Since(idle[0].idleSince) >= lastIdleLife
		}
		return time.Since(idle[0].idleSince) >= idleLife
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		p.sweeper = nil
		return
	}
	p.sweeper.Reset(sweepInterval)
}

// closeIdle ends the longest idle session, for as long as there is one and surplus says so.
func (p *pool) closeIdle(surplus func(idle []*session) bool) {
	var ending []*session
	p.mu.Lock()
	for len(p.idle) > 0 && surplus(p.idle) {
		ending = append(ending, p.idle[0])
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	p.mu.Unlock()
	for _, s := range ending {
		s.end()
	}
}

func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.closeIdle(func([]*session) bool { return true })
}

// drop cuts the session off, which stops its statement.
func (s *session) drop() { _ = s.wire.Close() }

// end closes an idle session politely, without waiting long for a proxy that has stopped reading.
func (s *session) end() {
	_ = s.wire.SetDeadline(time.Now().Add(longestPause))
	s.quit()
	s.drop()
}
