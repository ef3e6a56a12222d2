package mysql

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/proxy/engine"
	protocol "github.com/sqlward/sqlward/wire/mysql"
)

const sessionsSQL = `
	SELECT id, user, db, '', IF(command = 'Sleep', 'idle', 'active'), state, info, IF(command = 'Sleep', 0, time * 1000)
	FROM information_schema.processlist WHERE command <> 'Daemon' AND user <> 'system user' AND id <> connection_id() ORDER BY id`

type inspector struct {
	engine.Lookups
	engine   *Engine
	conn     *client.Conn
	mariadb  bool
	database string
	views    viewWatch
}

// Inspect opens a read-only session of the proxy's own.
func (e *Engine) Inspect(ctx context.Context, database string) (engine.Inspector, error) {
	i, err := e.inspect(ctx, database)
	if err != nil {
		return nil, err
	}
	return i, nil
}

func (e *Engine) inspect(ctx context.Context, database string) (*inspector, error) {
	conn, err := e.connect(ctx, database, protocol.Options{})
	if err != nil {
		return nil, err
	}
	i := &inspector{engine: e, conn: conn, mariadb: protocol.IsMariaDB(conn.GetServerVersion()), database: database, Lookups: engine.Lookups{
		Query: func(ctx context.Context, sql string) ([][]string, error) { return queryText(ctx, conn, sql) },
		Quote: protocol.QuoteName, DatabasesSQL: "SHOW DATABASES", SessionsSQL: sessionsSQL, ExcerptFormat: "convert(left(%s, %d) USING utf8mb4)",
	}}
	query := func(statements ...string) (rows [][]string, err error) {
		for _, sql := range statements {
			if rows, err = i.Query(ctx, sql); err != nil {
				break
			}
		}
		return rows, err
	}
	if err = setUp(query, conn.GetServerVersion(), engine.InspectorTimeLimit); err == nil {
		_, err = query(i.settings())
	}
	if err != nil {
		i.Close()
		return nil, err
	}
	return i, nil
}

// settings make the session's answers whole and current.
func (i *inspector) settings() string {
	const common = "SET sql_select_limit = 18446744073709551615, sql_big_selects = 1, "
	if i.mariadb {
		return common + "lock_wait_timeout = 1, max_error_count = 65535"
	}
	return common + "information_schema_stats_expiry = 0" // by default, estimates are up to a day old
}

func (i *inspector) Close() { hangUp(i.conn) }

// errLocked says that MariaDB left a locked table out of an answer. It does so with only a warning.
var errLocked = errors.New("a table is locked")

// A textRow is a row as text. NULL is empty.
type textRow []string

// each visits the rows of a query of the information schema. It fails if any are missing.
func (i *inspector) each(ctx context.Context, sql string, visit func(textRow)) error {
	warned, err := eachRow(ctx, i.conn, sql, visit)
	if err != nil || !warned || !i.mariadb {
		return err
	}
	warnings, err := i.Query(ctx, "SHOW WARNINGS")
	if slices.ContainsFunc(warnings, func(w []string) bool { return numberOf(w[1]) == mysql.ER_LOCK_WAIT_TIMEOUT }) {
		return errLocked
	}
	return err
}

// queryText gives a statement's rows as text. NULL is empty.
func queryText(ctx context.Context, conn *client.Conn, sql string) (rows [][]string, err error) {
	_, err = eachRow(ctx, conn, sql, func(row textRow) { rows = append(rows, slices.Clone(row)) })
	return rows, err
}

// eachRow gives rows that are valid until visit returns, with strings that are for good. The end of ctx breaks the connection.
func eachRow(ctx context.Context, conn *client.Conn, sql string, visit func(textRow)) (warned bool, err error) {
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	var result mysql.Result
	var row textRow
	texts := engine.Texts{}
	err = conn.ExecuteSelectStreaming(sql, &result, func(cells []mysql.FieldValue) error {
		row = row[:0]
		for i := range cells {
			row = append(row, cellText(&cells[i], texts))
		}
		visit(row)
		return nil
	}, nil)
	return result.Warnings > 0, err
}

func cellText(cell *mysql.FieldValue, texts engine.Texts) string {
	switch cell.Type {
	case mysql.FieldValueTypeNull:
		return ""
	case mysql.FieldValueTypeString:
		return texts.Of(cell.AsString())
	}
	return cell.String()
}
