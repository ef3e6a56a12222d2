package proxy

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/proposal"
	"github.com/sqlward/sqlward/wire"
)

var errNowAllowed = policy.Refuse(policy.StatementDenied, "the policy has changed since this statement was prepared; prepare it again")

// ForProposing adjusts a verdict for a session that is there to make changes, where a person may read what sqlward can't.
func ForProposing(role *policy.Role, sql string, verdict *policy.Verdict) *policy.Verdict {
	switch refusal := verdict.Refusal; {
	case refusal == nil && verdict.Kind != policy.KindWrite:
		return policy.Denial(policy.Refuse(policy.StatementDenied, "this statement changes nothing; send a read with query"))
	case refusal == nil || refusal.Code != policy.Unparsable || policy.CheckText(sql) != nil || role.Decide(policy.Other) != policy.Ask:
		return verdict
	}
	return &policy.Verdict{
		Decision: policy.Ask, Kind: policy.KindWrite, Actions: []policy.Action{policy.Other}, Steps: []policy.Step{{Op: policy.OpSchemaChange}},
		ChangesIndirectly: true, Secretive: true,
		Refusal: policy.Refuse(policy.ApprovalRequired, "this statement needs a person's approval, since sqlward can't read it (%s)", verdict.Refusal.Reason),
	}
}

// hold lets a statement that needs approval be described, and makes a proposal of it once it has its values.
func (g *guard) hold(st *statement, verdict *policy.Verdict) (wire.Statement, error) {
	if verdict.NeedsSession || verdict.Inner != "" {
		refusal := wire.Refuse(wire.Code(policy.ApprovalRequired), "the change inside needs a person's approval; send it by itself")
		g.recordRefusal(&st.request, verdict, refusal, "")
		return nil, refusal
	}
	if policy.CheckText(st.request.SQL) != nil {
		refusal := wire.Refuse(wire.Unparsable, "this change needs a person's approval, who must be able to read it; send binary values as parameters or in hex")
		g.recordRefusal(&st.request, policy.Denial(nil), refusal, audit.AfterPolicy)
		return nil, refusal
	}
	standIn := g.tracker.connection.engine.StandIn(st.request.SQL, !slices.Contains(verdict.Actions, policy.Other))
	if !st.request.Bound {
		st.judge, st.verdict = g.judge, verdict
		st.order = wire.Order{Secretive: verdict.Secretive, StandIn: standIn}
		return st, nil
	}
	p := g.newProposal(st.request, verdict)
	return nil, &wire.Held{StandIn: standIn, Propose: func(binding wire.Binding) error {
		refusal := g.propose(p, binding)
		record := g.refusalRecord(&st.request, verdict, refusal, "")
		if record.Proposal = p.ID; p.ID == "" {
			record.Verdict, record.Stage = policy.Deny, audit.AfterPolicy
		}
		_ = g.server.audit.Append(record) // nothing ran
		return refusal
	}}
}

// newProposal copies the values out of the protocol's buffer.
func (g *guard) newProposal(request policy.Request, verdict *policy.Verdict) *proposal.Proposal {
	c := g.tracker.connection
	p := &proposal.Proposal{Why: verdict.Refusal.Reason, Change: proposal.Change{
		Role: g.account.name, Connection: c.config.Name, Upstream: c.engine.Address(), Database: g.tracker.database, SearchPath: request.SearchPath,
		SQL: request.SQL, Tables: verdict.Tables, Actions: verdict.Actions, Unanalysed: slices.Contains(verdict.Actions, policy.Other),
	}}
	if c.engine.SharesCatalog() {
		p.Database = request.SearchPath
	}
	if call := g.origin.call.Load(); call != nil {
		p.Reason = call.purpose
	}
	for _, param := range request.Params {
		p.Params = append(p.Params, proposal.Param{Value: bytes.Clone(param.Value), Null: param.Null, Binary: param.Binary})
	}
	return p
}

// propose stores a proposal, and gives the refusal that tells the client of it.
func (g *guard) propose(p *proposal.Proposal, binding wire.Binding) *wire.Refusal {
	for _, setting := range binding.Settings {
		p.Settings = append(p.Settings, proposal.Setting(setting))
	}
	size := 0
	for i := range p.Params {
		p.Params[i].Type, size = binding.ParamTypes[i], size+len(p.Params[i].Value)
	}
	if size > proposal.MostParamBytes {
		return wire.Refuse(wire.ByteLimit, "a proposal's parameters may take %d MiB; split the change", proposal.MostParamBytes>>20)
	}
	if g.server.audit.Err() != nil {
		return errAuditFailing
	}
	g.tracker.connection.engine.ReadParams(p.Params)

	isNew, err := g.server.proposals().Add(g.server.life, p)
	switch {
	case errors.Is(err, proposal.ErrTooMany):
		return wire.Refuse(wire.RateLimit, "this role already has %d proposals waiting; a person must decide some first", proposal.MostWaiting)
	case err != nil:
		p.ID = ""
		g.server.log.Error("cannot store a proposal", "error", err)
		return wire.Refuse(wire.NotShared, "the change needs a person's approval, but sqlward can't store it; try again shortly")
	case isNew:
		g.server.announce(p)
	}
	return wire.Refuse(wire.Code(policy.ApprovalRequired), "proposal %s is waiting, and nothing has run: %s; "+
		"a person decides it in sqlward's console or with `sqlward proposals`", p.ID, p.Why)
}

// announce tells people of a new proposal, without making its author wait.
func (s *Server) announce(p *proposal.Proposal) {
	s.log.Info("a change waits for a person", "proposal", p.ID, "role", p.Role, "connection", p.Connection)
	if cfg := s.Config(); cfg.Approvals.Webhook != "" {
		s.spawn(func() {
			if err := proposal.Announce(context.WithoutCancel(s.life), string(cfg.Approvals.Webhook), cfg.Admin.URL, p); err != nil {
				s.log.Warn("the webhook did not take a proposal", "proposal", p.ID, "error", err)
			}
		})
	}
}
