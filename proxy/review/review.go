// Package review lets a person see and decide proposals in a terminal.
package review

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/sqlward/sqlward/proxy"
	"github.com/sqlward/sqlward/proxy/prompt"
	"github.com/sqlward/sqlward/proxy/proposal"
)

// Find gives a proposal, and the first server whose config has its connection.
func Find(ctx context.Context, servers []*proxy.Server, id string) (server *proxy.Server, p *proposal.Proposal, err error) {
	for _, server = range servers {
		if p, err = server.Proposal(ctx, strings.ToLower(strings.TrimSpace(id))); !errors.Is(err, proposal.ErrNotFound) {
			return server, p, err
		}
	}
	return nil, nil, fmt.Errorf("%w; see `sqlward proposals list`", err)
}

// A Terminal is a person looking at one proposal.
type Terminal struct {
	Server   *proxy.Server
	Proposal *proposal.Proposal
	Person   string
	In       io.Reader
	Out      io.Writer
}

// Show prints the proposal, and its last dry run if it has one.
func (t Terminal) Show(ctx context.Context) error {
	last, err := t.Server.LastDryRun(ctx, t.Proposal)
	if errors.Is(err, proposal.ErrNoDryRun) {
		_, err = io.WriteString(t.Out, t.Proposal.Text())
		return err
	}
	return t.print(last, err)
}

// DryRun makes a new dry run and prints it. It fails if the statement does.
func (t Terminal) DryRun(ctx context.Context) error {
	dryRun, err := t.Server.DryRun(ctx, t.Person, t.Proposal.ID)
	if err = t.print(dryRun, err); err == nil && dryRun.Failure != "" {
		return errors.New("the statement failed in its dry run")
	}
	return err
}

func (t Terminal) print(dryRun *proposal.DryRun, err error) error {
	if err != nil {
		return printable(err)
	}
	_, err = fmt.Fprintf(t.Out, "%s\n%s", t.Proposal.Text(), dryRun.Text(math.MaxInt))
	return err
}

// Approve shows the last dry run, or a first one, and commits against it. It succeeds only if this call committed.
func (t Terminal) Approve(ctx context.Context, yes bool) error {
	if err := t.Proposal.CheckWaiting(); err != nil {
		return err
	}
	shown, err := t.Server.LastDryRun(ctx, t.Proposal)
	if errors.Is(err, proposal.ErrNoDryRun) {
		shown, err = t.Server.DryRun(ctx, t.Person, t.Proposal.ID)
	}
	if err := t.print(shown, err); err != nil {
		return err
	}
	if !yes && !prompt.Confirm(ctx, bufio.NewReader(t.In), t.Out, "\nCommit this change?") {
		return errors.New("nothing was committed, and the proposal still waits; answer y, or pass --yes")
	}
	p, err := t.Server.Approve(ctx, t.Person, t.Proposal.ID, shown.ID)
	if err != nil {
		return printable(err)
	}
	if p.Status != proposal.Committed {
		return printable(fmt.Errorf("the proposal's status is %s: %s", p.Status, p.Outcome))
	}
	fmt.Fprintln(t.Out, "\nCommitted.")
	return nil
}

// Reject ends the proposal.
func (t Terminal) Reject(ctx context.Context, reason string) error {
	if err := t.Server.Reject(ctx, t.Person, t.Proposal.ID, reason); err != nil {
		return err
	}
	fmt.Fprintln(t.Out, "Rejected.")
	return nil
}

// printable is for an error that may quote what an agent wrote.
func printable(err error) error { return errors.New(proposal.VisibleLine(err.Error())) }
