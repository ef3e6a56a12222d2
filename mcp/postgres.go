package mcp

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sqlward/sqlward/proxy/roleapi"
	"github.com/sqlward/sqlward/proxy/roleapi/pglogin"
)

const (
	// maskedNotice starts the notice in which the proxy lists a result's masked columns, counting from 1.
	maskedNotice       = "sqlward: masked: "
	maskedNoticeCode   = "01S00"
	tooManyConnections = "53300"
	// excerptLength is how much of a statement is quoted from the position of an error.
	excerptLength = 40
)

var builtInTypes = sync.OnceValue(pgtype.NewMap)

type postgresClient struct {
	conn      *pgconn.PgConn
	onlyReads bool
	// masked is the list in the running statement's notice.
	masked string
}

func loginPostgres(ctx context.Context, wire roleapi.Wire, l login) (client, error) {
	config, err := pglogin.Config(wire, l.role, l.secret, l.database)
	if err != nil {
		return nil, err
	}
	c := &postgresClient{onlyReads: l.access == roleapi.QueryOnly}
	config.RuntimeParams = map[string]string{"application_name": applicationName, "client_encoding": "UTF8", "bytea_output": "hex"}
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		if list, found := strings.CutPrefix(notice.Message, maskedNotice); found && notice.Code == maskedNoticeCode {
			c.masked = list
		}
	}
	if c.conn, err = pgconn.ConnectConfig(ctx, config); err != nil {
		return nil, postgresLoginError(err)
	}
	return c, nil
}

func postgresLoginError(err error) error {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok:
		return sessionLost(errors.Unwrap(err))
	case failure.Code == tooManyConnections:
		return fmt.Errorf("%w: %s", errRoleBusy, failure.Message)
	}
	return newServerError(failure.Message, "SQLSTATE "+failure.Code)
}

// run gives pgconn no context to watch, since the pool ends an abandoned statement.
func (c *postgresClient) run(s statement, sink rowSink) (int64, error) {
	c.masked = ""
	send := c.sendExtended
	if c.onlyReads && len(s.params) == 0 {
		send = c.sendSimple
	}
	tag, err := send(s, sink)
	switch {
	case errors.Is(err, errSinkFull):
		return 0, err
	case err != nil:
		return 0, c.failure(err, s.sql)
	case strings.HasPrefix(tag.String(), "COPY"):
		return 0, &serverError{text: roleapi.Refuse(roleapi.StatementDenied, "COPY gives no rows here; use SELECT").Error()}
	}
	return tag.RowsAffected(), nil
}

// sendSimple costs both the proxy and the database less than sendExtended does.
func (c *postgresClient) sendSimple(s statement, sink rowSink) (tag pgconn.CommandTag, err error) {
	results := c.conn.Exec(context.Background(), s.sql)
	if results.NextResult() {
		if tag, err = c.receive(results.ResultReader(), sink); errors.Is(err, errSinkFull) {
			return tag, err
		}
	}
	return tag, results.Close()
}

func (c *postgresClient) sendExtended(s statement, sink rowSink) (pgconn.CommandTag, error) {
	values, err := c.values(s)
	if err != nil {
		return pgconn.CommandTag{}, err
	}
	return c.receive(c.conn.ExecParams(context.Background(), s.sql, values, nil, nil, nil), sink)
}

func (c *postgresClient) receive(result *pgconn.ResultReader, sink rowSink) (pgconn.CommandTag, error) {
	more := result.NextRow()
	sink.start(c.columns(result.FieldDescriptions()))
	for ; more; more = result.NextRow() {
		if !sink.row(result.Values()) {
			return pgconn.CommandTag{}, errSinkFull
		}
	}
	return result.Close()
}

func (c *postgresClient) quit() { _ = c.conn.Close(context.Background()) }

func (c *postgresClient) columns(fields []pgconn.FieldDescription) []column {
	columns := make([]column, len(fields))
	for i, field := range fields {
		id := field.DataTypeOID
		columns[i] = column{name: field.Name, typeName: postgresTypeName(id), typeID: id, kind: postgresKind(id)}
	}
	for position := range strings.SplitSeq(c.masked, ",") {
		if n, err := strconv.Atoi(position); err == nil && n >= 1 && n <= len(columns) {
			columns[n-1].masked = true
		}
	}
	return columns
}

func (c *postgresClient) failure(err error, sql string) error {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || c.conn.IsClosed() || strings.HasPrefix(failure.Code, "08") && failure.Code != "08P01" {
		return sessionLost(err)
	}
	var near string
	if text := []rune(sql); failure.Position > 0 && int(failure.Position) <= len(text) {
		near = fmt.Sprintf("At: %.*s", excerptLength, string(text[failure.Position-1:]))
	}
	return newServerError(failure.Message, "SQLSTATE "+failure.Code, near, failure.Detail, failure.Hint)
}

func postgresKind(typeID uint32) valueKind {
	switch typeID {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID:
		return kindNumber
	case pgtype.BoolOID:
		return kindBool
	case pgtype.ByteaOID:
		return kindBytes
	}
	return kindText
}

func postgresTypeName(typeID uint32) string {
	known, ok := builtInTypes().TypeForOID(typeID)
	if !ok {
		return ""
	}
	if element, isArray := strings.CutPrefix(known.Name, "_"); isArray {
		return element + "[]"
	}
	return known.Name
}
