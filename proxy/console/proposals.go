package console

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sqlward/sqlward/proxy/proposal"
)

type proposalsPage struct{ Open, Decided []*proposal.Proposal }

func (c *Console) showProposals(v *visit) error {
	return c.show(v, "proposals", "proposals", "Proposals", func() (any, error) {
		all, err := c.server.Proposals(v.Context())
		var page proposalsPage
		for _, p := range all {
			p.SQL, p.Reason = v.briefSQL(p.Connection, p.SQL), brief(v.value(p.Reason))
			if p.Status == proposal.Waiting || p.Status == proposal.Running {
				page.Open = append(page.Open, p)
			} else {
				page.Decided = append(page.Decided, p)
			}
		}
		return page, err
	})
}

type proposalPage struct {
	*proposal.Proposal
	Waiting bool
	Warning string
	// DryRun is the one that Commit is bound to. It is nil if there has been none.
	DryRun *proposal.DryRun
	Diffs  []diff
}

// A diff is a table's changes, with the keys and the changed columns first, where they can't scroll out of sight.
type diff struct {
	proposal.Table
	Unshown int
}

func (c *Console) showProposal(v *visit) error {
	return c.show(v, "proposal", "proposals", "Proposal", func() (any, error) {
		p, err := c.server.Proposal(v.Context(), v.PathValue("id"))
		if err != nil {
			return nil, err
		}
		page := &proposalPage{Proposal: p, Waiting: p.Status == proposal.Waiting}
		if p.Unanalysed {
			page.Warning = proposal.UnanalysedWarning
		}
		p.SQL, p.Reason, p.Outcome = v.sql(p.Connection, p.SQL), v.prose(p.Reason), v.prose(p.Outcome)
		p.Upstream, p.Why = v.value(p.Upstream), v.prose(p.Why)
		for i := range p.Params {
			p.Params[i].Text = v.value(p.Params[i].Text)
		}
		if page.DryRun, err = c.server.LastDryRun(v.Context(), p); errors.Is(err, proposal.ErrNoDryRun) {
			return page, nil
		} else if err != nil {
			return nil, err
		}
		page.DryRun.Failure, page.DryRun.Unavailable = v.prose(page.DryRun.Failure), v.prose(page.DryRun.Unavailable)
		for _, table := range page.DryRun.Tables {
			page.Diffs = append(page.Diffs, v.diff(table))
		}
		return page, nil
	})
}

func (s screen) diff(table proposal.Table) diff {
	var keys, changed, rest []int
	for i, column := range table.Columns {
		switch {
		case column.Key:
			keys = append(keys, i)
		case slices.ContainsFunc(table.Rows, func(row proposal.Row) bool { return row.Old != nil && row.New != nil && row.New[i].Changed }):
			changed = append(changed, i)
		default:
			rest = append(rest, i)
		}
	}
	order := slices.Concat(keys, changed, rest)
	table.Columns = reorder(table.Columns, order)
	for i, row := range table.Rows {
		for _, cells := range [][]proposal.Cell{row.Old, row.New} {
			for j := range cells {
				cells[j].Text = s.value(cells[j].Text)
			}
		}
		table.Rows[i] = proposal.Row{Old: reorder(row.Old, order), New: reorder(row.New, order)}
	}
	return diff{table, table.Changed - len(table.Rows)}
}

func reorder[T any](items []T, order []int) (ordered []T) {
	for i := range min(len(items), len(order)) {
		ordered = append(ordered, items[order[i]])
	}
	return ordered
}

func (c *Console) dryRun(v *visit) (string, error) {
	_, err := c.server.DryRun(v.Context(), v.person, v.PathValue("id"))
	return "", v.proposalError(err)
}

// commit approves against the dry run that the form's page showed, whatever others have been made since.
// It goes on if the tab closes, since stopping halfway would leave the outcome unknown.
func (c *Console) commit(v *visit) (string, error) {
	p, err := c.server.Approve(context.WithoutCancel(v.Context()), v.person, v.PathValue("id"), v.PostForm.Get("dry_run"))
	if err != nil {
		return "", v.proposalError(err)
	}
	if p.Status != proposal.Committed {
		return "", fmt.Errorf("the proposal's status is %s: %s", p.Status, v.prose(p.Outcome))
	}
	return "The change is committed", nil
}

func (c *Console) reject(v *visit) (string, error) {
	return "The proposal is rejected", v.proposalError(c.server.Reject(v.Context(), v.person, v.PathValue("id"), v.PostForm.Get("reason")))
}

// proposalError hides, while presenting, any error but those whose words are sqlward's own.
func (s screen) proposalError(err error) error {
	own := []error{nil, proposal.ErrStale, proposal.ErrNotWaiting, proposal.ErrNotFound, proposal.ErrNoDryRun}
	if !s.presenting || slices.ContainsFunc(own, func(known error) bool { return errors.Is(err, known) }) {
		return err
	}
	return errors.New("that did not work, and nothing was changed; the reason is hidden while presenting")
}
