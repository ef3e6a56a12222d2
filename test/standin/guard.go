package standin

import (
	"context"
	"crypto/tls"
	"slices"
	"testing"
	"time"

	"github.com/sqlward/sqlward/wire"
)

// The values that the stand-ins deal in.
const (
	User     = "agent"
	Password = "password"
	// Secret is in each masked cell that a server sends, and StandIn takes its place.
	Secret  = "zq7"
	StandIn = "7"
	// BadValue is refused as the first parameter of any statement.
	BadValue = "no"
	// RowLimit bounds the rows that a statement may give or change.
	RowLimit = 3
)

// A Stage is where the guard stops a statement that it knows. It refuses any other at once.
type Stage int

// The stages.
const (
	Nowhere Stage = iota
	// AtApproval holds it for a person, once it has its values.
	AtApproval
	AtPlan
	AtStart
	AtDescription
)

// A Statement is one that the guard knows, with what it does on a server.
type Statement struct {
	SQL     string
	Order   wire.Order
	Stopped Stage
	// Masked says that every second column holds a secret.
	Masked bool
	// Rows are how many it gives, and Changes how many it changes.
	Rows, Changes int
	// Fails says that the server raises an error after those rows.
	Fails bool
}

// MayRun reports whether the server may ever be asked to run it.
func (s *Statement) MayRun() bool { return s.Stopped == Nowhere || s.Stopped == AtDescription }

// A Gate admits User, and is that session's guard.
type Gate struct {
	Statements Vocabulary
	MayWrite   bool
	// MasksAll treats every statement as Masked.
	MasksAll bool
	// TLS is the certificate, if the gate insists on one.
	TLS *tls.Certificate

	// Admitted says that a session was opened.
	Admitted bool
	closed   bool
	// unfinished has the writes that have started and have no outcome yet.
	unfinished []*judged
}

var errRefused = wire.Refuse(wire.StatementDenied, "the guard says no")

func (g *Gate) Certificate() *tls.Certificate   { return g.TLS }
func (*Gate) Secret(user string) (string, bool) { return Password, user == User }
func (*Gate) Pace(string, bool) *wire.Refusal   { return nil }
func (*Gate) Reject(wire.Login, string)         {}
func (*Gate) Refused(string, *wire.Refusal)     {}
func (*Gate) SchemaChanged(context.Context)     {}
func (*Gate) OutsideTransaction()               {}
func (g *Gate) Close()                          { g.closed = true }

func (g *Gate) Admit(ctx context.Context, _ wire.Login, connect func(wire.Terms) error) (wire.Guard, error) {
	limits := wire.Limits{Rows: RowLimit, ChangedRows: RowLimit, Bytes: 1 << 10, Time: time.Hour, IdleTransaction: time.Hour}
	if err := connect(wire.Terms{Limits: &limits, MayWrite: g.MayWrite, MayMigrate: g.MayWrite, MarkMasks: !g.MayWrite, Welcome: context.WithoutCancel(ctx)}); err != nil {
		return nil, errRefused
	}
	g.Admitted = true
	return g, nil
}

func (g *Gate) Judge(ctx context.Context, request wire.Request) (wire.Statement, error) {
	if schema := request.Uncommitted; schema != nil && schema.Read != nil {
		if err := schema.Read(ctx, []wire.OwnQuery{{SQL: "SELECT 1", Row: func([][]byte) {}}}); err != nil {
			return nil, err
		}
	}
	statement := g.Statements.Find(request.SQL)
	if statement == nil || statement.Order.Write && !g.MayWrite {
		return nil, errRefused
	}
	if request.Params != nil {
		if params := request.Params(); len(params) > 0 && string(params[0].Value) == BadValue {
			return nil, errRefused
		}
		if statement.Stopped == AtApproval {
			return nil, &wire.Held{Propose: func(wire.Binding) error { return errRefused }}
		}
	}
	return &judged{Statement: statement, gate: g}, nil
}

// CheckEnded fails the test unless the session was closed, with an outcome for each write that started.
func (g *Gate) CheckEnded(t testing.TB) {
	t.Helper()
	if g.Admitted && !g.closed {
		t.Error("the guard was not closed")
	}
	for _, write := range g.unfinished {
		t.Errorf("%s started, and has no outcome", write.SQL)
	}
}

type judged struct {
	*Statement
	gate *Gate
}

func (j *judged) Order() *wire.Order                   { return &j.Statement.Order }
func (j *judged) CheckPlan([]byte, []wire.Param) error { return j.pass(AtPlan) }
func (*judged) Resume(context.Context) error           { return nil }
func (*judged) Confirm() error                         { return nil }

func (j *judged) Join(wire.Writes) wire.Writes { return j }
func (*judged) MayCommit() error               { return nil }

func (j *judged) pass(stage Stage) error {
	if j.Stopped == stage {
		return errRefused
	}
	return nil
}

func (j *judged) Start(context.Context) error {
	if j.Statement.Order.Write {
		j.gate.unfinished = append(j.gate.unfinished, j)
	}
	return j.pass(AtStart)
}

func (j *judged) Finish(wire.Outcome) {
	j.gate.unfinished = slices.DeleteFunc(j.gate.unfinished, func(write *judged) bool { return write == j })
}

func (j *judged) Filter(_ context.Context, fields []wire.Field) (wire.Filter, error) {
	var filter wire.Filter
	if len(fields) == 0 {
		return filter, errRefused
	}
	if j.Masked || j.gate.MasksAll {
		filter.Masks = make([]wire.Mask, len(fields))
		for i := 1; i < len(fields); i += 2 {
			filter.Masks[i] = mask
		}
	}
	if j.Statement.Order.Lists {
		filter.Keep = func(name string) bool { return name != "1" }
	}
	return filter, j.pass(AtDescription)
}

func mask(dst, _ []byte) ([]byte, bool) { return append(dst, StandIn...), false }
