package roleapi

import (
	"context"
	"net/url"
)

// The paths of Proposals. The first takes id as a query parameter, and the others a JSON body.
const (
	PathProposal = PathPrefix + "proposal"
	PathQuestion = PathPrefix + "question"
	PathAnswer   = PathPrefix + "answer"
)

// Proposals is what a role may ask about the changes that it has proposed. It proposes them over the wire.
type Proposals interface {
	Proposal(ctx context.Context, id string) (*Proposal, error)
	// Question prepares what the client's user is to be asked. It is nil unless that user may decide.
	Question(ctx context.Context, inquiry Inquiry) (*Question, error)
	// Answer uses up a question's ticket.
	Answer(ctx context.Context, answer Answer) (*Proposal, error)
}

// A Proposal is where a change stands. It has nothing of a dry run.
type Proposal struct {
	ID     string `json:"id"`
	Status Status `json:"status"`
	// Reason is the reviewer's for a rejection, or the database's for a failure, or advice.
	Reason string `json:"reason,omitempty"`
}

// A Status is waiting, committed, rejected, expired, failed or unknown.
type Status string

// The statuses that the front acts on.
const (
	Waiting   Status = "waiting"
	Committed Status = "committed"
	Rejected  Status = "rejected"
)

// An Inquiry asks for a question. Asker stands for the caller and what it sent, and must come again with the answer.
type Inquiry struct {
	ID    string `json:"id"`
	Asker string `json:"asker"`
}

// A Question shows a proposal and its dry run. Its text is for a person, never for the agent.
type Question struct {
	Text   string `json:"text"`
	Ticket string `json:"ticket"`
}

// An Answer is what the client's user wants: Committed, Rejected, or Waiting if they did not decide.
type Answer struct {
	Ticket string `json:"ticket"`
	Asker  string `json:"asker"`
	Wanted Status `json:"wanted"`
	Reason string `json:"reason,omitempty"`
}

func (c *client) Proposal(ctx context.Context, id string) (*Proposal, error) {
	return get[*Proposal](ctx, c, PathProposal, url.Values{"id": {id}})
}

func (c *client) Question(ctx context.Context, inquiry Inquiry) (*Question, error) {
	return post[*Question](ctx, c, PathQuestion, inquiry)
}

func (c *client) Answer(ctx context.Context, answer Answer) (*Proposal, error) {
	return post[*Proposal](ctx, c, PathAnswer, answer)
}
