// Package engine says what the proxy needs from each family of database servers.
package engine

import (
	"context"
	"net"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/proposal"
	"github.com/sqlward/sqlward/wire"
)

// An Engine is everything about one connection that depends on the kind of server behind it.
type Engine interface {
	Dialect() policy.Dialect
	// Serve speaks the engine's protocol to one client.
	Serve(ctx context.Context, client net.Conn, gate wire.Gate) error
	// DefaultDatabase is the one that the upstream's address names.
	DefaultDatabase() string
	// SharesCatalog reports whether one catalog covers all the server's databases.
	SharesCatalog() bool
	// Inspect opens a read-only session of the proxy's own.
	Inspect(ctx context.Context, database string) (Inspector, error)
	// ReadScans finds the rows that the plan of a request would read from each table.
	ReadScans(plan []byte, request policy.Request, catalog *policy.Catalog) ([]policy.Scan, error)
	// RebuildPlan keeps the safe fields of one row of a client's EXPLAIN.
	RebuildPlan(format policy.PlanFormat, row []byte) (safe []byte, keep bool)

	// Address names the upstream's account, server and default database. It has no password.
	Address() string
	// StandIn gives what the server prepares in place of a statement that waits for approval, or nothing for the statement itself.
	StandIn(sql string, analysed bool) wire.StandIn
	// ReadParams makes bound values readable.
	ReadParams(params []proposal.Param)
	// ReplayedSettings are those of a change that its session must have from the login on.
	ReplayedSettings(change Change) []wire.Setting
	// OpenWriter logs in to a script's session, in the state in which its change was proposed.
	OpenWriter(ctx context.Context, script *Script) (Writer, error)
}

// An Inspector reads what the server knows about itself. It is used by one goroutine at a time.
type Inspector interface {
	Examiner
	// Fingerprint is cheap, and changes whenever the catalog would.
	Fingerprint(ctx context.Context) (string, error)
	LoadCatalog(ctx context.Context) (*policy.Catalog, error)
	// Databases lists those that the upstream account can use.
	Databases(ctx context.Context) ([]string, error)
	Activity(ctx context.Context) ([]Activity, error)
	// Sample gives some rows of some columns, as text. NULL is empty.
	Sample(ctx context.Context, relation *policy.Relation, columns []string, rows int) ([][]string, error)
	Close()
}

// An Activity is one of the server's sessions. Its statement is as the server shows it, literals and all.
type Activity struct {
	ID                          int64
	User, Database, Application string
	State, Wait, Statement      string
	Running                     time.Duration
}

// ConnectTimeout bounds a connection to an upstream whose address sets no bound of its own.
const ConnectTimeout = 5 * time.Second

// InspectorTimeLimit bounds each statement of an Inspector.
const InspectorTimeLimit = time.Minute

// PoolerAdvice follows the news that a session lost its settings.
const PoolerAdvice = "if the upstream is a connection pooler, point sqlward at the database's direct port"

// A Failure is an error with a reason that a client may be told: it names no address or account.
type Failure struct { //nolint:errname // it reads well as engine.Failure
	Reason string
	Cause  error
}

func (f Failure) Error() string {
	if f.Cause == nil {
		return f.Reason
	}
	return f.Reason + ": " + f.Cause.Error()
}

func (f Failure) Unwrap() error { return f.Cause }
