package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/sqlward/sqlward/wire"
)

// maxOtherMessage is the server's own bound on the messages that hold only names.
const maxOtherMessage = 10_000

type session struct {
	owner          *Server
	client, server *wire.Stream
	watch          *wire.Watch
	guard          wire.Guard
	terms          wire.Terms
	// ownName names our own statement, portal and savepoint. No client can guess it.
	ownName string

	names
	batch
	transaction
	access defaultAccess
	path   searchPath

	// queue[head:] are the replies that the server still owes.
	queue []expected
	head  int
	page  page

	bind    bindMessage
	fields  []wire.Field
	scratch []byte
	// These are method values, made once because each costs an allocation.
	boundParams  func() []wire.Param
	preparedText func(string) (string, bool)
}

func newSession(owner *Server, client *wire.Stream, upstream *Upstream, guard wire.Guard, terms wire.Terms) *session {
	s := &session{
		owner: owner, client: client, server: wire.NewStream(upstream.Conn), guard: guard, terms: terms,
		ownName: "sqlward_" + rand.Text(),
		names:   newNames(upstream.Parameters["server_encoding"]),
		path:    searchPath{current: upstream.SearchPath, initial: upstream.SearchPath},
	}
	s.watch = wire.NewWatch(s.client, s.server, upstream.Cancel)
	s.client.WriteTimeout, s.server.WriteTimeout = terms.Limits.Time, terms.Limits.Time
	s.boundParams, s.preparedText = s.bind.params, s.textOf
	s.status = statusIdle
	s.access = newDefaultAccess(terms, upstream.Parameters["in_hot_standby"] == "on")
	return s
}

// serve ends the session properly even while a panic passes through it.
func (s *session) serve(ctx context.Context) (err error) {
	err = errFault
	defer func() { err = s.end(err) }()
	return s.converse(ctx)
}

func (s *session) converse(ctx context.Context) error {
	for {
		kind, size, err := s.nextHeader()
		if err == nil && kind == msgTerminate {
			_ = s.client.Flush() // it may still be reading, and may have gone
			err = io.EOF
		}
		if err == nil {
			err = s.handle(ctx, kind, size)
		}
		if err != nil {
			return err
		}
	}
}

// nextHeader sends the client what it is owed, if we are about to wait for it or much has gathered.
func (s *session) nextHeader() (kind byte, size int, err error) {
	if buffered := s.client.Buffered(); len(buffered) < headerSize || len(buffered) < messageSize(buffered) || s.client.Full() {
		if err := s.client.Flush(); err != nil {
			return 0, 0, err
		}
		s.client.Trim()
		s.server.Trim()
		if s.status != statusIdle || s.unsynced {
			s.client.ReadBy(time.Now().Add(s.terms.Limits.IdleTransaction))
		} else if err := s.client.Rest(); err != nil {
			return 0, 0, err
		}
	}
	return peekHeader(s.client)
}

// handle deals with one message. An error from it ends the session.
func (s *session) handle(ctx context.Context, kind byte, size int) error {
	switch kind {
	case msgCopyData, msgCopyDone, msgCopyFail: // a client may go on sending after its COPY FROM was refused
		return s.client.Discard(size)
	case msgSync:
		if err := s.client.Discard(size); err != nil {
			return err
		}
		return s.ready(ctx)
	case msgQuery, msgFunctionCall:
		// Inside an unfinished batch they are skipped after an error, like anything else.
		if err := s.report(ctx, s.await(ctx)); err != nil {
			return err
		}
		s.simple = !s.failed
	case msgParse, msgBind, msgDescribe, msgExecute, msgClose, msgFlush:
	default:
		return violation(fmt.Sprintf("invalid frontend message type %d", kind))
	}
	if s.failed {
		return s.client.Discard(size)
	}
	if err := s.report(ctx, s.dispatch(ctx, kind, size)); err != nil || !s.simple {
		return err
	}
	return s.ready(ctx)
}

