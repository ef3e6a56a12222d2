package postgres

import (
	"context"
	"crypto/tls"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sqlward/sqlward/proxy/engine"
)

const (
	databasesSQL = `
SELECT datname FROM pg_catalog.pg_database
WHERE datallowconn AND NOT datistemplate AND pg_catalog.has_database_privilege(oid, 'CONNECT') ORDER BY 1`

	sessionsSQL = `
SELECT pid, usename, datname, application_name, state, wait_event_type || ': ' || wait_event, query,
       coalesce((extract(epoch FROM pg_catalog.clock_timestamp() - CASE state WHEN 'active' THEN query_start ELSE xact_start END) * 1000)::int8, 0)
FROM pg_catalog.pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_catalog.pg_backend_pid() ORDER BY pid`
)

type inspector struct {
	engine.Lookups
	conn *pgconn.PgConn
	tls  *tls.Config
	// version is the last that was read.
	version version
}

// Inspect opens a read-only session of the proxy's own.
func (e *Engine) Inspect(ctx context.Context, database string) (engine.Inspector, error) {
	conn, err := e.connect(ctx, database, map[string]string{
		"application_name": "sqlward catalog", "statement_timeout": milliseconds(engine.InspectorTimeLimit), "jit": "off",
	})
	if err != nil {
		return nil, err
	}
	i := &inspector{conn: conn, tls: e.upstream.TLSConfig, Lookups: engine.Lookups{
		Query:        func(ctx context.Context, sql string) ([][]string, error) { return queryText(ctx, conn, sql) },
		Quote:        func(name string) string { return quoted(name) },
		DatabasesSQL: databasesSQL, SessionsSQL: sessionsSQL, ExcerptFormat: "pg_catalog.left(%s::pg_catalog.text, %d)",
	}}
	if _, err := verify(ctx, conn, engine.InspectorTimeLimit); err != nil {
		i.Close()
		return nil, err
	}
	return i, nil
}

func (i *inspector) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = i.conn.Close(ctx) // it held nothing
}
