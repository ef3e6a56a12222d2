package proxy

import (
	"context"
	"fmt"
	"time"
)

// An approved change to the schema may run in another process, beyond the reach of name locks. So it first puts every
// process on alert, through the state store. On alert a statement is judged on a catalog that has just been checked,
// and again when the server answers it.
const (
	// alertTerm is how long a process can go without hearing of an alert.
	alertTerm = 400 * time.Millisecond
	// alertMargin keeps an alert up until every catalog from before the change has run out, on clocks that differ a little.
	alertMargin = 3 * catalogTerm
	// alertsKept is longer than any answer to a statement from before the change can take.
	alertsKept = 30 * 24 * time.Hour
)

// readAlert gives the end of the connection's latest alert, or zero if it has had none.
func (c *connection) readAlert(last time.Time) time.Time {
	ctx, cancel := context.WithTimeout(c.life, storeTimeout)
	defer cancel()
	var until int64
	const read = "SELECT coalesce(max(watch_until), 0) FROM sqlward_schema_changes WHERE connection_name = $1"
	switch err := c.server.state.QueryRowContext(ctx, read, c.config.Name).Scan(&until); {
	case err != nil:
		return time.Now().Add(alertMargin)
	case until == 0:
		return last
	}
	return time.UnixMilli(until)
}

// alertedSince reports whether the connection has been on alert at any time from a moment on.
func (c *connection) alertedSince(moment time.Time) bool { return c.alert.current().After(moment) }

func (c *connection) onAlert() bool {
	until := c.alert.current()
	return !until.IsZero() && time.Now().Before(until)
}

// raiseAlert returns once every process is on alert. That lasts until lower is called, or the change has had its time.
func (c *connection) raiseAlert(ctx context.Context, proposalID string, limit time.Duration) (lower func(), err error) {
	store := c.server.state
	keepFor := func(span time.Duration) error {
		_, err := store.ExecContext(ctx, `INSERT INTO sqlward_schema_changes VALUES ($1, $2, $3)
			ON CONFLICT (proposal_id) DO UPDATE SET watch_until = excluded.watch_until`,
			proposalID, c.config.Name, time.Now().Add(span+alertMargin).UnixMilli())
		return err
	}
	_, err = store.ExecContext(ctx, "DELETE FROM sqlward_schema_changes WHERE watch_until < $1", time.Now().Add(-alertsKept).UnixMilli())
	if err == nil {
		// A change that has a dry run is tried and then committed, each within the limit.
		err = keepFor(alertTerm + 2*limit)
	}
	if err != nil {
		return nil, fmt.Errorf("nothing was run, because the state store can't be written: %w", err)
	}
	time.Sleep(alertTerm)
	return func() { _ = keepFor(0) }, nil // otherwise it runs out by itself
}
