package mysql

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/wire"
)

// maxScratch is the largest buffer that an idle session holds on to.
const maxScratch = 8 << 10

type session struct {
	owner          *Server
	hello          hello
	upstream       *Upstream
	client, server *wire.Stream
	watch          *wire.Watch
	guard          wire.Guard
	terms          wire.Terms

	// sequence numbers the next packet to the client.
	sequence uint8
	// ahead counts the statements of ours whose answers come before the next command's.
	ahead    int
	database string
	// input is the code of what the client sends, and output of what it is sent.
	input, output textCode

	transaction
	diagnostics
	statements
	rows    description
	scratch []byte
}

func (s *session) connect(ctx context.Context, terms wire.Terms) (err error) {
	if s.upstream, err = s.owner.Connect(ctx, terms, s.hello.options); err != nil {
		return err
	}
	s.terms, s.database, s.server = terms, terms.Database, wire.NewStream(s.upstream.Conn)
	s.watch = wire.NewWatch(s.client, s.server, s.upstream.Cancel)
	s.client.WriteTimeout, s.server.WriteTimeout = terms.Limits.Time, terms.Limits.Time
	return s.setUp()
}

// setUp brings a new or reset upstream session to the state that this one starts in.
func (s *session) setUp() error {
	s.transaction, s.diagnostics, s.statements = transaction{}, diagnostics{}, statements{}
	if err := s.upstream.SetUp(s.ownRows); err != nil {
		return err
	}
	s.isSetUp, s.access = true, readOnly
	rest := s.useClientCharset()
	if s.database != "" {
		rest = append(rest, useStatement(s.database)) // init_connect may have chosen another
	}
	if len(rest) == 0 {
		return nil
	}
	_, err := s.ownRows(rest...)
	return err
}

func useStatement(database string) string { return "USE " + QuoteName(database) }

// QuoteName makes an identifier of any text.
func QuoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func (s *session) close() {
	if s.upstream != nil {
		_ = s.upstream.Conn.Close() // the server rolls back what is left
	}
	if s.guard != nil {
		s.guard.Close()
	}
}

// serve ends the session properly even while a panic passes through it.
func (s *session) serve(ctx context.Context) (err error) {
	err = errFault
	defer func() { err = s.end(err) }()
	return s.converse(ctx)
}

func (s *session) converse(ctx context.Context) error {
	for {
		command, err := s.nextCommand()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			err = s.refuseUnjudged("", s.terms.Limits.TooIdle())
			return breakdown{&serverError{errIdleTooLong, generalState, err.Error()}}
		}
		if err != nil || command.payload[0] == mysql.COM_QUIT {
			return err
		}
		if err := s.report(s.dispatch(ctx, command)); err != nil {
			return err
		}
	}
}

// nextCommand sends the client what it is owed, and waits for it.
func (s *session) nextCommand() (packet, error) {
	if !s.inTransaction() {
		s.guard.OutsideTransaction()
	}
	if s.client.Flush() != nil {
		return packet{}, wire.ErrClientGone
	}
	s.client.Trim()
	s.server.Trim()
	s.rows.trim()
	if cap(s.scratch) > maxScratch {
		s.scratch = nil
	}
	s.sequence = 1 // a parting error is read as the answer to the next command
	if s.inTransaction() {
		s.client.ReadBy(time.Now().Add(s.terms.Limits.IdleTransaction))
	} else if err := s.client.Rest(); err != nil {
		return packet{}, err
	}

	if header, err := s.client.Peek(headerSize); err != nil || payloadSize(header) == 0 {
		return packet{}, cmp.Or[error](err, errMalformed)
	}
	start, err := s.client.Peek(headerSize + 1)
	if err != nil {
		return packet{}, err
	}
	command, err := readPacket(s.client, s.sizeLimit(start[headerSize])+1)
	s.sequence = max(command.reply, 1)
	return command, err
}

func (s *session) sizeLimit(command byte) int {
	switch command {
	case mysql.COM_STMT_EXECUTE:
		return wire.MaxParamBytes
	case mysql.COM_STMT_SEND_LONG_DATA:
		return wire.MaxParamBytes - s.longBytes
	}
	return wire.MaxStatementBytes
}

