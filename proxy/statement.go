package proxy

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/wire"
)

var errSchemaMoved = wire.Refuse(wire.StatementDenied, "the schema or the policy changed under this statement, so its rows can't be masked safely; run it again")

// A statement has been allowed, and is checked again at each step of its run.
type statement struct {
	guard   *guard
	request policy.Request
	// judge is the one that gave the verdict.
	judge   *judge
	verdict *policy.Verdict
	order   wire.Order
	// seq numbers the run in the audit log. It is zero until the run starts.
	seq int64
}

func (st *statement) adopt(verdict *policy.Verdict) {
	st.judge, st.verdict, st.order = st.guard.judge, verdict, orderOf(verdict)
}

// keepParams copies the values that a later judgement would need out of the protocol's buffer, and forgets the others.
func (st *statement) keepParams() {
	if !st.verdict.NeedsParams {
		st.request.Params = nil
	}
	for i := range st.request.Params {
		st.request.Params[i].Value = bytes.Clone(st.request.Params[i].Value)
	}
}

// standsFor reports whether judging the request afresh would give the same verdict.
func (st *statement) standsFor(request wire.Request) bool {
	return st.judge == st.guard.judge && st.verdict.Decision == policy.Allow && st.request.SearchPath == request.SearchPath &&
		!st.verdict.NeedsParams && !st.verdict.NeedsSession
}

func (st *statement) Order() *wire.Order { return &st.order }

func (st *statement) CheckPlan(plan []byte, params []wire.Param) error {
	planned := policy.Request{SQL: cmp.Or(st.verdict.Inner, st.request.SQL), SearchPath: st.request.SearchPath, Params: policyParams(params)}
	scans, err := st.guard.tracker.connection.engine.ReadScans(plan, planned, st.judge.Catalog(), st.judge.Role().Limits.ScanRows)
	if err != nil {
		st.guard.server.log.Warn("cannot read a plan", "error", err)
		return wire.Refuse(wire.FullScan, "the statement touches a large table, and its plan could not be read; try a simpler form of it")
	}
	if refusal := st.judge.CheckScans(scans); refusal != nil {
		return wireRefusal(refusal)
	}
	return nil
}

func (st *statement) Start(ctx context.Context) error {
	if err := st.Resume(ctx); err != nil {
		return err
	}
	// Housekeeping is free, so that a client past its budget can still end its transaction.
	if budget := st.judge.Role().Limits.StatementsPerMinute; budget > 0 && (st.order.Read || st.order.Write) {
		if refusal := st.guard.account.takeStatement(budget); refusal != nil {
			return refusal
		}
	}
	if !st.order.Write {
		return nil
	}
	record := st.newRecord(st.request.SQL)
	record.Outcome = audit.Started
	if st.guard.server.audit.Commit(record) != nil {
		return errAuditFailing
	}
	return nil
}

func (st *statement) Resume(context.Context) error {
	g := st.guard
	st.seq = 0
	if g.server.audit.Err() != nil {
		return errAuditFailing
	}
	if err := st.catchUp(); err != nil {
		return err
	}
	st.seq = g.nextSeq()
	return nil
}

func (st *statement) Confirm() error {
	usesRows := (st.order.Read || st.order.Write) && !st.order.Does(wire.OpSchemaChange)
	if !usesRows || !st.guard.tracker.connection.alertedSince(st.judge.made) {
		return nil
	}
	return st.catchUp()
}

// catchUp moves the statement to the current snapshot.
func (st *statement) catchUp() error {
	g := st.guard
	if g.use(g.tracker.current()); st.judge == g.judge {
		return nil
	}
	verdict, err := st.judgeAgain()
	if err != nil {
		return err
	}
	// Its rows may have been described, and their masks chosen, already.
	if !slices.EqualFunc(verdict.Outputs, st.verdict.Outputs, func(a, b policy.Output) bool { return a.Mask == b.Mask }) ||
		verdict.Plan != st.verdict.Plan {
		return errSchemaMoved
	}
	st.adopt(verdict)
	return nil
}

// judgeAgain gives the verdict on the session's present snapshot, if the statement can go on as it has begun.
func (st *statement) judgeAgain() (*policy.Verdict, error) {
	verdict := st.guard.verdict(st.request)
	switch was := st.verdict; {
	case verdict.Decision != policy.Allow:
		return nil, wireRefusal(verdict.Refusal)
	case verdict.Kind != was.Kind, verdict.RunsUserCode && !was.RunsUserCode, verdict.NeedsParams && !was.NeedsParams:
		return nil, errSchemaMoved
	}
	return verdict, nil
}

func (st *statement) Filter(_ context.Context, fields []wire.Field) (wire.Filter, error) {
	g := st.guard
	g.fields = g.fields[:0]
	for _, f := range fields {
		g.fields = append(g.fields, policy.Field{TableID: f.TableID, Position: f.Position, Schema: f.Schema, Table: f.Table, Column: f.Column})
	}
	if !st.judge.CheckFields(st.verdict, g.fields) {
		g.use(g.tracker.fresh())
		verdict, err := st.judgeAgain()
		if err != nil {
			return wire.Filter{}, err
		}
		if !g.judge.CheckFields(verdict, g.fields) {
			return wire.Filter{}, errSchemaMoved
		}
		st.adopt(verdict)
	}
	if err := st.Confirm(); err != nil {
		return wire.Filter{}, err
	}
	filter := wire.Filter{Masks: g.masks.choose(st.verdict.Outputs, fields), Keep: st.verdict.Keep}
	if format := st.verdict.Plan; format != "" {
		filter.Plan = func(row []byte) ([]byte, bool) { return g.tracker.connection.engine.RebuildPlan(format, row) }
	}
	return filter, nil
}
