package mcp

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

// applicationName is how the front's sessions are known to the server.
const applicationName = "sqlward-mcp"

// The failures of a session that a caller acts on.
var (
	errSessionLost = errors.New("the session was lost")
	errRoleBusy    = errors.New("all of the role's connections are in use")
	errSinkFull    = errors.New("no room for more rows")
)

// A client speaks one engine's wire protocol, as any driver would.
type client interface {
	// run sends one statement, and gives its rows to sink until sink wants no more.
	// It returns the number of rows that a write changed. The client is still usable only after nil or a *serverError.
	run(s statement, sink rowSink) (int64, error)
	// quit says goodbye.
	quit()
}

// A dialect is what differs between the engines.
type dialect struct {
	login func(ctx context.Context, wire roleapi.Wire, l login) (client, error)
	// placeholder writes the nth parameter, counting from 1.
	placeholder func(n int) string
	// plan asks for the plan of the call's statement.
	plan      func(ctx context.Context, c *call) (plan, error)
	nameQuote string
	// keepsCase says that an unquoted name may have capital letters.
	keepsCase bool
}

func dialectOf(engine roleapi.Engine) dialect {
	if engine == roleapi.MySQL {
		return dialect{login: loginMySQL, placeholder: func(int) string { return "?" }, plan: planMySQL, nameQuote: "`", keepsCase: true}
	}
	return dialect{login: loginPostgres, placeholder: func(n int) string { return "$" + strconv.Itoa(n) }, plan: planPostgres, nameQuote: `"`}
}

type login struct {
	role, secret string
	target
}

type statement struct {
	sql    string
	params []param
	// typeName names the PostgreSQL type of a parameter of kindList.
	typeName func(id uint32) string
}

// A valueKind says how a value is written in JSON and sent as a parameter.
type valueKind uint8

const (
	kindText valueKind = iota
	kindNumber
	kindBool
	// A cell of kindBytes is hex after a prefix of two characters: \x or 0x.
	kindBytes
	// A parameter of kindList is a JSON array.
	kindList
)

// A column describes one column of a result.
type column struct {
	name string
	// typeName is empty for a PostgreSQL type that is not built in, which has only a typeID.
	typeName string
	typeID   uint32
	kind     valueKind
	masked   bool
}

// A rowSink receives a result as the database's own text.
type rowSink interface {
	// start comes before the first row.
	start(columns []column)
	// row reports whether it took the row. A NULL cell is nil, and cells are valid only during the call.
	row(cells [][]byte) bool
}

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
	return code == "row_limit" || code == "byte_limit" || errors.Is(err, errSinkFull)
}

// A grid is a sink that keeps a whole result, up to maxGridBytes.
type grid struct {
	columns []column
	rows    [][][]byte
	size    int
}

const (
	maxGridBytes = 16 << 20
	cellOverhead = 24
)

func (g *grid) start(columns []column) { *g = grid{columns: columns} }

func (g *grid) row(cells [][]byte) bool {
	kept := make([][]byte, len(cells))
	for i, cell := range cells {
		if g.size += len(cell) + cellOverhead; g.size > maxGridBytes {
			return false
		}
		kept[i] = append(cell[:0:0], cell...)
	}
	g.rows = append(g.rows, kept)
	return true
}