func (s *session) dispatch(ctx context.Context, command packet) error {
	kind, body := command.payload[0], command.payload[1:]
	if kind == mysql.COM_STMT_PREPARE {
		s.latest = nil
	}
	switch {
	case kind == mysql.COM_STMT_EXECUTE:
		return s.execute(ctx, command)
	case kind == mysql.COM_STMT_SEND_LONG_DATA:
		s.addLongData(command)
		return nil
	case kind == mysql.COM_STMT_CLOSE: // it has no answer, whatever its size
		return s.closeStatement(body)
	case command.cutShort():
		return s.refuseUnjudged("", wire.TooLong("a statement", command.size-1, wire.MaxStatementBytes))
	}
	switch kind {
	case mysql.COM_QUERY:
		return s.withText(ctx, body, s.query)
	case mysql.COM_INIT_DB:
		return s.query(ctx, useStatement(string(s.input.decode(body))))
	case mysql.COM_STMT_PREPARE:
		return s.withText(ctx, body, s.prepare)
	case mysql.COM_STMT_RESET:
		return s.resetStatement(body)
	case mysql.COM_STMT_FETCH:
		return s.fetch(body)
	case mysql.COM_FIELD_LIST:
		return s.listFields(ctx, body)
	case mysql.COM_PING:
		return s.acknowledge(s.ping())
	case mysql.COM_STATISTICS:
		return s.relayStatistics()
	case mysql.COM_SET_OPTION:
		return s.setOption(body)
	case mysql.COM_RESET_CONNECTION:
		return s.acknowledge(s.reset())
	case mysql.COM_CHANGE_USER:
		return s.refuseUnjudged("", wire.Refuse(wire.StatementDenied, "a session can't change its user; open another connection"))
	}
	return s.refuseUnjudged("", wire.Refuse(wire.StatementDenied, "the protocol's command %#02x is not supported; send SQL instead", kind))
}

func (s *session) refuseUnjudged(text string, refusal *wire.Refusal) error {
	s.guard.Refused(text, refusal)
	return refusal
}

// reply queues a packet for the client.
func (s *session) reply(payload []byte) { s.sequence = writePacket(s.client, s.sequence, payload) }

func (s *session) replyEnding(end ending) {
	s.scratch = end.encode(s.scratch[:0], s.status)
	s.reply(s.scratch)
}

// acknowledge sends OK, unless there is an error.
func (s *session) acknowledge(err error) error {
	if err == nil {
		s.replyEnding(ending{})
	}
	return err
}

// report sends the client a refusal or a server's error. It returns only errors that end the session.
func (s *session) report(err error) error {
	if err == nil || endsSession(err) {
		return err
	}
	failure := s.errorFor(err)
	if refusal, refused := errors.AsType[*wire.Refusal](err); refused {
		// It may have been a COMMIT or ROLLBACK, after which a client takes its writes to be gone, and its next BEGIN would commit them.
		if refusal.Code == wire.NotShared && s.written != nil {
			return breakdown{&serverError{errConnectionKilled, lostState, failure.message + "; the transaction was rolled back, and the session closed"}}
		}
		s.keepError(failure)
	}
	s.reply(failure.encode())
	return nil
}

// end stops what is still running upstream, and tells the client why if it is still there.
func (s *session) end(cause error) error {
	s.watch.Cancel()
	s.watch.End()
	writePacket(s.server, 0, []byte{mysql.COM_QUIT})
	_ = s.server.Flush() // only a courtesy to the server's log
	if _, broken := errors.AsType[breakdown](cause); !broken && errors.Is(cause, io.EOF) || errors.Is(cause, wire.ErrClientGone) || cause == nil {
		return nil
	}
	failure, explained := errors.AsType[*serverError](cause)
	switch {
	case errors.Is(cause, wire.ErrDismissed):
		failure = newError(mysql.ER_SERVER_SHUTDOWN, cause.Error())
	case s.committing:
		failure = errOutcomeUnknown
	case !explained:
		failure = errServerLost
	}
	s.reply(failure.encode())
	_ = s.client.Flush() // the connection ends either way
	return cause
}
