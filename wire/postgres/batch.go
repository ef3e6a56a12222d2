package postgres

import (
	"context"
	"errors"
)

// A batch is one Query, or the messages up to a Sync.
type batch struct {
	simple bool
	// failed says that the client has been sent an error. What follows is skipped.
	failed bool
	// serverFailed says that the server has met an error too.
	serverFailed bool
	// unsynced says that the server has had extended messages since its last ReadyForQuery.
	unsynced bool
	// streaming says that a queued statement could still be stopped by a limit.
	streaming bool
	// stepping says that a queued statement changes how later ones are judged or run.
	stepping bool
	// tentative says that something was done which must not commit if a later statement is stopped.
	tentative bool
	// textBefore counts the characters of a Query that come before the statement that was sent by itself.
	textBefore int
}

// ready ends a batch: it commits or rolls back what the server would at this point, and tells the client the state.
func (s *session) ready(ctx context.Context) error {
	if s.ownBlock || s.tentative && s.streaming {
		if err := s.report(ctx, s.await(ctx)); err != nil {
			return err
		}
	}
	if s.ownBlock && !s.failed {
		if err := s.report(ctx, s.commitOwnBlock(ctx)); err != nil {
			return err
		}
	}
	if err := s.sync(ctx); err != nil {
		return err
	}
	if s.ownBlock && s.status != statusIdle {
		s.sendOwn(msgClose, targetPortal, s.ownName, expected{}) // it is left behind if it was what failed
		s.own("ROLLBACK")
		if err := s.sync(ctx); err != nil {
			return err
		}
		if s.status != statusIdle {
			return breakdown{errors.New("the database did not roll back")}
		}
	}
	if !s.failed && s.withheld != nil {
		s.client.Write(s.withheld)
	}
	if err := s.settle(ctx); err != nil {
		return err
	}
	s.batch, s.justCommitted = batch{}, false
	s.access.report(s.client)
	s.client.Write(append(s.scratch[:0], msgReadyForQuery, 0, 0, 0, 5, s.status))
	return nil
}

// sync brings the server to ReadyForQuery. A statement stopped on the way leaves one more message to send.
func (s *session) sync(ctx context.Context) error {
	for s.unsynced || len(s.queue) > 0 {
		if s.unsynced {
			s.forward(syncMessage, expected{sent: msgSync})
		}
		if err := s.await(ctx); err != nil && !errors.Is(err, errFailed) {
			return err
		}
	}
	return nil
}

// settle catches up with what the batch did to the session, before the client can send more.
func (s *session) settle(ctx context.Context) error {
	if s.status == statusIdle {
		s.endTransaction(!s.failed)
		s.path.unsettled = false
	}
	s.reloadSchema(ctx)
	if s.status == statusIdle {
		s.guard.OutsideTransaction()
	}
	if !s.path.stale {
		return nil
	}
	s.batch = batch{simple: true}
	if err := s.readSearchPath(ctx); !errors.Is(err, errFailed) {
		return err
	}
	return s.sync(ctx)
}

// closeBatch ends extended messages that the client left without a Sync. Behind them, PostgreSQL 18 would
// report a transaction block that the next Sync commits.
func (s *session) closeBatch(ctx context.Context) error {
	if !s.unsynced {
		return nil
	}
	if err := s.sync(ctx); err != nil {
		return err
	}
	if s.status == statusIdle {
		s.endTransaction(!s.failed)
	}
	return s.await(ctx)
}

// endsBatch reports whether the client has already sent its Sync, with no statement but this one before it.
func (s *session) endsBatch(statementName string) bool {
	for rest := s.client.Buffered(); len(rest) >= headerSize; {
		size := messageSize(rest)
		if size < headerSize || size > len(rest) {
			return false
		}
		switch fields := fieldsOf(rest[:size]); rest[0] {
		case msgSync:
			return true
		case msgBind:
			if fields.cstring(); keyOf(fields.cstring()) != statementName {
				return false
			}
		case msgParse, msgQuery:
			return false
		}
		rest = rest[size:]
	}
	return false
}
