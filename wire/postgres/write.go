package postgres

import (
	"bytes"
	"context"
	"errors"
	"strconv"

	"github.com/sqlward/sqlward/wire"
)

// changedSoFar counts the rows that this transaction has changed in users' tables, by any route.
// It gives nothing where the server keeps no count.
const changedSoFar = `SELECT coalesce(pg_catalog.sum(pg_catalog.pg_stat_get_xact_tuples_inserted(oid)
	+ pg_catalog.pg_stat_get_xact_tuples_updated(oid) + pg_catalog.pg_stat_get_xact_tuples_deleted(oid)), 0)
	FROM pg_catalog.pg_class WHERE relkind = 'r' AND oid >= 16384 HAVING pg_catalog.current_setting('track_counts')::pg_catalog.bool`

// writes is what a transaction's writes have left to be done at its commit.
type writes struct {
	written   wire.Writes
	lastWrite *portal
	// mayDefer says that a trigger could change more rows at the commit, and spareRows is how many it may.
	mayDefer  bool
	spareRows int64
	// committing says that a commit of writes has been sent and not answered.
	committing bool
	// withheld is the completion of a simple Query's write. The server, too, sends that only after the commit.
	withheld []byte
}

// A completion is the message that ends a write, with the figures so far.
type completion struct {
	message []byte
	outcome wire.Outcome
}

// runWrite runs a write to its end, and fails it if it changed too many rows. It is always inside a transaction block.
func (s *session) runWrite(ctx context.Context, p *portal, message []byte, paged bool) error {
	order := p.statement.Order()
	// A suspended portal has done all its changes, and has no tag yet.
	counted := order.ChangesIndirectly || order.Inner != "" || paged && p.rows.checked
	var done completion
	var before, after []byte
	if counted {
		s.ownValue(changedSoFar, &before)
	}
	if err := s.sendRun(ctx, message, expected{portal: p, completion: &done}); err != nil {
		return s.refuse(p, err) // it was recorded as started
	}
	err := s.await(ctx)
	if done.message == nil {
		return err // it did not complete, and the failure is recorded
	}
	changed := changedByTag(done.message, order)
	if counted && err == nil {
		s.ownValue(changedSoFar, &after)
		var byCount int64
		byCount, err = s.changedBetween(ctx, &before, &after)
		changed = max(changed, byCount)
	}
	if err == nil && changed > s.terms.Limits.ChangedRows {
		err = s.terms.Limits.TooManyChanges(changed)
	}
	if err != nil {
		return s.refuse(p, err)
	}
	done.outcome.Rows = max(done.outcome.Rows, changed)
	p.statement.Finish(done.outcome)
	s.written, s.lastWrite = p.statement.Join(s.written), p
	if order.ChangesIndirectly {
		s.mayDefer, s.spareRows = true, s.spareRows+s.terms.Limits.ChangedRows-changed
	}
	if s.simple && s.ownBlock {
		s.withheld = done.message
	} else {
		s.client.Write(done.message)
	}
	return nil
}

// changedByTag reads the count from a tag such as "UPDATE 3". A locking read changes nothing.
func changedByTag(message []byte, order *wire.Order) int64 {
	fields := fieldsOf(message)
	words := bytes.Fields(fields.cstring())
	if len(words) < 2 || string(words[0]) == "SELECT" && !order.Does(wire.OpSchemaChange) {
		return 0
	}
	count, _ := strconv.ParseInt(string(words[len(words)-1]), 10, 64) // DDL has no count
	return count
}

func (s *session) changedBetween(ctx context.Context, before, after *[]byte) (int64, error) {
	if err := s.await(ctx); err != nil {
		return 0, err
	}
	first, firstErr := strconv.ParseInt(string(*before), 10, 64)
	second, secondErr := strconv.ParseInt(string(*after), 10, 64)
	if firstErr != nil || secondErr != nil {
		return 0, wire.Refuse(wire.ChangeLimit,
			"the rows that this statement changes can't be counted, so it was rolled back; turn track_counts on in the database")
	}
	return second - first, nil
}

// beforeCommit makes the last checks of a transaction that has written.
func (s *session) beforeCommit(ctx context.Context) error {
	if s.lastWrite == nil || s.status != statusInBlock {
		return nil
	}
	if err := s.await(ctx); err != nil {
		return err
	}
	s.committing = true
	err := s.written.MayCommit()
	if err == nil && s.mayDefer {
		// The deferred triggers run early, while what they change can still be counted and undone.
		var before []byte
		s.ownValue(changedSoFar, &before)
		s.own("SET CONSTRAINTS ALL IMMEDIATE")
		err = s.chargeDeferred(ctx, &before)
	}
	if _, refused := errors.AsType[*wire.Refusal](err); refused {
		s.finishCommit(outcomeOf(s.lastWrite, err))
	}
	if err != nil {
		s.ownBlock = true // a COMMIT that fails still ends its transaction
	}
	return err
}

// runDeferred runs the client's own SET CONSTRAINTS, and fails it if the triggers that it lets go change too many rows.
func (s *session) runDeferred(ctx context.Context, p *portal, message []byte) error {
	var done completion
	var before []byte
	s.ownValue(changedSoFar, &before)
	if err := s.sendRun(ctx, message, expected{portal: p, completion: &done}); err != nil {
		return err
	}
	if err := s.await(ctx); err != nil {
		return err
	}
	if err := s.chargeDeferred(ctx, &before); err != nil {
		return s.refuse(p, err)
	}
	p.statement.Finish(done.outcome)
	s.client.Write(done.message)
	return nil
}

// chargeDeferred takes the rows changed since an earlier count from those that the writes had to spare.
func (s *session) chargeDeferred(ctx context.Context, before *[]byte) error {
	var after []byte
	s.ownValue(changedSoFar, &after)
	changed, err := s.changedBetween(ctx, before, &after)
	if err != nil {
		return err
	}
	if changed > s.spareRows {
		return s.terms.Limits.TooManyChanges(changed - s.spareRows + s.terms.Limits.ChangedRows)
	}
	s.spareRows -= changed
	return nil
}

// hidesDeferred reports whether a text of several statements could run deferred triggers where we can't count around them.
func (s *session) hidesDeferred(order *wire.Order) bool {
	if s.lastWrite == nil || len(order.Steps) < 2 {
		return false
	}
	// ROLLBACK TO would put back the triggers that we had run ahead of it, and nothing of ours can run in an aborted transaction.
	if order.Does(wire.OpRollbackTo) && order.Does(wire.OpCommit, wire.OpCommitChain) {
		return s.mayDefer || s.status == statusAborted
	}
	return s.mayDefer && order.Does(wire.OpRunDeferred)
}

func (s *session) commitOwnBlock(ctx context.Context) error {
	if err := s.beforeCommit(ctx); err != nil {
		return err
	}
	s.own("COMMIT")
	return nil
}

// finishCommit records that the transaction's writes, which had run, did not commit or may not have.
func (s *session) finishCommit(outcome wire.Outcome) {
	outcome.Text = s.lastWrite.text
	s.lastWrite.statement.Finish(outcome)
	s.committing = outcome.Unknown
}
