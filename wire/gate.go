// Package wire holds what the protocols share: the interfaces through which they ask
// what to do, buffered streams, and the counting of limits. It knows no rules.
package wire

import (
	"context"
	"crypto/tls"
	"time"
)

// A Gate admits one client to one database connection.
type Gate interface {
	// Certificate gives the one with which the client must set up TLS before it logs in, or nil if there is no TLS.
	Certificate() *tls.Certificate
	// Secret gives a user's password.
	Secret(user string) (secret string, known bool)
	// Pace returns when the client may learn whether it has proved its secret. After a refusal it must not learn that.
	Pace(user string, proved bool) *Refusal
	// Reject records a login that failed before it could be admitted.
	Reject(login Login, reason string)
	// Admit decides on a client that has proved its secret, and calls connect to open its upstream session.
	Admit(ctx context.Context, login Login, connect func(Terms) error) (Guard, error)
}

// A Login is what a client asked for when it connected.
type Login struct {
	User, Database, Application string
	Settings                    []Setting
}

// A Setting is a session variable with its value.
type Setting struct{ Name, Value string }

// Terms are what an admitted session runs under.
type Terms struct {
	Database string
	Settings []Setting
	// Limits are kept current by the guard, which changes them only during its own calls.
	Limits *Limits
	// MayWrite says that some statement of the session could be allowed to write.
	MayWrite bool
	// MayMigrate lets the session send several definitions as one text.
	MayMigrate bool
	// MarkMasks asks for the masked columns of each result to be pointed out to the client.
	MarkMasks bool
	// Welcome ends when the session is to close as soon as it is outside a transaction.
	Welcome context.Context
}

// A Guard rules on the statements of one session. It is used by one goroutine.
type Guard interface {
	// Judge allows a statement, or records and returns its *Refusal. One that needs a person comes back as a *Held.
	Judge(ctx context.Context, request Request) (Statement, error)
	// Refused records a refusal that the protocol made before any statement was judged.
	Refused(text string, refusal *Refusal)
	// SchemaChanged says that a transaction with DDL in it has ended.
	SchemaChanged(ctx context.Context)
	// OutsideTransaction says that the server has answered everything, and that no transaction is open. It follows SchemaChanged.
	OutsideTransaction()
	// Close ends the session.
	Close()
}

// A Request is a statement, with the session state that its meaning depends on.
type Request struct {
	SQL string
	// SearchPath is PostgreSQL's search_path or MySQL's current database.
	SearchPath string
	// Params gives the values that the statement will run with, valid until Judge returns.
	// It is nil while they are not yet known.
	Params func() []Param
	// ParamTypes are the numbers of the types that a PostgreSQL client declared for them. Zero declares none.
	ParamTypes []uint32
	// Prepared gives the text of one of the session's prepared statements.
	Prepared func(name string) (sql string, ok bool)
	// Uncommitted is set while the session's transaction has run DDL.
	Uncommitted *UncommittedSchema
	// Previous is the statement as it was last judged. It comes back if nothing has changed since.
	Previous Statement
}

// NoParams is the Params of a statement that came as text, and so will run with none.
func NoParams() []Param { return nil }

// A Param is a bound value.
type Param struct {
	Value  []byte
	Null   bool
	Binary bool
}

// A Statement has been allowed. Any of its checks can still return a *Refusal, which the caller reports to Finish.
type Statement interface {
	// Order says how to run it.
	Order() *Order
	// CheckPlan judges the plan of a statement whose order has NeedsPlan. Params are needed where a plan does not show them.
	CheckPlan(plan []byte, params []Param) error
	// Start must succeed just before the statement is sent to run.
	Start(ctx context.Context) error
	// Resume must succeed before each further page of its rows is asked for.
	Resume(ctx context.Context) error
	// Confirm must succeed after the server has begun to answer, before the client gets any of that. Filter includes it.
	Confirm() error
	// Filter checks the server's description of the rows, and says what to do to each of them.
	Filter(ctx context.Context, fields []Field) (Filter, error)
	// Finish records how a run, or one page of it, ended.
	Finish(outcome Outcome)
	// Join adds a write that has run to the earlier ones of its transaction, which are nil for the first.
	Join(earlier Writes) Writes
}

// Writes are those of one transaction.
type Writes interface {
	// MayCommit must succeed just before they are committed. After its *Refusal, they must be rolled back.
	MayCommit() error
}

// A Field is one column as the server describes it. PostgreSQL gives its origin by number and MySQL by name.
type Field struct {
	TableID               uint32
	Position              int
	Schema, Table, Column string
	Class                 Class
}

// A Class is as much of a column's type as a mask needs to know.
type Class uint8

// The classes of type.
const (
	ClassOther Class = iota
	ClassText
	ClassUUID
	ClassInt8
	ClassInt16
	ClassInt24
	ClassInt32
	ClassInt64
)

// A Filter changes rows on their way to the client. Its zero value lets them through as they are.
type Filter struct {
	// Masks has an entry for each column, nil for those sent as they are. It is empty if all are.
	// The list is valid until the session's next Filter, and its entries for good.
	Masks []Mask
	// Plan rebuilds a row of a plan, or drops it.
	Plan func(row []byte) (safe []byte, keep bool)
	// Keep is set for a listing, and reports whether to send the row whose first column has this value.
	Keep func(name string) bool
}

// A Mask appends the stand-in for a value to dst. Both are text, whatever the format on the wire.
type Mask func(dst, value []byte) (out []byte, null bool)

// An Outcome is how a statement ended.
type Outcome struct {
	// Text is what the client sent, which for a cursor's page is not the statement that was judged.
	Text string
	// Rows were sent or changed.
	Rows     int64
	Duration time.Duration
	// Refusal is set if sqlward stopped it, and ServerError, an SQLSTATE or number, if it failed.
	Refusal     *Refusal
	ServerError string
	// Unknown says that the server was lost while it might have been committing.
	Unknown bool
}
