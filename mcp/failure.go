package mcp

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

// The failures of a session that a caller acts on.
var (
	errSessionLost = errors.New("the session was lost")
	errCancelled   = errors.New("the call was cancelled")
	errRoleBusy    = errors.New("all of the role's connections are in use")
	errSinkFull    = errors.New("no room for more rows")
)

// hangUps are the drivers' words for a connection that has ended, which tell an agent nothing more.
var hangUps = []error{io.EOF, io.ErrUnexpectedEOF, io.ErrClosedPipe, pgconn.ErrConnClosed, mysql.ErrBadConn}

func sessionLost(cause error) error {
	_, network := errors.AsType[net.Error](cause)
	if network || slices.ContainsFunc(hangUps, func(hangUp error) bool { return errors.Is(cause, hangUp) }) {
		return errSessionLost
	}
	return fmt.Errorf("%w: %w", errSessionLost, cause)
}

// An unsentError came before the statement was sent.
type unsentError struct{ error }

func (e *unsentError) Unwrap() error { return e.error }

// A serverError is a refusal or a database's error. The session lives on after it.
type serverError struct{ text, code string }

func (e *serverError) Error() string { return e.text }

// newServerError leaves a refusal as it is, and adds the code and any further lines to a database's error.
func newServerError(message, code string, notes ...string) *serverError {
	if !strings.HasPrefix(message, "sqlward: ") {
		message += " (" + code + ")"
	}
	for _, note := range notes {
		if note != "" {
			message += "\n" + note
		}
	}
	return &serverError{text: message, code: code}
}

// leftRowsOut reports whether a read ended only because not all of its rows fit.
func leftRowsOut(err error) bool {
	code, _ := roleapi.RefusalOf(err)
	return code == roleapi.RowLimit || code == roleapi.ByteLimit || errors.Is(err, errSinkFull)
}
