package proposal

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"
)

const (
	// A process renews its claim while it runs a proposal, so one that lapses belongs to a process that died.
	claimTerm  = 2 * time.Second
	renewEvery = claimTerm / 4
	pollEvery  = 25 * time.Millisecond
)

// CheckWaiting says why a proposal can no longer be decided.
func (p *Proposal) CheckWaiting() error {
	if p.Status == Waiting {
		return nil
	}
	return fmt.Errorf("%w: its status is %s", ErrNotWaiting, p.Status)
}

// Reject ends a waiting proposal.
func (s Store) Reject(ctx context.Context, id, person, reason string) error {
	return s.decide(ctx, id, person, Rejected, reason)
}

// decide moves a proposal on from waiting. Of any number of calls, one succeeds.
func (s Store) decide(ctx context.Context, id, person string, status Status, outcome string) error {
	var moved int64
	err := s.update(ctx, func(tx *sql.Tx, _ int64) error {
		now := time.Now()
		result, err := tx.ExecContext(ctx, `UPDATE sqlward_proposals SET status = $1, person = $2, outcome = $3, decided = $4, deadline = $5
			WHERE id = $6 AND status = 'waiting' AND deadline > $4`,
			status, storable(person), storable(outcome), now.UnixMilli(), now.Add(claimTerm).UnixMilli(), id)
		if err == nil {
			moved, err = result.RowsAffected()
		}
		return err
	})
	if err == nil && moved == 0 {
		return fmt.Errorf("%w: it has just been decided, or has expired", ErrNotWaiting)
	}
	return err
}

// storable leaves out what PostgreSQL refuses in text.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// Spend uses up a proposal's one approval, durably, and only then calls run. Run gives the status to end with,
// which is Waiting if it is sure that nothing was changed. Spend sets the proposal's fields to match.
func (s Store) Spend(ctx context.Context, p *Proposal, person string, run func() (status Status, outcome string)) error {
	if err := s.decide(ctx, p.ID, person, Running, ""); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	renewing, stopRenewing := context.WithCancel(ctx)
	defer stopRenewing()
	go s.renew(renewing, p.ID)
	p.Status, p.Outcome = run()

	var decided int64
	if p.Status != Waiting {
		p.Person, p.Decided = person, time.Now()
		decided = p.Decided.UnixMilli()
	}
	err := s.update(ctx, func(tx *sql.Tx, _ int64) error {
		_, err := tx.ExecContext(ctx, "UPDATE sqlward_proposals SET status = $1, person = $2, outcome = $3, decided = $4, deadline = $5 WHERE id = $6",
			p.Status, storable(p.Person), storable(p.Outcome), decided, p.Expires().UnixMilli(), p.ID)
		return err
	})
	if err != nil {
		return fmt.Errorf("the proposal's status is %s, but that could not be stored, so it will read as unknown: %w", p.Status, err)
	}
	return nil
}

func (s Store) renew(ctx context.Context, id string) {
	for tick := time.Tick(renewEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			// If this fails, the proposal reads as unknown until its outcome is stored.
			_, _ = s.state.ExecContext(ctx, "UPDATE sqlward_proposals SET deadline = $1 WHERE id = $2 AND status = 'running'",
				time.Now().Add(claimTerm).UnixMilli(), id)
		}
	}
}

// Settled is Get, but waits on a running proposal for long enough to see whether its process is alive.
func (s Store) Settled(ctx context.Context, id string) (*Proposal, error) {
	for giveUp := time.Now().Add(claimTerm); ; time.Sleep(pollEvery) {
		late := time.Now().After(giveUp)
		if p, err := s.Get(ctx, id); err != nil || p.Status != Running || late {
			return p, err
		}
	}
}
