package postgres

import (
	"errors"
	"strconv"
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

// A report is an ErrorResponse or a NoticeResponse from the server.
type report struct{ pgproto3.ErrorResponse }

// maxReportSize cuts short an error that quotes a huge value.
const maxReportSize = 64 << 10

// readReport takes the next message, of the given size, and decodes the fields that fit.
func readReport(server *wire.Stream, size int) (*report, error) {
	message, err := server.Next(min(size, maxReportSize))
	if err != nil {
		return nil, err
	}
	body := message[headerSize:]
	if size > maxReportSize {
		body = []byte(strings.ToValidUTF8(strings.TrimRight(string(body), "\x00"), "") + "\x00\x00")
	}
	var r report
	if err := r.Decode(body); err != nil {
		return nil, err
	}
	return &r, server.Discard(size - len(message))
}

func (r *report) fatal() bool {
	return r.SeverityUnlocalized == "FATAL" || r.SeverityUnlocalized == "PANIC"
}

// plainStates are the SQLSTATEs, or classes of them, whose built-in messages name objects and never quote a value.
var plainStates = map[string]bool{
	"08": true, "0A": true, "21": true, "23": true, "25": true, "26": true, "34": true, "3B": true, "40": true, "44": true,
	"53": true, "55": true, "57": true,
	"22001": true, "22012": true, "42501": true, "42803": true, "42804": true, "428C9": true, "42P03": true, "42P05": true,
	"42P07": true, "42P10": true,
}

// scrub keeps the code and the objects' names, and drops any text that could quote a stored value.
func (r *report) scrub() {
	fromFunction := r.Where != "" || r.InternalQuery != ""
	pointsAtClientText := r.Position > 0 && !fromFunction
	if pointsAtClientText || r.aboutParameter() {
		return
	}
	safe := pgproto3.ErrorResponse{Severity: r.Severity, SeverityUnlocalized: r.SeverityUnlocalized, Code: r.Code, Message: wire.Withheld}
	if !fromFunction && len(r.Code) == 5 && (plainStates[r.Code] || plainStates[r.Code[:2]]) {
		safe.Message, safe.Routine = r.Message, r.Routine
		safe.SchemaName, safe.TableName, safe.ColumnName, safe.ConstraintName = r.SchemaName, r.TableName, r.ColumnName, r.ConstraintName
	}
	r.ErrorResponse = safe
}

// aboutParameter reports whether the server failed to read a value that the client bound.
func (r *report) aboutParameter() bool {
	_, number, found := strings.Cut(r.Where, " parameter $")
	number, _, _ = strings.Cut(number, " ")
	_, err := strconv.Atoi(number)
	return found && err == nil && (strings.HasPrefix(r.Where, "unnamed portal ") || strings.HasPrefix(r.Where, "portal "))
}
