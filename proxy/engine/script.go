package engine

import (
	"context"
	"net"
	"sync/atomic"

	"github.com/sqlward/sqlward/wire"
)

// A Script is a wire session whose only client is a Writer in this process. Going through the protocol gives an approved
// change the same limits, scrubbing and records as any other. No port leads to such a session.
//
// It is that session's guard: it allows what the Writer has just announced, and nothing else.
type Script struct {
	Change
	// Conn is the client's end, on which Change.Role logs in with Password.
	Conn     net.Conn
	Password string
	// Statement is the change as the role's guard allowed it.
	Statement wire.Statement

	// next is atomic because a Writer that has lost its session announces a rollback with no answer to wait for.
	next atomic.Pointer[announcement]
}

type announcement struct {
	sql       string
	statement wire.Statement
}

// The orders of a Writer's own statements.
var (
	OrderRead     = wire.Order{Read: true, Secretive: true}
	OrderSetting  = wire.Order{}
	OrderBegin    = wire.Order{Steps: []wire.Step{{Op: wire.OpBegin}}}
	OrderCommit   = wire.Order{Steps: []wire.Step{{Op: wire.OpCommit}}}
	OrderRollback = wire.Order{Steps: []wire.Step{{Op: wire.OpRollback}}}
)

// ExpectOwn announces a statement of the Writer's own.
func (s *Script) ExpectOwn(sql string, order wire.Order) {
	s.next.Store(&announcement{sql, &ownStatement{order}})
}

// ExpectChange announces the change.
func (s *Script) ExpectChange(order wire.Order) {
	s.next.Store(&announcement{s.SQL, &changeStatement{s.Statement, order}})
}

// ErrPlanned ends a change that was sent only to have its plan checked, once that has passed.
var ErrPlanned = wire.Refuse(wire.StatementDenied, "the plan has passed")

// ExpectPlan announces the change, to be stopped before it runs.
func (s *Script) ExpectPlan() {
	s.next.Store(&announcement{s.SQL, &plannedStatement{changeStatement{s.Statement, *s.Statement.Order()}}})
}

// Judge allows the statement that was announced.
func (s *Script) Judge(_ context.Context, request wire.Request) (wire.Statement, error) {
	next := s.next.Load()
	if next == nil || request.SQL != next.sql {
		return nil, wire.Refuse(wire.StatementDenied, "this is not the statement that was approved")
	}
	return next.statement, nil
}

// Refused records nothing, since the proposal's outcome has the refusal.
func (*Script) Refused(string, *wire.Refusal) {}

// SchemaChanged does nothing, since no statement follows that a catalog would judge.
func (*Script) SchemaChanged(context.Context) {}

// OutsideTransaction has nothing to do either.
func (*Script) OutsideTransaction() {}

// Close has nothing to release.
func (*Script) Close() {}

// A changeStatement needs no masks, since the Writer drops its rows.
type changeStatement struct {
	wire.Statement
	order wire.Order
}

func (c *changeStatement) Order() *wire.Order { return &c.order }

func (*changeStatement) Filter(context.Context, []wire.Field) (wire.Filter, error) {
	return wire.Filter{}, nil
}

type plannedStatement struct{ changeStatement }

func (*plannedStatement) Start(context.Context) error { return ErrPlanned }

func (p *plannedStatement) Finish(outcome wire.Outcome) {
	if outcome.Refusal != ErrPlanned {
		p.Statement.Finish(outcome)
	}
}

type ownStatement struct{ order wire.Order }

func (o *ownStatement) Order() *wire.Order                 { return &o.order }
func (*ownStatement) CheckPlan([]byte, []wire.Param) error { return nil }
func (*ownStatement) Start(context.Context) error          { return nil }
func (*ownStatement) Resume(context.Context) error         { return nil }
func (*ownStatement) Confirm() error                       { return nil }
func (*ownStatement) Finish(wire.Outcome)                  {}
func (*ownStatement) Join(earlier wire.Writes) wire.Writes { return earlier }

func (*ownStatement) Filter(context.Context, []wire.Field) (wire.Filter, error) {
	return wire.Filter{}, nil
}
