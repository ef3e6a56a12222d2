package postgres

import "github.com/sqlward/sqlward/wire"

// The states of a transaction, as ReadyForQuery gives them.
const (
	statusIdle    = 'I'
	statusInBlock = 'T'
	statusAborted = 'E'
)

// transaction is what is known of the server's transaction.
//
// The upstream session is read-only by default, and no server switches to read-write after a first query.
// So the transaction of a role that may write is opened for writing before its first statement, unless that is a lone read.
type transaction struct {
	status byte
	// ownBlock says that we sent the BEGIN, and so end the transaction with the batch.
	ownBlock bool
	// accessSettled says that the transaction's access mode needs nothing more from us.
	accessSettled bool

	// schemaVersion counts the DDL, and the rollbacks to a savepoint after any.
	schemaVersion int
	// schemaToReload says that a transaction with DDL has ended, and the guard has yet to hear.
	schemaToReload bool
	// secretsAtCommit says that work put off until the commit could quote a secret in an error.
	secretsAtCommit bool
	// justCommitted says that writes have been committed since the client's last ReadyForQuery. Until the next, drivers report only errors.
	justCommitted bool
	writes
}

// openFor gives a statement the transaction that it needs.
func (s *session) openFor(order *wire.Order, statementName string) {
	if !s.terms.MayWrite || s.status == statusAborted {
		return
	}
	if s.status == statusInBlock {
		if !s.accessSettled && s.access.mayWrite() {
			s.own("SET TRANSACTION READ WRITE")
		}
		s.accessSettled = true
		return
	}
	takesSnapshot := order.Read || order.Inner != ""
	mayPrecedeWrite := takesSnapshot && !s.simple && !s.endsBatch(statementName)
	// What follows a BEGIN in the same text would come before our SET TRANSACTION.
	beginsAndGoesOn := len(order.Steps) > 1 && order.Steps[0].Op == wire.OpBegin
	if order.Write || mayPrecedeWrite || beginsAndGoesOn {
		s.beginOwnBlock()
	}
}

func (s *session) beginOwnBlock() {
	if s.access.mayWrite() {
		s.own("BEGIN READ WRITE")
	} else {
		s.own("BEGIN")
	}
	s.status, s.ownBlock, s.accessSettled = statusInBlock, true, true
}

// confine makes the server read-only for a read that could write through a function. Release undoes it.
func (s *session) confine(p *portal) (confined bool) {
	order := p.source().statement.Order()
	if !s.terms.MayWrite || !order.RunsUserCode || !order.Read || s.status == statusAborted {
		return false
	}
	if s.status == statusIdle {
		s.beginOwnBlock()
	}
	s.own("SAVEPOINT " + s.ownName)
	s.own("SET TRANSACTION READ ONLY")
	return true
}

// release ends the savepoint, which brings back the access mode from before it.
func (s *session) release(confined bool) {
	if confined {
		s.own("RELEASE " + s.ownName)
	}
}

// follow applies the effect of a statement that the server has completed.
func (s *session) follow(step wire.Step, p *portal) {
	switch step.Op {
	case wire.OpBegin, wire.OpBeginReadOnly:
		s.status, s.ownBlock = statusInBlock, false
		s.accessSettled = s.accessSettled || step.Op == wire.OpBeginReadOnly
	case wire.OpCommit, wire.OpRollback:
		s.endTransaction(step.Op == wire.OpCommit && s.status != statusAborted)
	case wire.OpCommitChain, wire.OpRollbackChain:
		ownBlock := s.ownBlock
		s.endTransaction(step.Op == wire.OpCommitChain && s.status != statusAborted)
		s.status, s.ownBlock, s.accessSettled = statusInBlock, ownBlock, true
	case wire.OpSavepoint, wire.OpRelease, wire.OpRollbackTo:
		s.status, s.accessSettled = statusInBlock, true
		s.access.followSavepoint(step)
		s.path.mayRevert()
		if step.Op == wire.OpRollbackTo && s.schemaVersion > 0 {
			s.noteSchemaChange()
		}
	case wire.OpDefaultReadOnly, wire.OpDefaultReadWrite:
		s.access.readOnly = step.Op == wire.OpDefaultReadOnly
	case wire.OpDefaultReset:
		s.access.readOnly = s.access.initial
	case wire.OpSchemaChange:
		s.noteSchemaChange()
	case wire.OpSearchPath:
		s.path.mayChange()
		s.epoch++
	case wire.OpResetAll:
		s.resetSettings()
	case wire.OpDiscardAll:
		s.resetSettings()
		s.deallocateAll()
		s.closePortals(false)
	default:
		s.followName(step, p)
	}
}

func (s *session) noteSchemaChange() {
	s.schemaVersion++
	s.epoch++
}

func (s *session) followName(step wire.Step, p *portal) {
	switch {
	case step.Op == wire.OpPrepare:
		s.setStatement(step.Name, &prepared{text: p.statement.Order().Inner, size: len(p.text), untyped: true})
	case step.Op == wire.OpDeclare, step.Op == wire.OpDeclareHold:
		s.setPortal(step.Name, &portal{text: p.text, size: len(p.text), statement: p.statement, started: true, held: step.Op == wire.OpDeclareHold})
	case step.Op == wire.OpDeallocate && step.Name == "":
		s.deallocateAll()
	case step.Op == wire.OpDeallocate:
		s.setStatement(step.Name, nil)
	case step.Op == wire.OpClose && step.Name == "":
		s.closePortals(false)
	case step.Op == wire.OpClose:
		s.setPortal(step.Name, nil)
	}
}

func (s *session) resetSettings() {
	s.access.readOnly = s.access.initial
	if s.path.unsettled || s.path.current != s.path.initial {
		s.path.mayChange()
		s.epoch++
	}
}

func (s *session) endTransaction(committed bool) {
	s.access.endTransaction(committed)
	s.transaction = transaction{
		status: statusIdle, schemaToReload: s.schemaToReload || s.schemaVersion > 0, justCommitted: s.justCommitted || s.committing,
	}
	s.closePortals(true)
	s.path.mayRevert()
}
