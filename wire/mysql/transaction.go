package mysql

import (
	"errors"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/wire"
)

// The flags of a server's status that go-mysql has no name for.
const (
	statusReadOnlyTransaction = 0x2000
	statusMariaDBAnsiQuotes   = 0x8000
)

var errReadsDifferently = errors.New("the session's sql_mode changed how the server reads SQL")

// An accessMode says whether a transaction may write.
type accessMode string

const (
	unknownAccess accessMode = ""
	readOnly      accessMode = "READ ONLY"
	readWrite     accessMode = "READ WRITE"
)

func accessFor(writes bool) accessMode {
	if writes {
		return readWrite
	}
	return readOnly
}

// A transaction is the state of the upstream session's transactions.
type transaction struct {
	// isSetUp is false while the session still has the server's defaults.
	isSetUp bool
	// status is the one that the server last reported, without its statementFlags.
	status uint16
	// access is the mode in which the server would begin the next transaction.
	access accessMode
	// defaultReadOnly and nextAccess are what the client has asked for.
	defaultReadOnly bool
	nextAccess      accessMode
	// written is nil until the open transaction has changed something.
	written wire.Writes
	// committing says that a commit of writes has been sent and not answered.
	committing bool
}

func (t *transaction) inTransaction() bool { return t.status&mysql.SERVER_STATUS_IN_TRANS != 0 }

func (t *transaction) inWritableTransaction() bool {
	return t.inTransaction() && t.status&statusReadOnlyTransaction == 0
}

func (t *transaction) autocommit() bool { return t.status&mysql.SERVER_STATUS_AUTOCOMMIT != 0 }

// standsAlone reports whether the next statement would be a transaction by itself.
func (t *transaction) standsAlone() bool { return t.autocommit() && !t.inTransaction() }

// noteEnding takes the session's status from an OK or EOF packet.
func (s *session) noteEnding(p packet) (end ending, err error) {
	if end, s.status = decodeEnding(p); s.status&mysql.SERVER_MORE_RESULTS_EXISTS != 0 {
		return end, breakdown{errBadAnswer} // it was not told that it may send several, and we would take the next for another statement's
	}
	if !s.isSetUp {
		return end, nil
	}
	if !s.inTransaction() {
		s.written = nil
	}
	if s.inWritableTransaction() && s.access == readOnly {
		s.access = unknownAccess // not every way of ending a transaction brings the default back
	}
	if s.status&(mysql.SERVER_STATUS_NO_BACKSLASH_ESCAPED|statusMariaDBAnsiQuotes) != 0 {
		return end, breakdown{errReadsDifferently}
	}
	return end, nil
}

// mayWrite reports whether both the role and the client want the next transaction to be able to write.
func (s *session) mayWrite() bool {
	return s.terms.MayWrite && (s.nextAccess == readWrite || s.nextAccess == unknownAccess && !s.defaultReadOnly)
}

// chooseAccess makes the session read-only, unless the statement writes or begins a writer's transaction.
// The mode is the session's and not the transaction's, because DDL would commit its way out of the latter.
func (s *session) chooseAccess(r *run) error {
	order := r.order
	begins := order.Does(wire.OpBegin, wire.OpCommitChain, wire.OpRollbackChain)
	// With autocommit off, any read begins a transaction. Ending one that has written nothing loses nothing.
	if order.Does(wire.OpSchemaChange) && s.inWritableTransaction() && !s.autocommit() && s.written == nil {
		if err := s.own("COMMIT AND NO CHAIN"); err != nil {
			return err
		}
	}
	switch {
	case order.Does(wire.OpSchemaChange) && s.inTransaction():
		return wire.Refuse(wire.StatementDenied, "DDL would commit the open transaction, even if it failed; commit or roll back first")
	case order.RunsUserCode && !order.Write && s.inWritableTransaction():
		return wire.Refuse(wire.FunctionDenied,
			"a stored function could write in this transaction; call it outside one, or after START TRANSACTION READ ONLY")
	case s.inTransaction() && !begins:
		return nil
	}
	writes := order.Write || begins || !order.RunsUserCode && (!s.autocommit() || order.PlansWrite || asksForAccessMode(r.text))
	return s.setAccess(accessFor(writes && s.mayWrite()))
}

func (s *session) setAccess(wanted accessMode) error {
	if wanted == s.access {
		return nil
	}
	s.access = wanted
	if wanted == readWrite {
		s.ownAhead("SET SESSION TRANSACTION READ WRITE")
		return nil
	}
	return mustWork(s.own("SET SESSION TRANSACTION READ ONLY"))
}

// asksForAccessMode spots the question that JDBC drivers put before a write, which they give up if the answer is read-only.
func asksForAccessMode(sql string) bool {
	return strings.EqualFold(sql, "SELECT @@session.transaction_read_only") || strings.EqualFold(sql, "SELECT @@session.tx_read_only")
}
