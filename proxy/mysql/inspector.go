package mysql

import (
	"context"
	"crypto/tls"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
	protocol "github.com/sqlward/sqlward/wire/mysql"
)

type inspector struct {
	conn          *client.Conn
	tls           *tls.Config
	database      string
	fingerprinter Fingerprinter
}

// Inspect opens a read-only session of the proxy's own.
func (e *Engine) Inspect(ctx context.Context, database string) (engine.Inspector, error) {
	conn, err := e.connect(ctx, database, protocol.Options{})
	if err != nil {
		return nil, err
	}
	query := func(sql string) ([][]string, error) { return queryText(ctx, conn, sql) }
	if err := setUp(query, conn.GetServerVersion(), engine.InspectorTimeLimit); err != nil {
		hangUp(conn)
		return nil, err
	}
	return &inspector{conn: conn, tls: e.connection.MySQL.TLS, database: database}, nil
}

func (i *inspector) Fingerprint(ctx context.Context) (string, error) {
	return i.fingerprinter.Fingerprint(ctx, i.conn)
}

func (i *inspector) LoadCatalog(ctx context.Context) (*policy.Catalog, error) {
	return i.fingerprinter.LoadCatalog(ctx, i.conn, i.database)
}

func (i *inspector) Databases(ctx context.Context) ([]string, error) {
	rows, err := queryText(ctx, i.conn, "SHOW DATABASES")
	names := make([]string, len(rows))
	for n, row := range rows {
		names[n] = row[0]
	}
	return names, err
}

func (i *inspector) Activity(ctx context.Context) ([]engine.Activity, error) {
	rows, err := queryText(ctx, i.conn, `SELECT id, user, db, IF(command = 'Sleep', 'idle', 'active'), state, info, IF(command = 'Sleep', 0, time)
		FROM information_schema.processlist WHERE command <> 'Daemon' AND user <> 'system user' AND id <> connection_id() ORDER BY id`)
	if err != nil {
		return nil, err
	}
	sessions := make([]engine.Activity, len(rows))
	for n, row := range rows {
		id, _ := strconv.ParseInt(row[0], 10, 64) // the server wrote both numbers
		seconds, _ := strconv.ParseInt(row[6], 10, 64)
		sessions[n] = engine.Activity{
			ID: id, User: row[1], Database: row[2], State: row[3], Wait: row[4], Statement: row[5], Running: time.Duration(seconds) * time.Second,
		}
	}
	return sessions, nil
}

func (i *inspector) Sample(ctx context.Context, relation *policy.Relation, columns []string, rows int) ([][]string, error) {
	// A long value is cut short, since only its look matters.
	outputs := make([]string, len(columns))
	for n, column := range columns {
		outputs[n] = "left(" + protocol.QuoteName(column) + ", 512)"
	}
	return queryText(ctx, i.conn, fmt.Sprintf("SELECT %s FROM %s.%s LIMIT %d",
		strings.Join(outputs, ", "), protocol.QuoteName(relation.Schema), protocol.QuoteName(relation.Name), rows))
}

func (i *inspector) Close() { hangUp(i.conn) }

// queryText gives a statement's rows as text. NULL is empty. The end of ctx breaks the connection.
func queryText(ctx context.Context, conn *client.Conn, sql string) (rows [][]string, err error) {
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	err = catalogReader{conn: conn}.each(catalogQuery{mysql: sql}, func(row catalogRow) { rows = append(rows, slices.Clone(row)) })
	return rows, err
}
