package mysql

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/sqlward/sqlward/wire"
)

// Our savepoints are set anew before each use, so a client gains nothing by naming them.
const (
	writeSavepoint = "sqlward_write"
	planSavepoint  = "sqlward_plan"
)

// changedSoFar counts the session's changes by any route but a foreign key's. MySQL adds those to its own temporary tables.
const changedSoFar = "SHOW SESSION STATUS WHERE Variable_name IN ('Handler_write', 'Handler_update', 'Handler_delete')"

const notAllUndone = "; its changes to non-transactional tables could not be rolled back, so the outcome there is unknown"

// write runs a write where it can be undone, and keeps it only if it passes every limit.
func (s *session) write(ctx context.Context, r *run) (ending, error) {
	if s.standsAlone() {
		if err := s.own("START TRANSACTION"); err != nil {
			return ending{}, err
		}
		return s.writeAndCommit(ctx, r)
	}
	s.ownAhead("SAVEPOINT " + writeSavepoint)
	end, err := s.writeAndCount(ctx, r)
	if err != nil {
		return end, s.undo("ROLLBACK TO SAVEPOINT "+writeSavepoint, err)
	}
	s.written = r.statement.Join(s.written)
	return end, nil
}

// isPlainWrite is true of a write that runs no stored code, and so can't leave its transaction.
func isPlainWrite(order *wire.Order) bool {
	return order.Write && len(order.Steps) == 0 && !order.ChangesIndirectly && !order.RunsUserCode
}

// writePlainly need not wait for its transaction to open: the session stays read-only, so without one the write fails.
func (s *session) writePlainly(ctx context.Context, r *run) (ending, error) {
	access := accessFor(s.mayWrite())
	s.nextAccess = unknownAccess
	if err := s.setAccess(readOnly); err != nil {
		return ending{}, err
	}
	s.ownAhead("START TRANSACTION " + string(access))
	end, err := s.writeAndCommit(ctx, r)
	if err == nil {
		s.access = readOnly // a COMMIT brings the session's mode back
	}
	return end, err
}

// writeAndCommit ends the transaction that was opened for one write.
func (s *session) writeAndCommit(ctx context.Context, r *run) (ending, error) {
	end, err := s.writeAndCount(ctx, r)
	if err == nil {
		err = r.statement.Join(nil).MayCommit()
	}
	if err == nil {
		err = s.own("COMMIT")
		s.committing = endsSession(err)
	}
	if err != nil {
		return end, s.undo("ROLLBACK", err)
	}
	return end, nil
}

func (s *session) writeAndCount(ctx context.Context, r *run) (ending, error) {
	if err := s.checkWritePlan(r); err != nil {
		return ending{}, err
	}
	before, err := s.countChanges(r)
	if err != nil {
		return ending{}, err
	}
	end, err := s.relay(ctx, r)
	if _, failed := errors.AsType[*serverError](err); err == nil && end.warnings > 0 || failed && !endsSession(err) {
		err = firstBreakdown(err, s.keepWarnings(r.order.Secretive))
	}
	if err != nil {
		return end, err
	}
	after, err := s.countChanges(r)
	if err != nil {
		return end, err
	}
	if r.changed = max(end.changedRows(), after-before); r.changed > s.terms.Limits.ChangedRows {
		return end, s.terms.Limits.TooManyChanges(r.changed)
	}
	return end, nil
}

// changedRows undoes the server's habit of counting twice a row that an upsert or REPLACE found.
func (e ending) changedRows() int64 {
	var records, duplicates uint64
	if e.info != "" {
		if _, err := fmt.Sscanf(e.info[1:], "Records: %d Duplicates: %d", &records, &duplicates); err == nil {
			return int64(min(e.affected, max(records, duplicates)))
		}
	}
	return int64(e.affected)
}

// countChanges gives zero for a write whose own count can be trusted.
func (s *session) countChanges(r *run) (sum int64, err error) {
	if !r.order.ChangesIndirectly {
		return 0, nil
	}
	counters, err := s.ownRowsOf(2, changedSoFar)
	if err != nil {
		return 0, err
	}
	if len(counters) != 3 {
		return 0, wire.Refuse(wire.ChangeLimit, "the rows that this statement changes can't be counted; set sql_select_limit to DEFAULT")
	}
	for _, counter := range counters {
		count, err := strconv.ParseInt(counter[1], 10, 64)
		if err != nil {
			return 0, breakdown{err}
		}
		sum += count
	}
	return sum, nil
}

// undo rolls a failed write back, and returns its error with anything that the client must know of that.
func (s *session) undo(statement string, cause error) error {
	if endsSession(cause) {
		return cause // the server rolls back by itself
	}
	result, err := s.ownTable(statement)
	if err != nil && !endsSession(err) {
		// The savepoint went with its transaction, as it does in a deadlock.
		result, err = s.ownTable("ROLLBACK")
	}
	if err != nil {
		return mustWork(err)
	}
	if result.warnings == 0 {
		return cause
	}
	if refusal, ok := errors.AsType[*wire.Refusal](cause); ok {
		return wire.Refuse(refusal.Code, "%s%s", refusal.Reason, notAllUndone)
	}
	failure := *s.errorFor(cause)
	failure.message += notAllUndone
	return &failure
}

// changeSchema runs DDL, which commits by itself.
func (s *session) changeSchema(ctx context.Context, r *run) (ending, error) {
	s.committing = true
	end, err := s.relay(ctx, r)
	if !endsSession(err) {
		s.committing = false
		s.guard.SchemaChanged(ctx)
	}
	return end, err
}
