package activity

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

const (
	// Retention is the longest that entries stay in the index.
	Retention = 30 * 24 * time.Hour
	// mostEntries is how many stay, however new they are.
	mostEntries = 2_000_000

	pruneEvery = 10 * time.Minute
	pruneRows  = 2000
)

// prune removes a few of the entries that are too old or too many, and goes on at the next call if more are left.
func (x *Index) prune(ctx context.Context) error {
	if now := time.Now(); now.After(x.nextPruning) {
		x.nextPruning = now.Add(pruneEvery)
		if err := x.planPruning(ctx, now.Add(-x.retention)); err != nil {
			return err
		}
	}
	if x.pruneBefore == 0 {
		return nil
	}
	result, err := x.store.ExecContext(ctx, `DELETE FROM sqlward_activity
		WHERE (at, tie) IN (SELECT at, tie FROM sqlward_activity WHERE at < $1 ORDER BY at LIMIT $2)`, x.pruneBefore, pruneRows)
	if err != nil {
		return err
	}
	removed, err := result.RowsAffected()
	if removed < pruneRows {
		x.pruneBefore = 0
	}
	return err
}

// planPruning finds the time before which entries must go, and clears the small tables at once.
func (x *Index) planPruning(ctx context.Context, oldest time.Time) error {
	var surplus int64
	err := x.store.QueryRowContext(ctx, "SELECT at + 1 FROM sqlward_activity ORDER BY at DESC LIMIT 1 OFFSET $1", x.capacity).Scan(&surplus)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	x.pruneBefore = max(surplus, oldest.UnixNano())
	return x.store.Update(ctx, func(tx *sql.Tx) error {
		_, countsErr := tx.ExecContext(ctx, "DELETE FROM sqlward_activity_counts WHERE minute < $1", oldest.Unix()/60)
		_, progressErr := tx.ExecContext(ctx, `DELETE FROM sqlward_activity_progress
			WHERE file_name IN (SELECT file_name FROM sqlward_activity_progress GROUP BY file_name HAVING max(written) < $1)`, oldest.UnixMilli())
		_, termsErr := tx.ExecContext(ctx, "DELETE FROM sqlward_activity_terms WHERE at < $1", oldest.Add(-termsRenewal).UnixNano())
		return errors.Join(countsErr, progressErr, termsErr)
	})
}
