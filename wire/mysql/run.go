package mysql

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/wire"
)

// forgetListing resets FOUND_ROWS() and the warnings, which would tell of hidden rows. MariaDB needs a table for the latter.
const forgetListing = "SELECT 1 FROM (SELECT 1) AS t LIMIT 0"

// A run is one execution of an allowed statement.
type run struct {
	text      string
	statement wire.Statement
	order     *wire.Order
	// prepared is nil for a statement that came as text.
	prepared *prepared
	began    time.Time
	meter    wire.Meter
	changed  int64
	// confirmed says that the guard has seen the answer begin.
	confirmed bool
	// correction, if it is set, replaces the one cell of its result.
	correction wire.Mask
}

func (s *session) judge(ctx context.Context, request wire.Request) (run, error) {
	statement, err := s.guard.Judge(ctx, request)
	if err != nil {
		return run{}, err
	}
	return run{text: request.SQL, statement: statement, order: statement.Order(), began: time.Now()}, nil
}

// query answers COM_QUERY. The server takes one statement at a time, so it can never find a second that the guard did not.
func (s *session) query(ctx context.Context, text string) error {
	r, err := s.judge(ctx, wire.Request{SQL: text, SearchPath: s.database, Params: wire.NoParams})
	if err != nil {
		return s.proposeIfHeld(err, nil)
	}
	steps := r.order.Steps
	if len(steps) < 2 {
		return s.answer(ctx, &r, false)
	}
	for i, step := range steps {
		if r, err = s.judge(ctx, wire.Request{SQL: step.Text, SearchPath: s.database, Params: wire.NoParams}); err != nil {
			return err
		}
		if err := s.answer(ctx, &r, i < len(steps)-1); err != nil {
			return err
		}
	}
	return nil
}

// answer runs a statement and records how it ended. More says that another statement of the request follows.
func (s *session) answer(ctx context.Context, r *run, more bool) error {
	if more && !s.hello.multiStatements {
		return s.finish(r, wire.Refuse(wire.MultiStatement, "this connection did not ask for multiple statements; send one at a time"))
	}
	end, err := s.performAndRecord(ctx, r)
	s.rowCount.afterWrite, s.rowCount.affected = r.order.Write && err == nil && !end.afterRows, end.affected
	if err != nil {
		return err
	}
	if more {
		end.flags |= mysql.SERVER_MORE_RESULTS_EXISTS
	}
	s.replyEnding(end)
	return nil
}

// performAndRecord leaves an outcome even while a panic passes through it.
func (s *session) performAndRecord(ctx context.Context, r *run) (end ending, err error) {
	err = errFault
	defer func() { err = s.finish(r, err) }()
	return s.perform(ctx, r)
}

// perform sends the client all of the answer but its ending.
func (s *session) perform(ctx context.Context, r *run) (ending, error) {
	if r.order.Does(wire.OpWarnings) {
		return s.showWarnings(ctx, r)
	}
	s.kept = nil
	if r.order.Does(wire.OpKillQuery, wire.OpDefaultReadOnly, wire.OpDefaultReadWrite, wire.OpNextReadOnly, wire.OpNextReadWrite) {
		return ending{}, s.performHere(ctx, r)
	}
	if s.standsAlone() && isPlainWrite(r.order) {
		return s.writePlainly(ctx, r)
	}
	if err := s.chooseAccess(r); err != nil {
		return ending{}, err
	}
	if r.order.Read || r.order.Write || r.order.Does(wire.OpBegin, wire.OpBeginReadOnly, wire.OpCommit, wire.OpRollback) {
		s.nextAccess = unknownAccess
	}
	switch {
	case r.order.Does(wire.OpSchemaChange):
		return s.changeSchema(ctx, r)
	case r.order.Write:
		return s.write(ctx, r)
	case r.order.Read:
		return s.read(ctx, r)
	default:
		return s.keepHouse(ctx, r)
	}
}

func (s *session) read(ctx context.Context, r *run) (ending, error) {
	wasInTransaction := s.inTransaction()
	var end ending
	err := s.checkPlan(r)
	if err == nil && r.order.Lists {
		end, err = s.list(ctx, r)
	} else if err == nil {
		end, err = s.relay(ctx, r)
	}
	if err != nil && !endsSession(err) && (wasInTransaction || !s.autocommit()) {
		err = firstBreakdown(err, s.ping()) // an error carries no status, and may have begun or ended the transaction
	}
	if r.order.RunsUserCode && !wasInTransaction && s.inTransaction() && s.mayWrite() && !endsSession(err) {
		// With autocommit off it began a read-only transaction, in which the client's next write would fail.
		err = firstBreakdown(err, s.own("COMMIT"))
	}
	return end, err
}

// list relays a listing whole, since under sql_select_limit a hidden row would show by taking another's place.
func (s *session) list(ctx context.Context, r *run) (ending, error) {
	limit, err := s.ownSettings("sql_select_limit")
	if err == nil {
		err = s.own("SET sql_select_limit = 18446744073709551615")
	}
	if err != nil {
		return ending{}, mustWork(err)
	}
	end, err := s.relay(ctx, r)
	if !endsSession(err) {
		end = ending{afterRows: end.afterRows} // its warnings and flags may be those of hidden rows
		err = firstBreakdown(err, mustWork(s.own("SET sql_select_limit = "+limit[0])))
	}
	if !endsSession(err) {
		err = firstBreakdown(err, mustWork(s.own(forgetListing)))
	}
	return end, err
}

// settle ends a wait for the server, and turns its error into the one that the client should get.
func (s *session) settle(r *run, began time.Time, err error) error {
	if endsSession(err) {
		return err // the statement may still be running, and the end of the session stops it
	}
	s.watch.End()
	r.meter.Time += time.Since(began)
	var refusal error
	if !r.confirmed {
		refusal = r.statement.Confirm()
	}
	s.mayQuoteSecrets = s.mayQuoteSecrets || refusal != nil || r.order.Secretive
	failure, failed := errors.AsType[*serverError](err)
	switch {
	case refusal != nil:
		return refusal
	case failed && failure.interrupted() && r.meter.Time >= s.terms.Limits.Time:
		return s.terms.Limits.TooSlow()
	case failed && r.order.Secretive:
		failure.message = safeMessage(failure.number, failure.message)
	case err == nil && s.watch.Expired() && !s.committing && (r.order.Read || r.order.Write):
		return s.terms.Limits.TooSlow() // some functions answer a KILL by returning early
	}
	return err
}

// finish records how a run ended, and returns its error.
func (s *session) finish(r *run, err error) error {
	outcome := wire.Outcome{Text: r.text, Rows: max(r.meter.Rows, r.changed), Duration: time.Since(r.began)}
	if endsSession(err) {
		outcome.ServerError, outcome.Unknown = strconv.Itoa(errConnectionKilled), s.committing
	} else if refusal, ok := errors.AsType[*wire.Refusal](err); ok {
		outcome.Refusal = refusal
	} else if failure, ok := errors.AsType[*serverError](err); ok {
		outcome.ServerError = strconv.Itoa(int(failure.number))
	}
	r.statement.Finish(outcome)
	return err
}
