// Package mysql connects the proxy to MySQL and MariaDB: their sessions, their catalog and their plans.
package mysql

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"

	"github.com/sqlward/sqlward/policy"
	dialect "github.com/sqlward/sqlward/policy/mysql"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/wire"
	protocol "github.com/sqlward/sqlward/wire/mysql"
)

// unknownVersion greets a client who is about to hear that the server can't be reached.
const unknownVersion = "8.4.0-sqlward"

// An Engine serves one MySQL or MariaDB connection.
type Engine struct {
	connection *config.Connection
	server     protocol.Server
	// version is the server's, as of the last connection to it.
	version atomic.Pointer[string]
	// offersNoTLS spares the server a broken-off login each time, which it would count against this host.
	offersNoTLS atomic.Bool
}

// New prepares the engine of a connection. It connects to nothing.
func New(connection *config.Connection) *Engine {
	e := &Engine{connection: connection}
	e.server.Version, e.server.Connect, e.server.Explain = e.serverVersion, e.openSession, explainPrefix
	return e
}

func (e *Engine) serverVersion(ctx context.Context) string {
	if e.version.Load() == nil {
		conn, err := e.connect(ctx, "", protocol.Options{})
		if err != nil {
			return unknownVersion
		}
		hangUp(conn)
	}
	return *e.version.Load()
}

// Dialect is MySQL's SQL.
func (*Engine) Dialect() policy.Dialect { return dialect.Dialect{} }

// Serve speaks MySQL's protocol to one client.
func (e *Engine) Serve(ctx context.Context, client net.Conn, gate wire.Gate) error {
	return e.server.Serve(ctx, client, gate)
}

// DefaultDatabase is the one that the upstream's address names, if any.
func (e *Engine) DefaultDatabase() string { return e.connection.MySQL.Database }

// SharesCatalog is true, since a session can name any database.
func (*Engine) SharesCatalog() bool { return true }

// LoadUncommitted has nothing to read, since the servers commit DDL as it runs.
func (*Engine) LoadUncommitted(_ context.Context, _ *wire.UncommittedSchema, committed *policy.Catalog) (*policy.Catalog, error) {
	return committed, nil
}

// Address is the account and server behind the connection.
func (e *Engine) Address() string {
	upstream := e.connection.MySQL
	return fmt.Sprintf("mysql://%s@%s/%s", upstream.User, upstream.Address, upstream.Database)
}
