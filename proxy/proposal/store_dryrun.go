package proposal

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"
)

// keptDryRuns is how many of a proposal's dry runs can still be approved against, for people who look at the same time.
const keptDryRuns = 10

// AddDryRun stores a dry run and gives it an id. One that an MCP client is to show has a question: the secret that its answer must bring.
// Those are kept apart, so that an agent can't displace the dry run that a person is looking at, and without their rows, which nobody reads again.
func (s Store) AddDryRun(ctx context.Context, proposalID, question string, d *DryRun) error {
	d.ID, d.Time = newID(), time.Now()
	stored := *d
	if question != "" {
		stored.Tables = nil
	}
	body := encode(stored)
	return s.update(ctx, func(tx *sql.Tx, version int64) error {
		_, err := tx.ExecContext(ctx, "INSERT INTO sqlward_dry_runs VALUES ($1, $2, $3, $4, $5)", d.ID, proposalID, version, question, body)
		if err != nil {
			return err
		}
		const alike = "proposal_id = $1 AND (question = '') = $2"
		_, err = tx.ExecContext(ctx, "DELETE FROM sqlward_dry_runs WHERE "+alike+
			" AND id NOT IN (SELECT id FROM sqlward_dry_runs WHERE "+alike+" ORDER BY position DESC LIMIT $3)", proposalID, question == "", keptDryRuns)
		return err
	})
}

// DryRun finds one of a proposal's dry runs.
func (s Store) DryRun(ctx context.Context, proposalID, id string) (*DryRun, error) {
	return s.oneDryRun(ctx, "SELECT body FROM sqlward_dry_runs WHERE proposal_id = $1 AND id = $2 AND question = ''", proposalID, storable(id))
}

// LastDryRun gives the latest that a person asked for, or ErrNoDryRun.
func (s Store) LastDryRun(ctx context.Context, proposalID string) (*DryRun, error) {
	return s.oneDryRun(ctx, "SELECT body FROM sqlward_dry_runs WHERE proposal_id = $1 AND question = '' ORDER BY position DESC LIMIT 1", proposalID)
}

// TakeDryRun gives the dry run that went with a question, once.
func (s Store) TakeDryRun(ctx context.Context, proposalID, question string) (*DryRun, error) {
	return s.oneDryRun(ctx, "DELETE FROM sqlward_dry_runs WHERE proposal_id = $1 AND question = $2 AND question <> '' RETURNING body", proposalID, question)
}

func (s Store) oneDryRun(ctx context.Context, query string, args ...any) (d *DryRun, err error) {
	var body []byte
	if err = s.state.QueryRowContext(ctx, query, args...).Scan(&body); errors.Is(err, sql.ErrNoRows) {
		return nil, ErrNoDryRun
	} else if err != nil {
		return nil, err
	}
	err = json.Unmarshal(body, &d)
	return d, err
}
