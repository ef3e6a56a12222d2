// Package postgres connects the proxy to PostgreSQL: its sessions, its catalog and its plans.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sqlward/sqlward/policy"
	dialect "github.com/sqlward/sqlward/policy/postgres"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/engine"
	"github.com/sqlward/sqlward/wire"
	protocol "github.com/sqlward/sqlward/wire/postgres"
)

// An Engine serves one PostgreSQL connection.
type Engine struct {
	connection *config.Connection
	upstream   *pgconn.Config
	server     protocol.Server
	// unavailable holds the names of the optional settings that the server has turned down.
	unavailable sync.Map
}

// New prepares the engine of a connection. It connects to nothing.
func New(connection *config.Connection) (*Engine, error) {
	upstream, err := pgconn.ParseConfig(string(connection.Upstream))
	if err != nil {
		return nil, errors.New("the upstream is not a valid PostgreSQL connection string") // pgconn's error quotes it
	}
	upstream.ConnectTimeout = cmp.Or(upstream.ConnectTimeout, engine.ConnectTimeout)
	upstream.Database = cmp.Or(upstream.Database, upstream.User)
	e := &Engine{connection: connection, upstream: upstream}
	e.server.Connect, e.server.Explain, e.server.SplitMigration = e.openSession, explainPrefix, dialect.SplitMigration
	return e, nil
}

// Dialect is PostgreSQL's SQL.
func (*Engine) Dialect() policy.Dialect { return dialect.Dialect{} }

// Serve speaks PostgreSQL's protocol to one client.
func (e *Engine) Serve(ctx context.Context, client net.Conn, gate wire.Gate) error {
	return e.server.Serve(ctx, client, gate)
}

// DefaultDatabase is the one that the upstream's address names.
func (e *Engine) DefaultDatabase() string { return e.upstream.Database }

// SharesCatalog is false, since a session sees one database only.
func (*Engine) SharesCatalog() bool { return false }

// Address is the account and server behind the connection.
func (e *Engine) Address() string {
	return fmt.Sprintf("postgres://%s@%s:%d/%s", e.upstream.User, e.upstream.Host, e.upstream.Port, e.upstream.Database)
}

func quoted(parts ...string) string { return pgx.Identifier(parts).Sanitize() }
