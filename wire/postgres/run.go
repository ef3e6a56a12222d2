package postgres

import (
	"context"
	"errors"
	"unicode/utf8"

	"github.com/sqlward/sqlward/wire"
)

// judge asks the guard, with the session's state as the server has it.
func (s *session) judge(ctx context.Context, request wire.Request) (wire.Statement, error) {
	if err := s.readSearchPath(ctx); err != nil {
		return nil, err
	}
	s.reloadSchema(ctx)
	request.SearchPath, request.Prepared = s.path.current, s.preparedText
	if s.schemaVersion > 0 {
		if err := s.await(ctx); err != nil {
			return nil, err
		}
		request.Uncommitted = s.uncommittedSchema()
	}
	statement, err := s.guard.Judge(ctx, request)
	if held, ok := errors.AsType[*wire.Held](err); ok {
		return nil, s.propose(ctx, held, request)
	}
	return statement, err
}

func (s *session) newPortal(text string, judged wire.Statement) (*portal, error) {
	p := &portal{text: text, size: len(text), statement: judged, epoch: s.epoch}
	switch order := judged.Order(); {
	case order.Does(wire.OpFetch):
		cursor, err := s.portalNamed("cursor", order.Steps[0].Name)
		if err != nil {
			return nil, s.refuse(p, err)
		}
		// FETCH would run any portal that has rows, and so skip what Execute does around the others.
		if source := cursor.statement.Order(); cursor.cursor != nil || !cursor.started && (!source.Read || len(source.Steps) > 0 || source.NeedsSession) {
			return nil, s.refuse(p, wire.Refuse(wire.StatementDenied, "only a query's portal can be fetched from; use Execute for this one"))
		}
		p.cursor = cursor
	case order.Does(wire.OpDeclareHold) && order.RunsUserCode && s.terms.MayWrite:
		return nil, s.refuse(p, wire.Refuse(wire.FunctionDenied,
			"a cursor WITH HOLD would run its function during the commit, where it could write; declare it without HOLD"))
	case order.Does(wire.OpPrepare, wire.OpDeclare, wire.OpDeclareHold):
		target := byte(targetPortal)
		if order.Does(wire.OpPrepare) {
			target = targetStatement
		}
		if refusal := s.checkNew(target, order.Steps[0].Name, len(text)); refusal != nil {
			return nil, s.refuse(p, refusal)
		}
	case s.hidesDeferred(order):
		return nil, s.refuse(p, wire.Refuse(wire.MultiStatement,
			"this would settle the transaction's writes midway, where their changes can't be counted; send the statements one by one"))
	}
	return p, nil
}

// checkPlan has the guard judge the plan that the server makes for these values.
func (s *session) checkPlan(ctx context.Context, p *portal, paramTypes []uint32, values []byte) error {
	order := p.statement.Order()
	if !order.NeedsPlan {
		return nil
	}
	text, shift := p.text, utf8.RuneCountInString(s.owner.Explain)
	if order.Inner != "" {
		text, shift = order.Inner, hidePosition
	}
	var plan []byte
	s.parseOwn(s.owner.Explain+text, paramTypes, expected{portal: p, shift: shift})
	s.executeOwn(values, expected{portal: p, shift: shift, value: &plan})
	if err := s.await(ctx); err != nil {
		return err
	}
	if err := p.statement.CheckPlan(plan, nil); err != nil {
		return s.refuse(p, err)
	}
	return nil
}

// run sends the Query or Execute that runs a portal, with whatever must be done around it.
func (s *session) run(ctx context.Context, p *portal, message []byte, paged bool) error {
	order, first := p.statement.Order(), !p.started
	plainRead := first && order.Read && len(order.Steps) == 0
	// Only reads may be queued behind a statement that could still be stopped, since they are run regardless.
	// A write is recorded as started, so it also waits for whatever else could fail first, and if paged for its description.
	if first && order.Write && (paged || !s.queuedOnlyFor(p)) || !plainRead && s.streaming {
		if err := s.await(ctx); err != nil {
			return err
		}
	}
	if err := s.start(ctx, p); err != nil {
		return err
	}
	if first && order.Write {
		return s.runWrite(ctx, p, message, paged)
	}
	if first && order.Does(wire.OpRunDeferred) && s.mayDefer && s.status == statusInBlock {
		return s.runDeferred(ctx, p, message)
	}
	if first && order.Does(wire.OpCommit, wire.OpCommitChain) {
		if err := s.beforeCommit(ctx); err != nil {
			return err
		}
	}
	confined := s.confine(p)
	if err := s.sendRun(ctx, message, expected{portal: p}); err != nil {
		return err
	}
	if s.simple && confined {
		if err := s.await(ctx); err != nil {
			return err
		}
	}
	s.release(confined)
	return nil
}

// start gets the guard's last word, and for COPY the description that its output lacks.
func (s *session) start(ctx context.Context, p *portal) error {
	source := p.source()
	order := source.statement.Order()
	if order.Copy != nil && !p.started {
		s.parseOwn(order.Inner, nil, expected{portal: p, shift: hidePosition})
		s.sendOwn(msgDescribe, targetStatement, s.ownName, expected{portal: p})
		if err := s.await(ctx); err != nil {
			return err
		}
	}
	var err error
	switch {
	case source.meter.Time >= s.terms.Limits.Time:
		err = s.terms.Limits.TooSlow()
	case source.started:
		err = source.statement.Resume(ctx)
	default: // also when a FETCH is the first to run a portal
		err = source.statement.Start(ctx)
	}
	if err != nil {
		return s.refuse(p, err)
	}
	return nil
}

// sendRun forwards the client's own message, and notes what later messages must wait for.
func (s *session) sendRun(ctx context.Context, message []byte, reply expected) error {
	p := reply.portal
	order := p.statement.Order()
	// A write's Query goes out with the statements of ours that open its block. If one of them fails, the server skips it.
	if s.simple && (!order.Write || s.status != statusInBlock) {
		if err := s.await(ctx); err != nil {
			return err
		}
	}
	reply.sent, reply.first = message[0], !p.started
	if reply.first {
		reply.steps = order.Steps
	}
	p.started = true
	s.forward(message, reply)

	// A reader's BEGIN is common enough to be worth pipelining, and nothing here depends on its outcome.
	readersBegin := len(reply.steps) == 1 && !s.terms.MayWrite && order.Does(wire.OpBegin, wire.OpBeginReadOnly)
	source := p.source().statement.Order()
	s.streaming = s.streaming || source.Read || source.Write
	s.stepping = s.stepping || len(reply.steps) > 0 && !readersBegin && p.cursor == nil
	s.tentative = s.tentative || s.stepping || !source.Read && !readersBegin
	s.secretsAtCommit = s.secretsAtCommit || order.Secretive && (order.Write || order.Does(wire.OpDeclareHold))
	return nil
}
