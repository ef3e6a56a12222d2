package proxy

import (
	"context"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/metrics"
	"github.com/sqlward/sqlward/wire"
)

// A guard rules on the statements of one session.
type guard struct {
	server  *Server
	tracker *tracker
	account *account
	origin  *Origin
	leave   func()
	// approved lifts the need for approval. Only an attempt sets it, on a guard that judges no client's statements.
	approved bool
	counts   *metrics.Session

	// On the snapshot, the role has either a judge or a refusal of everything.
	snapshot *snapshot
	judge    *judge
	closed   *policy.Refusal
	limits   wire.Limits
	masks    masks
	// ownSchema is set after DDL in a transaction that is still open.
	ownSchema *ownSchema
	held      heldNames

	// identity has the fields that all of the session's records share.
	identity audit.Record
	lastSeq  int64
	// plainPath is the last search path that was found to need no mention in a record.
	plainPath string

	// These are reused from one statement to the next.
	record audit.Record
	fields []policy.Field
}

func (s *Server) newGuard(account *account, origin *Origin, identity audit.Record) *guard {
	return &guard{server: s, account: account, origin: origin, identity: identity, masks: masks{masker: policy.NewMasker(s.pseudonymKey)}}
}

// Judge locks a statement's names where some DDL runs without a person. Its verdict then stands only if the snapshot
// outlasted the locking. Another verdict may have more names, so it goes round until one needs no new lock.
func (g *guard) Judge(ctx context.Context, request wire.Request) (wire.Statement, error) {
	for current := g.tracker.current(); ; {
		judged, err := g.judgeOn(ctx, current, request)
		st, _ := judged.(*statement)
		if st == nil || !current.unattendedDDL {
			return judged, err
		}
		needs := claim{names: st.verdict.Names, redefines: st.order.Does(wire.OpSchemaChange)}
		if g.held.covers(needs) {
			return st, nil
		}
		if refusal := g.tracker.names.acquire(ctx, &g.held, needs, g.limits.Time); refusal != nil {
			g.recordRefusal(&st.request, &policy.Verdict{Decision: policy.Deny, Tables: st.verdict.Tables}, refusal, audit.AfterPolicy)
			return nil, refusal
		}
		locked := g.tracker.current()
		if locked == current {
			return st, nil
		}
		current = locked
	}
}

func (g *guard) judgeOn(ctx context.Context, current *snapshot, request wire.Request) (wire.Statement, error) {
	g.use(current)
	if request.Uncommitted != nil {
		if err := g.followDDL(ctx, request); err != nil {
			return nil, err
		}
	}
	previous, _ := request.Previous.(*statement)
	if previous != nil && previous.standsFor(request) {
		previous.seq = 0
		return previous, nil
	}
	st := &statement{guard: g, request: policy.Request{
		SQL: request.SQL, SearchPath: request.SearchPath, Prepared: request.Prepared, QueryOnly: g.origin.QueryOnly, Bound: request.Params != nil,
		ParamTypes: request.ParamTypes,
	}}
	if request.Params != nil {
		st.request.Params = policyParams(request.Params())
	}
	verdict := g.decide(st.request)
	ofText := verdict
	if verdict.Decision == policy.Ask && request.Uncommitted != nil {
		verdict = policy.Denial(errProposalAfterDDL)
	}
	if verdict.Decision == policy.Ask {
		return g.hold(st, verdict)
	}
	if verdict.Decision == policy.Allow && previous != nil && previous.order.StandIn.SQL != "" {
		verdict = policy.Denial(errNowAllowed)
	}
	if verdict.Decision != policy.Allow {
		refusal := wireRefusal(verdict.Refusal)
		g.recordRefusal(&st.request, verdict, refusal, g.stageOf(verdict, ofText))
		return nil, refusal
	}
	st.adopt(verdict)
	st.keepParams()
	return st, nil
}

// decide judges on the session's snapshot, and again on a fresh one if a name may just have been created.
func (g *guard) decide(request policy.Request) *policy.Verdict {
	verdict := g.verdict(request)
	if verdict.Refusal == nil {
		return verdict
	}
	if g.snapshot.catalog == g.tracker.catalog.overdue {
		return verdict // it has waited long enough
	}
	if code := verdict.Refusal.Code; code == policy.UnknownName || code == policy.TableDenied || code == policy.FunctionDenied || code == policy.NotShared {
		if g.use(g.tracker.fresh()) {
			return g.verdict(request)
		}
	}
	return verdict
}

func (g *guard) verdict(request policy.Request) *policy.Verdict {
	if g.closed != nil {
		return policy.Denial(g.closed)
	}
	verdict := g.judge.cache.Judge(request)
	if g.origin.Proposes {
		verdict = ForProposing(g.judge.Role(), request.SQL, verdict)
	}
	if g.approved {
		verdict = asApproved(verdict)
	}
	return verdict
}

// use moves the session to a snapshot, and reports whether that is a change.
func (g *guard) use(current *snapshot) bool {
	if g.ownSchema != nil {
		current = g.withOwnSchema(current)
	}
	if current == g.snapshot {
		return false
	}
	var j *judge
	j, g.closed = current.judgeFor(g.account.name)
	g.snapshot = current
	g.setJudge(j)
	return true
}

func (g *guard) setJudge(j *judge) {
	if g.judge = j; j == nil {
		return
	}
	limits := j.Role().Limits
	g.limits = wire.Limits{Rows: limits.Rows, Bytes: limits.Bytes, ChangedRows: limits.ChangedRows, Time: limits.Time, IdleTransaction: limits.IdleTransaction}
	if limits.RowsPerHour > 0 || limits.StatementsPerMinute > 0 {
		g.server.shareBudgets()
	}
	if budget := limits.RowsPerHour; budget > 0 {
		g.limits.TakeRow = func() *wire.Refusal { return g.account.takeRow(budget) }
	}
}

func (g *guard) SchemaChanged(context.Context) {
	g.ownSchema = nil
	g.use(g.tracker.fresh())
}

func (g *guard) OutsideTransaction() { g.held.release() }

func (g *guard) Close() {
	if g.held.redefines {
		g.tracker.fresh() // it may have been cut off just as it committed
	}
	g.held.release()
	if g.leave != nil {
		g.leave()
	}
}