func (s *session) dispatch(ctx context.Context, kind byte, size int) error {
	message, err := s.readMessage(kind, size)
	if err != nil {
		return err
	}
	if s.stepping || s.server.Unsent()+size > maxUnanswered {
		if err := s.await(ctx); err != nil {
			return err
		}
	}
	switch kind {
	case msgQuery:
		return s.query(ctx, message)
	case msgParse:
		return s.parse(ctx, message)
	case msgBind:
		return s.bindPortal(ctx, message)
	case msgDescribe:
		return s.describe(message)
	case msgExecute:
		return s.execute(ctx, message)
	case msgClose:
		return s.closeName(message)
	case msgFlush:
		return s.flush(ctx)
	default:
		return s.refuseUnjudged("", wire.Refuse(wire.FunctionDenied, "the fast-path function call is not supported; call the function in a SELECT"))
	}
}

// readMessage takes the next message, or discards one that is too large and refuses it.
func (s *session) readMessage(kind byte, size int) ([]byte, error) {
	var refusal *wire.Refusal
	switch kind {
	case msgQuery, msgParse:
		// Parse also holds a name and up to 65,535 type OIDs. The guard checks the text's exact size.
		if size > wire.MaxStatementBytes+maxOtherMessage+4<<16 {
			refusal = wire.TooLong("a statement", size, wire.MaxStatementBytes)
		}
	case msgBind, msgFunctionCall:
		if size > wire.MaxParamBytes {
			refusal = wire.TooLong("a list of parameters", size, wire.MaxParamBytes)
		}
	default:
		if size > maxOtherMessage {
			return nil, breakdown{violation("invalid message length")}
		}
	}
	if refusal == nil {
		return s.client.Next(size)
	}
	if err := s.client.Discard(size); err != nil {
		return nil, err
	}
	if kind != msgBind {
		s.setStatement("", nil) // it may have been meant to replace the unnamed one
	}
	return nil, s.refuseUnjudged("", refusal)
}

// report sends the client a refusal, after the replies that come before it, and makes the server
// fail as if the error were its own. It returns only errors that end the session.
func (s *session) report(ctx context.Context, err error) error {
	if err == nil || errors.Is(err, errFailed) {
		return nil
	}
	response := responseFor(err, "ERROR")
	if _, broken := errors.AsType[breakdown](err); broken || response == nil {
		return err
	}
	if err := s.await(ctx); err != nil {
		return s.report(ctx, err)
	}
	send(s.client, response)
	s.failed = true
	s.failServer()
	return nil
}

// end stops what is still running upstream, records it, and tells the client why if it is still there.
func (s *session) end(cause error) error {
	s.watch.Cancel()
	s.watch.End()
	for i := s.head; i < len(s.queue); i++ {
		s.finish(&s.queue[i], wire.Outcome{ServerError: stateConnectionFailure})
	}
	if s.committing {
		s.finishCommit(wire.Outcome{ServerError: stateOutcomeUnknown, Unknown: true})
	}
	if s.server.Unsent() == 0 {
		s.server.Write(terminateMessage)
		_ = s.server.Flush() // only a courtesy to the server's log
	}
	_, broken := errors.AsType[breakdown](cause)
	switch {
	case !broken && errors.Is(cause, io.EOF), errors.Is(cause, wire.ErrClientGone):
		return nil
	case errors.Is(cause, wire.ErrDismissed):
		cause = &serverError{stateShuttingDown, cause.Error()}
	case !broken && errors.Is(cause, os.ErrDeadlineExceeded):
		cause = &serverError{stateIdleInTransaction, s.refuseUnjudged("", s.terms.Limits.TooIdle()).Error()}
	case broken && s.committing:
		cause = &serverError{stateOutcomeUnknown, wire.OutcomeUnknown}
	case broken && s.justCommitted:
		cause = &serverError{stateOutcomeUnknown, "sqlward lost the database just after a commit, which succeeded; do not repeat it, and connect again"}
	case broken && responseFor(cause, "") == nil:
		cause = errors.Join(cause, &serverError{stateConnectionFailure, wire.ServerLost})
	}
	return sendFatal(s.client, cause)
}
