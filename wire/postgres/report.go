package postgres

import (
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sqlward/sqlward/wire"
)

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
	if r.Position = max(0, r.Position-int32(reply.shift)); r.Position > 0 {
		r.Position += int32(s.textBefore)
	}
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
