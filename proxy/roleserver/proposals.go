package roleserver

import (
	"context"
	"errors"

	"github.com/sqlward/sqlward/proxy/proposal"
	"github.com/sqlward/sqlward/proxy/roleapi"
)

var errMayNotDecide = errors.New("this role's client may not decide proposals; a person does that in sqlward's console or with `sqlward proposals`")

// Standalone is As for a process that serves one MCP client by itself. The user who started it can run
// `sqlward proposals` anyway, so their answers count.
func (s *Server) Standalone(secret string) roleapi.API {
	if api, known := s.As(secret).(*roleAPI); known {
		return standaloneAPI{api}
	}
	return nil
}

type standaloneAPI struct{ *roleAPI }

func (a standaloneAPI) Question(ctx context.Context, inquiry roleapi.Inquiry) (*roleapi.Question, error) {
	return a.question(ctx, inquiry)
}

func (a standaloneAPI) Answer(ctx context.Context, answer roleapi.Answer) (*roleapi.Proposal, error) {
	return a.answer(ctx, answer)
}

func (a *roleAPI) Proposal(ctx context.Context, id string) (*roleapi.Proposal, error) {
	return outcomeOf(a.proxy.ProposalOf(ctx, a.role, id))
}

func (a *roleAPI) Question(ctx context.Context, inquiry roleapi.Inquiry) (*roleapi.Question, error) {
	if !a.elicits() {
		return nil, nil
	}
	return a.question(ctx, inquiry)
}

func (a *roleAPI) Answer(ctx context.Context, answer roleapi.Answer) (*roleapi.Proposal, error) {
	if !a.elicits() {
		return nil, errMayNotDecide
	}
	return a.answer(ctx, answer)
}

// elicits goes by the config as it is now.
func (a *roleAPI) elicits() bool {
	role := a.proxy.Config().Role(a.role.Name)
	return role != nil && role.Secret == a.role.Secret && role.Elicit
}

func (a *roleAPI) question(ctx context.Context, inquiry roleapi.Inquiry) (*roleapi.Question, error) {
	text, ticket, err := a.proxy.Question(ctx, a.role, inquiry.ID, inquiry.Asker)
	if err != nil {
		return nil, err
	}
	return &roleapi.Question{Text: text, Ticket: ticket}, nil
}

func (a *roleAPI) answer(ctx context.Context, answer roleapi.Answer) (*roleapi.Proposal, error) {
	return outcomeOf(a.proxy.Answer(ctx, a.role, answer.Ticket, answer.Asker, proposal.Status(answer.Wanted), answer.Reason))
}

func outcomeOf(p *proposal.Proposal, err error) (*roleapi.Proposal, error) {
	if err != nil {
		return nil, err
	}
	if p.Status == proposal.Running {
		return &roleapi.Proposal{ID: p.ID, Status: roleapi.Waiting, Reason: "it has been approved, and is running now"}, nil
	}
	return &roleapi.Proposal{ID: p.ID, Status: roleapi.Status(p.Status), Reason: p.Outcome}, nil
}
