package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

const personMustDecide = "a person must decide it, in sqlward's console or with `sqlward proposals`; tell the user, and call check_proposal later"

// heldAs finds the proposal in an approval_required refusal, and why it needs a person.
var heldAs = regexp.MustCompile(`^sqlward: approval_required: proposal (\w+) is waiting, and nothing has run: ((?s).*); a person decides`)

// A changeAnswer is a proposal, or a change that needed none.
type changeAnswer struct {
	roleapi.Proposal
	// Table is set by copy_data, and Rows for a change that ran at once.
	Table string `json:"table,omitempty"`
	Rows  *int64 `json:"rows,omitempty"`
}

func proposeChange(ctx context.Context, c *call) ([]byte, error) {
	if len(c.Reason) > roleapi.MaxPurposeBytes {
		return nil, fmt.Errorf("nothing was proposed: the reason may have %d bytes; shorten it", roleapi.MaxPurposeBytes)
	}
	to := target{connection: c.connection, database: c.Database, access: roleapi.ChangesOnly}
	return c.change(ctx, to, c.statement(ctx, c.SQL), "")
}

// change sends a write, which the proxy runs, refuses or turns into a proposal.
func (c *call) change(ctx context.Context, to target, s statement, table string) ([]byte, error) {
	tag := c.tag
	tag.Purpose = c.Reason
	rows, err := c.pool.run(ctx, to, tag, s, discard{})
	if err == nil {
		return roleapi.Encode(changeAnswer{roleapi.Proposal{ID: c.receipts.sign(c.tag.Call), Status: roleapi.Committed}, table, &rows})
	}
	if held := heldAs.FindStringSubmatch(err.Error()); held != nil {
		c.held = err
		c.dialog.ask(ctx, c, held[1])
		return roleapi.Encode(changeAnswer{roleapi.Proposal{ID: held[1], Status: roleapi.Waiting, Reason: held[2] + "; " + personMustDecide}, table, nil})
	}
	_, unsent := errors.AsType[*unsentError](err)
	if _, refused := errors.AsType[*serverError](err); refused || unsent {
		return nil, err
	}
	return nil, mayHaveHappened(err, cmp.Or(table, "the data"))
}

// mayHaveHappened does not wrap the cause, since whoever sees errSessionLost tells the agent that no write happened.
func mayHaveHappened(cause error, place string) error {
	return fmt.Errorf("sqlward: the write may have happened: it was sent, but no answer came (%s). Look at %s before you try again", cause.Error(), place)
}

func checkProposal(ctx context.Context, c *call) ([]byte, error) {
	// A change that ran at once has no proposal. Its id is signed instead.
	if c.receipts.made(c.ID) {
		return roleapi.Encode(roleapi.Proposal{ID: c.ID, Status: roleapi.Committed})
	}
	p, err := c.api.Proposal(ctx, c.ID)
	if err != nil {
		return nil, err
	}
	return answerFor(*p)
}

func answerFor(p roleapi.Proposal) ([]byte, error) {
	if p.Status == roleapi.Waiting && p.Reason == "" {
		p.Reason = personMustDecide
	}
	return roleapi.Encode(p)
}
