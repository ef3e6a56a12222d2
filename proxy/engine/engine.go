// Package engine says what the proxy needs from each family of database servers.
package engine

import (
	"context"
	"net"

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
	// LoadUncommitted reads the catalog as a client's own transaction sees it. A Failure says why that can't be done.
	LoadUncommitted(ctx context.Context, session *wire.UncommittedSchema, committed *policy.Catalog) (*policy.Catalog, error)
	// ReadScans finds the rows that the plan of a request would read from each table.
	// It may give none if all of them together can't pass the limit.
	ReadScans(plan []byte, request policy.Request, catalog *policy.Catalog, limit int64) ([]policy.Scan, error)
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
