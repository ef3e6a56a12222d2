package proxy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/engine"
	"github.com/sqlward/sqlward/proxy/proposal"
)

func (s *Server) proposals() proposal.Store { return proposal.NewStore(s.state) }

// ProposalsVersion is cheap, and grows whenever a proposal is added, tried or decided.
func (s *Server) ProposalsVersion(ctx context.Context) (int64, error) {
	return s.proposals().Version(ctx)
}

// Proposals lists those for this config's connections, without their parameters: the open ones first, and then the latest others.
func (s *Server) Proposals(ctx context.Context) ([]*proposal.Proposal, error) {
	var upstreams []string
	for _, c := range s.lineup.Load().connections {
		upstreams = append(upstreams, c.engine.Address())
	}
	all, err := s.proposals().List(ctx, upstreams)
	return slices.DeleteFunc(all, func(p *proposal.Proposal) bool { return s.connectionFor(p) == nil }), err
}

// connectionFor gives nil if the proposal's connection is gone or leads elsewhere. Many configs can share one state.
func (s *Server) connectionFor(p *proposal.Proposal) *connection {
	if c := s.lineup.Load().connections[p.Connection]; c != nil && c.engine.Address() == p.Upstream {
		return c
	}
	return nil
}

// Proposal finds one by its id. If it is running, that takes up to two seconds, to see whether its process is alive.
func (s *Server) Proposal(ctx context.Context, id string) (*proposal.Proposal, error) {
	p, err := s.proposals().Settled(ctx, id)
	if err == nil && s.connectionFor(p) == nil {
		return nil, fmt.Errorf("%w on this config's connections", proposal.ErrNotFound)
	}
	return p, err
}

func (s *Server) waitingProposal(ctx context.Context, id string) (*proposal.Proposal, error) {
	p, err := s.Proposal(ctx, id)
	if err != nil {
		return nil, err
	}
	return p, p.CheckWaiting()
}

// LastDryRun gives the latest dry run that a person asked for, or proposal.ErrNoDryRun. It shows only what the role could read now.
func (s *Server) LastDryRun(ctx context.Context, p *proposal.Proposal) (*proposal.DryRun, error) {
	last, err := s.proposals().LastDryRun(ctx, p.ID)
	if err != nil || len(last.Tables) == 0 {
		return last, err
	}
	var now *judge
	if c := s.connectionFor(p); c != nil {
		_, now, _ = c.open(ctx, p.Role, p.Database) // a refusal leaves no judge
	}
	now.viewer().MaskAgain(last)
	return last, nil
}

// DryRun runs a waiting proposal in a transaction that is rolled back, and stores what it changed.
// The result may instead say why there can be none, or how the statement failed.
func (s *Server) DryRun(ctx context.Context, person, id string) (*proposal.DryRun, error) {
	p, err := s.waitingProposal(ctx, id)
	if err != nil {
		return nil, err
	}
	result, _, err := s.dryRun(ctx, person, p, "")
	return result, err
}

// dryRun also gives the verdict that the statement ran under.
func (s *Server) dryRun(ctx context.Context, person string, p *proposal.Proposal, question string) (*proposal.DryRun, *policy.Verdict, error) {
	a, err := s.beginAttempt(ctx, p, person, "dry run")
	if err != nil {
		return nil, nil, err
	}
	defer a.close()
	result, err := a.try()
	a.close() // its locks need not wait for the state store
	if reason, ok := errors.AsType[engine.NoDryRun](err); ok {
		result = &proposal.DryRun{Unavailable: reason.Error()}
	} else if rejection, ok := errors.AsType[engine.Rejection](err); ok {
		result = &proposal.DryRun{Failure: rejection.Error()}
	} else if err != nil {
		return nil, nil, fmt.Errorf("the database was lost during the dry run, which committed nothing: %w", err)
	}
	return result, a.script.Verdict, s.proposals().AddDryRun(ctx, p.ID, question, result)
}

// Approve commits a waiting proposal, if it still does what it did in the dry run that the person saw.
// The proposal that comes back is committed, failed or unknown. If none does, this call changed nothing.
func (s *Server) Approve(ctx context.Context, person, id, dryRunID string) (*proposal.Proposal, error) {
	p, err := s.waitingProposal(ctx, id)
	if err != nil {
		return nil, err
	}
	seen, err := s.proposals().DryRun(ctx, id, dryRunID)
	if err != nil {
		return nil, err
	}
	return s.approve(ctx, person, p, seen)
}

func (s *Server) approve(ctx context.Context, person string, p *proposal.Proposal, seen *proposal.DryRun) (*proposal.Proposal, error) {
	// A person who closes the page must not cut a commit short.
	a, err := s.beginAttempt(context.WithoutCancel(ctx), p, person, "approval")
	if err != nil {
		return nil, err
	}
	defer a.close()
	var unspent error
	err = s.proposals().Spend(ctx, p, person, func() (status proposal.Status, outcome string) {
		if !a.script.ChangesRows() {
			var lower func()
			if lower, unspent = a.guard.tracker.connection.raiseAlert(context.WithoutCancel(ctx), p.ID, a.guard.limits.Time); unspent != nil {
				return proposal.Waiting, ""
			}
			defer lower()
		}
		if unspent = s.recordDecision(p, person, audit.Approved, ""); unspent != nil {
			return proposal.Waiting, ""
		}
		status, outcome = a.commit(seen)
		a.close()
		if status == proposal.Waiting {
			unspent = proposal.ErrStale
			_ = s.recordDecision(p, person, audit.Stopped, unspent.Error()) // the log holds a record that it can't yet write
		} else {
			_ = s.recordDecision(p, person, audit.Outcome(status), "") // the server's message is not for the log
		}
		return status, outcome
	})
	if err = errors.Join(unspent, err); err != nil {
		return nil, err
	}
	return p, nil
}

// Reject ends a waiting proposal. The proposing role can read the reason.
func (s *Server) Reject(ctx context.Context, person, id, reason string) error {
	p, err := s.waitingProposal(ctx, id)
	if err == nil {
		err = s.proposals().Reject(ctx, id, person, reason)
	}
	if err == nil {
		_ = s.recordDecision(p, person, audit.Rejected, reason) // a rejection stands even if it can't be recorded
	}
	return err
}

func (s *Server) recordDecision(p *proposal.Proposal, person string, outcome audit.Outcome, reason string) error {
	return s.audit.Commit(&audit.Record{
		Event: audit.Proposal, Proposal: p.ID, Person: person, Role: p.Role, Connection: p.Connection, Database: p.Database,
		Statement: p.SQL, Tables: p.Tables, Outcome: outcome, Reason: reason,
	})
}
