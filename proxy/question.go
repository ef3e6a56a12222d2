package proxy

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/dryrun"
	"github.com/sqlward/sqlward/proxy/proposal"
)

var errNoQuestion = errors.New("this answers no open question, so nothing was decided; a person can decide in sqlward's console or with `sqlward proposals`")

// ProposalOf finds one of a role's own proposals.
func (s *Server) ProposalOf(ctx context.Context, role *config.Role, id string) (*proposal.Proposal, error) {
	p, err := s.Proposal(ctx, id)
	if errors.Is(err, proposal.ErrNotFound) || err == nil && p.Role != role.Name {
		return nil, proposal.ErrNotFound
	}
	return p, err
}

// Question makes a dry run for an MCP client to show to its user, and a ticket that can answer it once.
// The answer must come with the same asker, which stands for the caller and what it sent.
func (s *Server) Question(ctx context.Context, role *config.Role, id, asker string) (text, ticket string, err error) {
	p, err := s.ProposalOf(ctx, role, id)
	if err == nil {
		err = p.CheckWaiting()
	}
	if err != nil {
		return "", "", err
	}
	ticket = p.ID + "." + rand.Text()
	result, verdict, err := s.dryRun(ctx, userOf(role), p, questionKey(ticket, asker))
	if err != nil {
		return "", "", err
	}
	return p.Text() + "\n" + dryrun.ForDialog(result, verdict), ticket, nil
}

// Answer uses up a ticket, and carries out the verdict of the client's user: Committed, Rejected, or Waiting for none.
// If the change could not be tried, the proposal comes back waiting, with the reason as its outcome.
func (s *Server) Answer(ctx context.Context, role *config.Role, ticket, asker string, wanted proposal.Status, reason string) (*proposal.Proposal, error) {
	id, _, _ := strings.Cut(ticket, ".")
	p, err := s.ProposalOf(ctx, role, id)
	if err != nil {
		return nil, errNoQuestion
	}
	seen, err := s.proposals().TakeDryRun(ctx, id, questionKey(ticket, asker))
	if err != nil {
		return nil, errNoQuestion
	}
	switch {
	case p.Status != proposal.Waiting:
	case wanted == proposal.Committed:
		_, err = s.approve(ctx, userOf(role), p, seen)
	case wanted == proposal.Rejected:
		err = s.Reject(ctx, userOf(role), id, reason)
	}
	unmet := err
	if p, err = s.ProposalOf(ctx, role, id); err == nil && unmet != nil && p.Status == proposal.Waiting {
		p.Outcome = unmet.Error()
	}
	return p, err
}

func questionKey(ticket, asker string) string {
	sum := sha256.Sum256([]byte(ticket + "\x00" + asker))
	return hex.EncodeToString(sum[:])
}

func userOf(role *config.Role) string { return "the user of " + role.Name + "'s MCP client" }
