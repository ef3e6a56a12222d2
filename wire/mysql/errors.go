package mysql

import (
	"cmp"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/wire"
)

// The error numbers that go-mysql has no name for.
const (
	errConnectionKilled   = 1927
	errMariaDBTimeout     = 1969
	errMySQLTimeout       = 3024
	errOrderNotInDistinct = 3065
	errMySQLCheckFailed   = 3819
	errMariaDBCheckFailed = 4025
	errIdleTooLong        = 4031
)

// maxMessage is the protocol's bound on the bytes of an error's text.
const maxMessage = 511

const (
	generalState     = mysql.DEFAULT_MYSQL_STATE
	interruptedState = "70100"
	lostState        = "08S01"
)

var (
	errBadAnswer      = errors.New("the database sent an answer that does not follow the protocol")
	errMalformed      = newError(mysql.ER_MALFORMED_PACKET, "Malformed communication packet")
	errFault          = breakdown{&serverError{errConnectionKilled, lostState, wire.Faulted}}
	errServerLost     = &serverError{errConnectionKilled, lostState, wire.ServerLost}
	errOutcomeUnknown = &serverError{errConnectionKilled, lostState, wire.OutcomeUnknown}
)

// A breakdown ends the session.
type breakdown struct{ error }

func (b breakdown) Unwrap() error { return b.error }

// endsSession is true of every error but a refusal and a server's error that it will go on after.
func endsSession(err error) bool {
	if err == nil {
		return false
	}
	if _, broken := errors.AsType[breakdown](err); broken {
		return true
	}
	_, refused := errors.AsType[*wire.Refusal](err)
	_, failed := errors.AsType[*serverError](err)
	return !refused && !failed
}

// mustWork is for a step without which the session is not safe to use.
func mustWork(err error) error {
	if err == nil {
		return nil
	}
	return breakdown{err}
}

// firstBreakdown gives a statement's own error, unless the clean-up after it ended the session.
func firstBreakdown(own, cleanUp error) error {
	if endsSession(cleanUp) {
		return cleanUp
	}
	return own
}

// A serverError is the server's, or one that it would have raised had the command been passed on.
type serverError struct {
	number         uint16
	state, message string
}

func newError(number uint16, message string) *serverError {
	return &serverError{number, cmp.Or(mysql.MySQLState[number], generalState), message}
}

func (e *serverError) Error() string { return e.message }

// decodeError gives a breakdown for an error after which the server hangs up.
func decodeError(payload []byte) error {
	fields := reader{rest: payload[1:]}
	failure := &serverError{number: uint16(fields.uint(2)), state: generalState}
	if len(fields.rest) > len(generalState) && fields.rest[0] == '#' {
		failure.state = string(fields.take(1 + len(generalState))[1:])
	}
	failure.message = string(fields.rest)
	if HangsUpAfter(failure.number) {
		return breakdown{failure}
	}
	return failure
}

// HangsUpAfter reports whether a server ends the session once it has sent the error of this number.
func HangsUpAfter(number uint16) bool {
	return number == mysql.ER_SERVER_SHUTDOWN || number == mysql.ER_NET_PACKET_TOO_LARGE || number == errConnectionKilled || number == errIdleTooLong
}

func (e *serverError) encode() []byte {
	return append(appendUint([]byte{mysql.ERR_HEADER}, uint64(e.number), 2), "#"+e.state+fitMessage(e.message)...)
}

// fitMessage leaves out the middle of a long message, since its end says what to do, or what became of a write.
func fitMessage(message string) string {
	const gap = " ... "
	if len(message) <= maxMessage {
		return message
	}
	head := (maxMessage - len(gap)) / 2
	tail := len(message) - head
	for range utf8.UTFMax - 1 {
		if !utf8.RuneStart(message[head]) {
			head--
		}
		if !utf8.RuneStart(message[tail]) {
			tail++
		}
	}
	return message[:head] + gap + message[tail:]
}

func (e *serverError) interrupted() bool {
	switch e.number {
	case mysql.ER_QUERY_INTERRUPTED, mysql.ER_FILSORT_ABORT, errMySQLTimeout, errMariaDBTimeout:
		return true
	}
	return false
}

// errorFor gives the packet for a refusal or a server's error.
func (s *session) errorFor(err error) *serverError {
	refusal, refused := errors.AsType[*wire.Refusal](err)
	if !refused {
		failure, _ := errors.AsType[*serverError](err)
		return failure
	}
	message := s.output.encode([]byte(strings.ToValidUTF8(refusal.Error(), "?")))
	failure := newError(numberOf(refusal, IsMariaDB(s.upstream.Version)), strings.ReplaceAll(string(message), "\x00", "?"))
	if failure.number == errMariaDBTimeout {
		failure.state = interruptedState
	}
	return failure
}

// numberOf gives the number that a driver expects of the nearest error of the server's.
func numberOf(refusal *wire.Refusal, mariaDB bool) uint16 {
	switch refusal.Missing {
	case wire.ObjectTable:
		return mysql.ER_NO_SUCH_TABLE
	case wire.ObjectColumn:
		return mysql.ER_BAD_FIELD_ERROR
	case wire.ObjectFunction:
		return mysql.ER_SP_DOES_NOT_EXIST
	case wire.ObjectDatabase:
		return mysql.ER_BAD_DB_ERROR
	}
	switch refusal.Code {
	case wire.Unparsable, wire.MultiStatement:
		return mysql.ER_PARSE_ERROR
	case wire.TableDenied, wire.WriteDenied:
		return mysql.ER_TABLEACCESS_DENIED_ERROR
	case wire.SensitiveUse:
		return mysql.ER_COLUMNACCESS_DENIED_ERROR
	case wire.FunctionDenied:
		return mysql.ER_PROCACCESS_DENIED_ERROR
	case wire.RowLimit, wire.ByteLimit, wire.FullScan:
		return mysql.ER_TOO_BIG_SELECT
	case wire.ChangeLimit, wire.RateLimit:
		return mysql.ER_USER_LIMIT_REACHED
	case wire.TimeLimit:
		if mariaDB {
			return errMariaDBTimeout
		}
		return errMySQLTimeout
	default:
		return mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR
	}
}
