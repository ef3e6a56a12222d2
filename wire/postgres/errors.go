package postgres

import (
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sqlward/sqlward/wire"
)

// The SQLSTATEs that a session acts on or raises.
const (
	stateQueryCanceled     = "57014"
	stateShuttingDown      = "57P01"
	stateAlreadyInBlock    = "25001"
	stateInFailedBlock     = "25P02"
	stateIdleInTransaction = "25P03"
	stateConnectionFailure = "08006"
	stateOutcomeUnknown    = "08007"
	stateProtocolViolation = "08P01"
	stateNoSuchStatement   = "26000"
	stateNoSuchPortal      = "34000"
	stateInternalError     = "XX000"
)

// A serverError is one that the server would have raised, had the message been passed on.
type serverError struct{ state, message string }

func (e *serverError) Error() string { return e.message }

func violation(message string) error { return &serverError{stateProtocolViolation, message} }

var (
	errMalformed = violation("invalid message format")
	errBadAnswer = errors.New("the database sent an answer that does not follow the protocol")
	errFault     = breakdown{&serverError{stateInternalError, wire.Faulted}}
)

func sqlState(refusal *wire.Refusal) string {
	switch refusal.Missing {
	case wire.ObjectTable:
		return "42P01"
	case wire.ObjectColumn:
		return "42703"
	case wire.ObjectFunction:
		return "42883"
	case wire.ObjectDatabase:
		return "3D000"
	case wire.ObjectPrepared:
		return stateNoSuchStatement
	}
	switch refusal.Code {
	case wire.Unparsable, wire.MultiStatement:
		return "42601"
	case wire.UnknownName:
		return "42704"
	case wire.TimeLimit:
		return stateQueryCanceled
	case wire.RowLimit, wire.ByteLimit, wire.ChangeLimit, wire.FullScan:
		return "54000"
	case wire.RateLimit:
		return "53300"
	default:
		return "42501"
	}
}

// responseFor gives the ErrorResponse for an error that a client should hear of, and nil for any other.
func responseFor(err error, severity string) *pgproto3.ErrorResponse {
	response := &pgproto3.ErrorResponse{Severity: severity, SeverityUnlocalized: severity}
	if refusal, ok := errors.AsType[*wire.Refusal](err); ok {
		response.Code, response.Message = sqlState(refusal), refusal.Error()
	} else if own, ok := errors.AsType[*serverError](err); ok {
		response.Code, response.Message = own.state, own.message
	} else {
		return nil
	}
	response.Message = strings.ReplaceAll(strings.ToValidUTF8(response.Message, "?"), "\x00", "?")
	return response
}

// sendFatal tells the client why its connection ends, if it can be told, and returns err.
func sendFatal(client *wire.Stream, err error) error {
	if response := responseFor(err, "FATAL"); response != nil {
		send(client, response)
		_ = client.Flush() // the connection ends either way
	}
	return err
}

// errFailed unwinds the handling of a message once the client has been sent an error.
var errFailed = errors.New("the statement failed")

// A breakdown ends the session.
type breakdown struct{ error }

func (b breakdown) Unwrap() error { return b.error }
