package postgres

import (
	"bytes"
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sqlward/sqlward/wire"
)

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
	// recorded says that the guard has had the outcome.
	recorded bool
}

// runs reports whether the message runs a statement of the client's.
func (e *expected) runs() bool { return !e.own && (e.sent == msgQuery || e.sent == msgExecute) }

// A page is what has been seen of the statement at the head of the queue.
type page struct {
	// waitStart is when the queue was sent, and start when the statement before this one ended.
	waitStart, start time.Time
	rows             int64
	copyStarted      bool
}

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

// answers has the replies that fit each message, apart from rows and from those that can come at any time.
// Any other means that we have lost our place, and could take one statement's rows for another's.
var answers = [...][]byte{
	msgParse:    {msgParseComplete},
	msgBind:     {msgBindComplete},
	msgClose:    {msgCloseComplete},
	msgDescribe: {msgParameterDescription, msgRowDescription, msgNoData},
	msgExecute:  {msgCommandComplete, msgPortalSuspended, msgEmptyQuery, msgCopyOutResponse, msgCopyDone},
	msgQuery:    {msgRowDescription, msgCommandComplete, msgReadyForQuery, msgEmptyQuery, msgCopyOutResponse, msgCopyDone},
	msgSync:     {msgReadyForQuery},
}

func (s *session) readReply(ctx context.Context, reply *expected) error {
	kind, size, err := peekHeader(s.server)
	if err != nil {
		return err
	}
	switch kind {
	case msgDataRow, msgCopyData:
		return s.onRow(reply, size)
	case msgError:
		return s.onError(reply, size)
	case msgNotice:
		return s.onNotice(reply, size)
	case msgNotification:
		return s.server.Discard(size)
	}
	message, err := s.server.Next(size)
	if err != nil {
		return err
	}
	if kind != msgParameterStatus && bytes.IndexByte(answers[reply.sent], kind) < 0 {
		return errBadAnswer
	}
	switch kind {
	case msgParseComplete, msgBindComplete, msgCloseComplete, msgNoData:
		if s.failed && kind == msgParseComplete && !reply.own {
			s.setStatement(reply.name, nil) // the client takes it to have been skipped
		}
		s.relay(reply, message)
		s.head++
	case msgParameterDescription, msgCopyOutResponse, msgCopyDone:
		if reply.value != nil {
			*reply.value = bytes.Clone(message)
		}
		s.relay(reply, message)
	case msgRowDescription:
		if fields := fieldsOf(message); fields.uint16()*minFieldSize > len(fields.rest) {
			return errBadAnswer
		}
		s.onDescription(ctx, reply, message)
	case msgCommandComplete, msgEmptyQuery, msgPortalSuspended:
		s.onCompletion(reply, message)
	case msgParameterStatus:
		return s.onParameterStatus(message)
	case msgReadyForQuery:
		if reply.completion != nil && reply.completion.message == nil && !s.failed {
			return errBadAnswer
		}
		fields := fieldsOf(message)
		s.status, s.serverFailed = fields.uint8(), false
		s.finish(reply, wire.Outcome{})
		s.head++
	}
	return nil
}

func (s *session) relay(reply *expected, message []byte) {
	if !reply.own && !s.failed {
		s.client.Write(message)
	}
}

func (s *session) onCompletion(reply *expected, message []byte) {
	if len(reply.steps) > 0 {
		s.follow(reply.steps[0], reply.portal)
		reply.steps = reply.steps[1:]
	}
	if reply.completion != nil && !s.failed {
		*reply.completion = completion{message: bytes.Clone(message), outcome: s.measure(reply.portal, wire.Outcome{})}
		reply.recorded = true
	} else {
		s.relay(reply, message)
	}
	if reply.sent == msgExecute {
		s.finish(reply, wire.Outcome{})
		s.head++
	}
}

// finish records how a statement that was sent to run has ended.
func (s *session) finish(reply *expected, outcome wire.Outcome) {
	if reply.runs() {
		s.record(reply, outcome)
	}
}

