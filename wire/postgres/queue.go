package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/sqlward/sqlward/wire"
)

// maxUnanswered bounds what is sent while replies are owed. It fits any socket buffer, so that
// a write to the server can never block while the server is blocked writing to us.
const maxUnanswered = 8 << 10

// An expected is a message that the server has yet to answer.
type expected struct {
	sent byte
	// own says that we sent it, so that the client must not see the answer.
	own bool
	// The client's statement that it concerns, if any.
	statement *prepared
	portal    *portal

	// What a Parse, Bind or Close displaced, to be put back if it fails or is skipped.
	name         string
	target       byte
	oldStatement *prepared
	oldPortal    *portal

	// first says that it starts its portal.
	first bool
	// steps are still to take effect, one with each CommandComplete.
	steps []wire.Step
	// completion receives a write's last message, which is held back until its limits have been checked.
	completion *completion
	// value receives the one value of our own query, or the ParameterDescription of our own Describe.
	value *[]byte
	// row receives each row of our own query.
	row func(cells [][]byte)
	// shift is how many characters we put before the client's text.
	shift int
	// confirmed says that the guard has seen the answer begin.
	confirmed bool
	// recorded says that the guard has had the outcome.
	recorded bool
}

// runs reports whether the message runs a statement of the client's.
func (e *expected) runs() bool { return !e.own && (e.sent == msgQuery || e.sent == msgExecute) }

func (s *session) forward(message []byte, reply expected) {
	s.server.Write(message)
	s.queue = append(s.queue, reply)
	s.unsynced = reply.sent != msgSync && reply.sent != msgQuery
}

// await sends what is queued and handles all its replies. It returns errFailed if the client has had an error.
func (s *session) await(ctx context.Context) error {
	if len(s.queue) > 0 {
		if s.unsynced && s.simple {
			s.forward(syncMessage, expected{sent: msgSync})
		} else if s.unsynced {
			s.server.Write(flushMessage)
		}
		if err := s.readReplies(ctx); err != nil {
			return breakdown{err}
		}
	}
	if s.failed {
		s.failServer()
		return errFailed
	}
	return nil
}

func (s *session) readReplies(ctx context.Context) error {
	now := time.Now()
	s.page = page{waitStart: now, start: now}
	s.watch.Begin(now, s.timeAllowed())
	if err := s.server.Ask(); err != nil {
		return err
	}
	for s.head < len(s.queue) {
		if err := s.readReply(ctx, &s.queue[s.head]); err != nil {
			return err
		}
		if s.client.Full() && s.client.Flush() != nil {
			return wire.ErrClientGone
		}
	}
	s.watch.End()
	clear(s.queue)
	s.queue, s.head = s.queue[:0], 0
	s.streaming, s.stepping = false, false
	return nil
}

// timeAllowed is the sum for the queued statements, since the server buffers its replies and we can't
// tell which one is running. The server's own timeout holds each to its share.
func (s *session) timeAllowed() (allowed time.Duration) {
	for i := range s.queue {
		if reply := &s.queue[i]; reply.runs() {
			allowed += s.terms.Limits.Time - reply.portal.source().meter.Time
		}
	}
	if allowed == 0 {
		return s.terms.Limits.Time
	}
	return allowed
}

// skipToSync drops the message that failed and those that the server now ignores, and undoes what was assumed of them.
func (s *session) skipToSync() {
	end := s.head
	for end < len(s.queue) && s.queue[end].sent != msgSync {
		end++
	}
	s.unsynced = s.unsynced || end == len(s.queue) // a Query is skipped like anything else
	failed := &s.queue[s.head]
	for i := end - 1; i >= s.head; i-- {
		reply := &s.queue[i]
		if reply.completion != nil && failed.own && failed.portal == nil {
			s.finish(reply, wire.Outcome{ServerError: stateInFailedBlock}) // the write was recorded as started
		}
		switch {
		case reply.sent == msgDescribe && reply.portal != nil:
			reply.portal.described = false
		case reply.own:
		case reply.sent == msgParse, reply.sent == msgClose && reply.target == targetStatement:
			s.setStatement(reply.name, reply.oldStatement)
		case reply.sent == msgBind, reply.sent == msgClose:
			s.setPortal(reply.name, reply.oldPortal)
		case reply.sent == msgExecute && i > s.head && reply.first:
			reply.portal.started = false
		}
	}
	s.head = end
}

// queuedOnlyFor reports whether every reply that is owed is to a message of our own, or to one that readies a portal.
func (s *session) queuedOnlyFor(p *portal) bool {
	return !slices.ContainsFunc(s.queue, func(reply expected) bool {
		return !reply.own && reply.portal != p && (reply.statement == nil || reply.statement.judged != p.statement)
	})
}
