package postgres

import (
	"bytes"
	"context"

	"github.com/sqlward/sqlward/wire"
)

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
	if reply.runs() && reply.portal != nil && !reply.confirmed && !s.failed {
		reply.confirmed = kind != msgNotice // one can come before the server has its locks
		if err := reply.portal.source().statement.Confirm(); err != nil {
			s.stop(reply, err)
		}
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

// onParameterStatus ends a session in which the server would no longer read text as the guard does.
func (s *session) onParameterStatus(message []byte) error {
	fields := fieldsOf(message)
	name, value := string(fields.cstring()), string(fields.cstring())
	if name == "standard_conforming_strings" && value != "on" || name == "client_encoding" && value != "UTF8" && value != "SQL_ASCII" {
		return s.refuseUnjudged("", wire.Refuse(wire.NotShared, "%s became %s, which changes how SQL is read; connect again", name, value))
	}
	if name != defaultReadOnly {
		s.client.Write(message)
	}
	return nil
}
