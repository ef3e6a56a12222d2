package proxy

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"sync"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/dryrun"
	"github.com/sqlward/sqlward/proxy/engine"
	"github.com/sqlward/sqlward/proxy/proposal"
	"github.com/sqlward/sqlward/wire"
)

// An attempt runs one proposal for a person, as a dry run or for good, on a session of its own.
type attempt struct {
	ctx       context.Context
	guard     *guard
	script    *engine.Script
	writer    engine.Writer
	digestKey []byte
	close     func()
}

// beginAttempt judges the proposal again and opens its session. Purpose stands as the client in the audit log.
func (s *Server) beginAttempt(ctx context.Context, p *proposal.Proposal, person, purpose string) (a *attempt, err error) {
	a = &attempt{}
	if a.digestKey, err = s.state.Secret(ctx, "dry run"); err != nil {
		return nil, err
	}
	identity := audit.Record{
		Event: audit.Statement, Session: rand.Text()[:16], Proposal: p.ID, Person: person, Role: p.Role, Client: purpose,
		Connection: p.Connection, Database: p.Database,
	}
	if refusal := a.judge(ctx, s, p, identity); refusal != nil {
		return nil, fmt.Errorf("nothing was run: %s: %s", refusal.Code, refusal.Reason)
	}
	if err := a.open(ctx); err != nil {
		return nil, fmt.Errorf("nothing was run: %w", err)
	}
	return a, nil
}

func (a *attempt) judge(ctx context.Context, s *Server, p *proposal.Proposal, identity audit.Record) *policy.Refusal {
	c, account := s.connectionFor(p), s.lineup.Load().accounts[p.Role]
	if c == nil || account == nil {
		return notGranted(p.Role, p.Connection)
	}
	t, _, refusal := c.open(ctx, p.Role, p.Database)
	if refusal != nil {
		return refusal
	}
	g := s.newGuard(account, &Origin{Proposes: true}, identity)
	g.tracker, g.approved = t, true
	g.use(t.fresh())
	st := &statement{guard: g, request: policy.Request{SQL: p.SQL, SearchPath: p.SearchPath, Bound: true}}
	for _, param := range p.Params {
		st.request.Params = append(st.request.Params, policy.Param{Value: param.Value, Null: param.Null, Binary: param.Binary})
	}
	verdict := g.verdict(st.request)
	if verdict.Decision != policy.Allow {
		return verdict.Refusal
	}
	if !slices.Equal(verdict.Tables, p.Tables) || !slices.Equal(verdict.Actions, p.Actions) {
		return policy.Refuse(policy.StatementDenied, "the statement's names no longer mean what they did when it was proposed; reject it, and have it proposed again")
	}
	st.adopt(verdict)
	a.guard = g
	a.script = &engine.Script{Change: engine.Change{Change: &p.Change, Verdict: verdict, Catalog: g.judge.Catalog()}, Statement: st, Password: rand.Text()}
	return nil
}

// asApproved is the verdict once a person has said yes. A refusal stays one.
func asApproved(verdict *policy.Verdict) *policy.Verdict {
	if verdict.Decision != policy.Ask {
		return verdict
	}
	approved := *verdict
	approved.Decision, approved.Refusal = policy.Allow, nil
	return &approved
}

func (a *attempt) open(ctx context.Context) (err error) {
	c := a.guard.tracker.connection
	if !c.server.beginTask() {
		return errors.New("sqlward is stopping")
	}
	var end context.CancelFunc
	a.ctx, end = context.WithCancel(ctx)
	stopWatching := context.AfterFunc(c.life, end)
	client, server := net.Pipe()
	context.AfterFunc(a.ctx, func() { _ = server.Close() })
	a.script.Conn = client
	a.guard.counts = c.server.metrics.OpenSession(c.config.Name, a.script.Role)
	served := make(chan struct{})
	go func() {
		defer c.server.endTask()
		defer close(served)
		defer server.Close()
		_ = c.engine.Serve(a.ctx, server, &attemptGate{&gate{connection: c, origin: a.guard.origin}, a}) // the writer meets the error too
	}()
	a.close = sync.OnceFunc(func() {
		if a.writer != nil {
			a.writer.Close()
		}
		stopWatching()
		end()
		<-served
		a.guard.counts.Close()
	})
	if a.writer, err = c.engine.OpenWriter(a.ctx, a.script); err != nil {
		a.close()
	}
	return err
}

