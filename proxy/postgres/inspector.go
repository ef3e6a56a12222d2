package postgres

import (
	"context"
	"crypto/tls"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
)

type inspector struct {
	conn *pgconn.PgConn
	tls  *tls.Config
}

// Inspect opens a read-only session of the proxy's own.
func (e *Engine) Inspect(ctx context.Context, database string) (engine.Inspector, error) {
	conn, err := e.connect(ctx, database, map[string]string{
		"application_name": "sqlward catalog", "statement_timeout": milliseconds(engine.InspectorTimeLimit), "jit": "off",
	})
	if err != nil {
		return nil, err
	}
	i := inspector{conn, e.upstream.TLSConfig}
	if _, err := verify(ctx, conn, engine.InspectorTimeLimit); err != nil {
		i.Close()
		return nil, err
	}
	return i, nil
}

func (i inspector) Fingerprint(ctx context.Context) (string, error) { return Fingerprint(ctx, i.conn) }

func (i inspector) LoadCatalog(ctx context.Context) (*policy.Catalog, error) {
	return LoadCatalog(ctx, i.conn)
}

func (i inspector) Databases(ctx context.Context) ([]string, error) {
	rows, err := queryText(ctx, i.conn, `SELECT datname FROM pg_catalog.pg_database
		WHERE datallowconn AND NOT datistemplate AND pg_catalog.has_database_privilege(oid, 'CONNECT') ORDER BY 1`)
	names := make([]string, len(rows))
	for n, row := range rows {
		names[n] = row[0]
	}
	return names, err
}

func (i inspector) Activity(ctx context.Context) ([]engine.Activity, error) {
	rows, err := queryText(ctx, i.conn, `SELECT pid, usename, datname, application_name, state, wait_event_type || ': ' || wait_event, query,
		coalesce((extract(epoch FROM pg_catalog.clock_timestamp() - CASE state WHEN 'active' THEN query_start ELSE xact_start END) * 1000)::int8, 0)
		FROM pg_catalog.pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_catalog.pg_backend_pid() ORDER BY pid`)
	if err != nil {
		return nil, err
	}
	sessions := make([]engine.Activity, len(rows))
	for n, row := range rows {
		id, _ := strconv.ParseInt(row[0], 10, 64) // the server wrote both numbers
		running, _ := strconv.ParseInt(row[7], 10, 64)
		sessions[n] = engine.Activity{
			ID: id, User: row[1], Database: row[2], Application: row[3], State: row[4], Wait: row[5], Statement: row[6],
			Running: time.Duration(running) * time.Millisecond,
		}
	}
	return sessions, nil
}

func (i inspector) Sample(ctx context.Context, relation *policy.Relation, columns []string, rows int) ([][]string, error) {
	// A long value is cut short, since only its look matters.
	outputs := make([]string, len(columns))
	for n, column := range columns {
		outputs[n] = "pg_catalog.left(" + pgx.Identifier{column}.Sanitize() + "::pg_catalog.text, 512)"
	}
	return queryText(ctx, i.conn, fmt.Sprintf("SELECT %s FROM %s LIMIT %d",
		strings.Join(outputs, ", "), pgx.Identifier{relation.Schema, relation.Name}.Sanitize(), rows))
}

func (i inspector) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = i.conn.Close(ctx) // it held nothing
}
