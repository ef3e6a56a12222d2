package proxy

import (
	"cmp"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/wire"
)

var errAuditFailing = wire.Refuse(wire.NotShared, "the audit log can't be written, so nothing runs; sqlward's operator must free or repair its state_dir")

// newRecord starts a record, which is valid until the next.
func (g *guard) newRecord() *audit.Record {
	g.record = g.identity
	if call := g.origin.call.Load(); call != nil {
		g.record.Agent, g.record.Call = call.agent, call.id
	}
	return &g.record
}

// pathToRecord leaves out a search path that a replay of the record would assume.
func (g *guard) pathToRecord(path string) string {
	if path == "" || path == g.plainPath {
		return ""
	}
	plain := path == g.identity.Database
	if !g.tracker.connection.engine.SharesCatalog() {
		plain = g.judge != nil && g.judge.IsDefaultPath(path)
	}
	if !plain {
		return path
	}
	g.plainPath = path
	return ""
}

func (g *guard) nextSeq() int64 {
	g.lastSeq++
	return g.lastSeq
}

func (g *guard) Refused(text string, refusal *wire.Refusal) {
	g.recordRefusal(&policy.Request{SQL: text}, policy.Denial(nil), refusal, audit.BeforePolicy)
}

func (g *guard) stageOf(final, ofText *policy.Verdict) audit.Stage {
	switch {
	case g.closed != nil:
		return audit.BeforePolicy
	case final != ofText || final.ByParamType:
		return audit.AfterPolicy
	}
	return ""
}

func (g *guard) recordRefusal(request *policy.Request, verdict *policy.Verdict, refusal *wire.Refusal, stage audit.Stage) {
	_ = g.server.audit.Append(g.refusalRecord(request, verdict, refusal, stage)) // nothing ran
}

func (g *guard) refusalRecord(request *policy.Request, verdict *policy.Verdict, refusal *wire.Refusal, stage audit.Stage) *audit.Record {
	record := g.newRecord()
	record.Seq, record.Statement, record.Tables = g.nextSeq(), request.SQL, verdict.Tables
	record.SearchPath, record.Stage = g.pathToRecord(request.SearchPath), stage
	record.Verdict, record.Code, record.Reason = verdict.Decision, string(refusal.Code), refusal.Reason
	g.counts.Statement(record.Code, 0, 0)
	return record
}

func (st *statement) Finish(outcome wire.Outcome) {
	started := st.seq != 0
	if !started {
		st.seq = st.guard.nextSeq()
	}
	record := st.newRecord(outcome.Text)
	record.Time, record.Duration, record.Rows = time.Now().Add(-outcome.Duration), outcome.Duration, outcome.Rows
	switch record.Error = outcome.ServerError; {
	case outcome.Refusal != nil:
		record.Verdict, record.Code, record.Reason = policy.Deny, string(outcome.Refusal.Code), outcome.Refusal.Reason
		if record.Stage = audit.AfterPolicy; started {
			record.Outcome = audit.Stopped
		}
	case outcome.Unknown:
		record.Outcome = audit.Unknown
	case outcome.ServerError != "":
		record.Outcome = audit.Failed
	default:
		record.Outcome = audit.Done
	}
	_ = st.guard.server.audit.Append(record) // a failing log holds the record, and stops the next statement
	st.guard.counts.Statement(cmp.Or(record.Code, string(record.Outcome)), outcome.Rows, outcome.Duration)
}

func (st *statement) newRecord(text string) *audit.Record {
	g := st.guard
	record := g.newRecord()
	record.Seq, record.Statement, record.Verdict = st.seq, text, policy.Allow
	record.SearchPath, record.Tables, record.Masked = g.pathToRecord(st.request.SearchPath), st.verdict.Tables, st.verdict.Masked
	return record
}