// An attemptGate admits the attempt's own writer, whose password is made for it and never leaves the process.
type attemptGate struct {
	*gate
	attempt *attempt
}

func (g *attemptGate) Secret(string) (string, bool) { return g.attempt.script.Password, true }

func (*attemptGate) Pace(string, bool) *wire.Refusal { return nil }

func (g *attemptGate) Admit(ctx context.Context, _ wire.Login, connect func(wire.Terms) error) (wire.Guard, error) {
	script, limits := g.attempt.script, g.attempt.guard.limits
	// No row reaches the role, and the writer bounds those that it keeps.
	limits.Rows, limits.Bytes, limits.TakeRow = math.MaxInt64, engine.MostReadBytes, nil
	c := g.connection
	terms := wire.Terms{Database: script.Database, Settings: c.engine.ReplayedSettings(script.Change), Limits: &limits, MayWrite: true, Welcome: ctx}
	if err := connect(terms); err != nil {
		c.server.log.Warn("cannot open a session upstream", "connection", c.config.Name, "error", err)
		return nil, wireRefusal(c.unreachable(err))
	}
	return script, nil
}

// try runs the change and leaves its transaction open.
func (a *attempt) try() (*proposal.DryRun, error) {
	if a.script.Unanalysed {
		return nil, engine.NoDryRun("sqlward cannot analyse the statement, so it can't be sure that a rollback would undo it")
	}
	effect, err := a.writer.Try(a.ctx)
	if err != nil {
		return nil, err
	}
	viewer := a.guard.judge.viewer()
	viewer.Masker = a.guard.masks.masker
	result := dryrun.Describe(a.script.Change, effect, viewer, a.digestKey)
	// The protocol can't count what MySQL's cascades change, nor what deferred triggers did once they were made to run early.
	if changed, limits := max(effect.Counted, int64(result.Changed())), a.guard.limits; changed > limits.ChangedRows {
		return nil, engine.Rejection(limits.TooManyChanges(changed).Error())
	}
	return result, nil
}

// viewer is for a judge that may be nil, as that of a role which has just been shut out is.
func (j *judge) viewer() dryrun.Viewer {
	if j == nil {
		return dryrun.Viewer{}
	}
	return dryrun.Viewer{Judge: j.Judge}
}

// commit gives Waiting if the change no longer does what was seen, and was rolled back.
func (a *attempt) commit(seen *proposal.DryRun) (status proposal.Status, outcome string) {
	err := a.runAsSeen(seen)
	_, unseen := errors.AsType[engine.NoDryRun](err)
	rejection, rejected := errors.AsType[engine.Rejection](err)
	switch {
	case err == nil:
		return proposal.Committed, ""
	case unseen, errors.Is(err, proposal.ErrStale), errors.Is(err, engine.ErrConflict) && seen.Unavailable == "":
		return proposal.Waiting, ""
	case rejected:
		return proposal.Failed, rejection.Error()
	}
	return proposal.Unknown, proposal.UnknownAdvice
}

func (a *attempt) runAsSeen(seen *proposal.DryRun) error {
	if seen.Unavailable != "" {
		return a.writer.Apply(a.ctx)
	}
	now, err := a.try()
	if err != nil {
		return err
	}
	if now.Digest != seen.Digest {
		return proposal.ErrStale
	}
	return a.writer.Commit(a.ctx)
}