// record gives the guard the outcome of the client's statement behind a reply, once.
func (s *session) record(reply *expected, outcome wire.Outcome) {
	switch {
	case reply.recorded:
	case reply.portal != nil:
		reply.portal.source().statement.Finish(s.measure(reply.portal, outcome))
	case reply.statement != nil:
		outcome.Text = reply.statement.text
		reply.statement.judged.Finish(outcome)
	}
	reply.recorded = true
}

// measure closes the page: it fills in an outcome's figures, and charges its time to the portal.
func (s *session) measure(p *portal, outcome wire.Outcome) wire.Outcome {
	outcome.Text, outcome.Rows, outcome.Duration = p.text, s.page.rows, time.Since(s.page.start)
	p.source().meter.Time += outcome.Duration
	s.page = page{waitStart: s.page.waitStart, start: s.page.start.Add(outcome.Duration)}
	return outcome
}

// stop ends a statement for the client at once, and upstream as soon as it can be.
func (s *session) stop(reply *expected, err error) {
	send(s.client, responseFor(err, "ERROR"))
	s.failed = true
	s.record(reply, outcomeOf(reply.portal, err))
	for i := s.head + 1; i < len(s.queue); i++ {
		s.queue[i].recorded = true // for the client they never ran
	}
	s.watch.Stop()
}

func (s *session) onError(reply *expected, size int) error {
	failure, err := readReport(s.server, size)
	if err != nil {
		return err
	}
	s.clean(reply, failure)
	if failure.fatal() {
		return &serverError{failure.Code, failure.Message}
	}
	if !s.failed {
		response, outcome := &failure.ErrorResponse, wire.Outcome{ServerError: failure.Code}
		// The server's clock starts a moment apart from ours.
		if limits := s.terms.Limits; failure.Code == stateQueryCanceled &&
			(s.watch.Expired() || time.Since(s.page.waitStart) >= limits.Time-limits.Time/50) {
			outcome = wire.Outcome{Refusal: limits.TooSlow()}
			response = responseFor(outcome.Refusal, "ERROR")
		}
		send(s.client, response)
		s.record(reply, outcome)
		if s.committing {
			s.finishCommit(outcome)
		}
	}
	s.failed, s.serverFailed = true, true
	if reply.sent != msgQuery && reply.sent != msgSync {
		s.skipToSync()
	}
	return nil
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

func (s *session) onNotice(reply *expected, size int) error {
	notice, err := readReport(s.server, size)
	if err != nil {
		return err
	}
	adoptsOurBlock := notice.Code == stateAlreadyInBlock && s.ownBlock
	repeatsLater := reply.own && reply.portal != nil
	if !s.failed && !adoptsOurBlock && !repeatsLater {
		s.clean(reply, notice)
		send(s.client, (*pgproto3.NoticeResponse)(&notice.ErrorResponse))
	}
	return nil
}

// clean makes an error or notice fit for the client.
func (s *session) clean(reply *expected, r *report) {
	secretive := s.secretsAtCommit
	if reply.portal != nil {
		if order := reply.portal.source().statement.Order(); order.Read || order.Write {
			secretive = order.Secretive
		}
	}
	if secretive && reply.sent != msgParse { // parsing reads no rows
		r.scrub()
	}
	r.Position = max(0, r.Position-int32(reply.shift))
}

// onParameterStatus ends a session in which the server would no longer read text as the guard does.
func (s *session) onParameterStatus(message []byte) error {
	fields := fieldsOf(message)
	name, value := string(fields.cstring()), string(fields.cstring())
	if name == "standard_conforming_strings" && value != "on" || name == "client_encoding" && value != "UTF8" && value != "SQL_ASCII" {
		return s.refuseUnjudged("", wire.Refuse(wire.NotShared, "%s became %s, which changes how SQL is read; connect again", name, value))
	}
	s.client.Write(message)
	return nil
}
