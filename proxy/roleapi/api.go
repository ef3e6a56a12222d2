// Package roleapi is all that the MCP front knows of the proxy: what one role may ask of it, and an HTTP client that asks.
// It imports nothing else of sqlward's, so nothing that imports it alone can reach a database by another way.
package roleapi

import (
	"context"
	"errors"
	"net"
	"time"
)

// An API is the proxy as one role sees it. What it returns is shared, and must not be changed.
type API interface {
	// Role connects to no database.
	Role(ctx context.Context) (*Role, error)
	// Databases lists those in which the role has a grant, the default first.
	Databases(ctx context.Context, connection string) ([]string, error)
	// Schema returns the same pointer for as long as the schema stays the same. An empty database means the default.
	Schema(ctx context.Context, connection, database string) (*Schema, error)
	// Sessions lists the server's sessions in the role's databases.
	Sessions(ctx context.Context, connection string) ([]Session, error)
	// Record writes a finished tool call to the audit log.
	Record(ctx context.Context, call Call) error
	// Dial opens a stream on which the connection's wire protocol is served, from the login on.
	Dial(ctx context.Context, connection string, access Access) (Wire, error)
	Proposals
}

// A Wire carries one wire session. Closing it stops the statement that it is running.
type Wire interface {
	net.Conn
	// Tag ties the audit records of the next statements to a tool call.
	Tag(tag Tag)
}

// An Access narrows a wire session. Neither value gives more than the role has.
type Access string

// The kinds of access.
const (
	// QueryOnly refuses everything but single reads that leave no state in the session.
	QueryOnly Access = "query"
	// ChangesOnly runs the changes that the role may make, and proposes those that need a person.
	ChangesOnly Access = "change"
)

// The failures that a caller acts on.
var (
	ErrUnauthorized = errors.New("no role has this secret")
	ErrUnreachable  = errors.New("the sqlward server cannot be reached")
)

// An Engine is a family of database servers.
type Engine string

// The engines. MariaDB counts as MySQL.
const (
	Postgres Engine = "postgres"
	MySQL    Engine = "mysql"
)

// A Role is what the holder of a secret may know of its own rights.
type Role struct {
	Name        string       `json:"name"`
	Limits      Limits       `json:"limits"`
	Connections []Connection `json:"connections"`
}

// Nanoseconds is a time.Duration that JSON holds as a number.
type Nanoseconds time.Duration

// Limits bound one statement, apart from Connections, which counts the role's open sessions.
type Limits struct {
	Rows        int64       `json:"rows"`
	Bytes       int64       `json:"bytes"`
	Time        Nanoseconds `json:"time"`
	ScanRows    int64       `json:"scan_rows"`
	ChangedRows int64       `json:"changed_rows"`
	Connections int         `json:"connections"`
}

// A Connection is a database server on which the role has a grant.
type Connection struct {
	Name   string `json:"name"`
	Engine Engine `json:"engine"`
	Mode   string `json:"mode"`
}

// A Session is one client of a database server. Its statement has no literals, comments or names of ungranted tables.
type Session struct {
	ID          int64   `json:"id"`
	User        string  `json:"user,omitempty"`
	Database    string  `json:"database,omitempty"`
	Application string  `json:"application,omitempty"`
	State       string  `json:"state,omitempty"`
	Wait        string  `json:"wait,omitempty"`
	Seconds     float64 `json:"seconds"`
	Statement   string  `json:"statement,omitempty"`
}

// A Tag names one tool call of one agent.
type Tag struct {
	Session string `json:"session"`
	Call    string `json:"call"`
	// Purpose is the agent's reason for a change, of at most MaxPurposeBytes.
	Purpose string `json:"purpose,omitempty"`
}

// MaxPurposeBytes is as much as a reviewer will read.
const MaxPurposeBytes = 2000

// A Call is a finished tool call. It holds no rows.
type Call struct {
	Tag
	Tool       string      `json:"tool"`
	Client     string      `json:"client"`
	Connection string      `json:"connection,omitempty"`
	Database   string      `json:"database,omitempty"`
	Duration   Nanoseconds `json:"duration"`
	// Arguments is the JSON text that the agent sent, cut short if it is long.
	Arguments string `json:"arguments,omitempty"`
	Failed    bool   `json:"failed,omitzero"`
	// Code and Reason are those of a refusal. A database's own error is not passed on, since it may quote a row.
	Code   Code   `json:"code,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Response is the start of the answer, up to its rows. It is kept for a day, and not in the audit log.
	Response string `json:"response,omitempty"`
}
