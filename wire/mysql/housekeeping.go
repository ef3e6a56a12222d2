package mysql

import (
	"context"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/wire"
)

// keepHouse runs a statement that touches no data, and follows its effect on the session.
func (s *session) keepHouse(ctx context.Context, r *run) (ending, error) {
	// BEGIN commits what came before it, and so does turning autocommit on.
	if s.written != nil && r.order.Does(wire.OpCommit, wire.OpCommitChain, wire.OpBegin, wire.OpBeginReadOnly, wire.OpSet) {
		if err := s.written.MayCommit(); err != nil {
			return ending{}, s.undo("ROLLBACK", err)
		}
		s.committing = true
	}
	if r.order.Does(wire.OpSearchPath) {
		r.prepared = nil // MariaDB can go back to the database that it was in after a prepared USE, so it gets the text
	}
	end, err := s.relay(ctx, r)
	if endsSession(err) {
		return end, err
	}
	s.committing = false
	if err != nil {
		return end, firstBreakdown(err, s.ping())
	}
	if r.order.Does(wire.OpCommitChain, wire.OpRollbackChain, wire.OpBegin, wire.OpBeginReadOnly) {
		s.written = nil // the open transaction is another
	}
	for _, step := range r.order.Steps {
		if step.Op == wire.OpSearchPath {
			s.database = step.Name
		}
		s.followCharset(step.Settings)
	}
	return end, nil
}

// performHere carries out a statement that the server must not see as it was written.
func (s *session) performHere(ctx context.Context, r *run) error {
	if err := r.statement.Start(ctx); err != nil {
		return err
	}
	step := r.order.Steps[0]
	switch step.Op {
	case wire.OpKillQuery:
		return s.killQuery(step.Name)
	case wire.OpDefaultReadOnly, wire.OpDefaultReadWrite:
		s.defaultReadOnly, s.nextAccess = step.Op == wire.OpDefaultReadOnly, unknownAccess
		return nil
	}
	if s.inTransaction() {
		return newError(mysql.ER_CANT_CHANGE_TX_CHARACTERISTICS, mysql.MySQLErrName[mysql.ER_CANT_CHANGE_TX_CHARACTERISTICS])
	}
	s.nextAccess = accessFor(step.Op == wire.OpNextReadWrite)
	return nil
}

// killQuery gives one answer for another role's session and for none, so that it reveals neither.
func (s *session) killQuery(number string) error {
	id, err := strconv.ParseUint(number, 10, 32)
	if err != nil || !s.owner.watches.Cancel(sessionKey{s.hello.login.User, uint32(id)}) {
		return wire.Refuse(wire.StatementDenied, "this role has no session %s here, and KILL QUERY stops only its own statements", number)
	}
	return nil
}
