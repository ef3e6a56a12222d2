package mcp

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sqlward/sqlward/proxy/roleapi"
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
	conn *pgconn.PgConn
	// masked is the list in the running statement's notice.
	masked string
}

func loginPostgres(ctx context.Context, wire roleapi.Wire, l login) (client, error) {
	// Every setting is given, so that the user's PG* variables and password file have no say.
	config, err := pgconn.ParseConfig("host=sqlward port=5432 user=role password=secret sslmode=disable sslrootcert='' " +
		"sslnegotiation=postgres channel_binding=disable require_auth=scram-sha-256 target_session_attrs=any connect_timeout=0")
	if err != nil {
		return nil, err
	}
	c := &postgresClient{}
	config.User, config.Password, config.Database = l.role, l.secret, l.database
	config.RuntimeParams = map[string]string{"application_name": applicationName, "client_encoding": "UTF8", "bytea_output": "hex"}
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	config.DialFunc = dialOnce(wire)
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

// dialOnce hands out the wire for the login alone. pgconn dials again to cancel, which closing the wire does already.
func dialOnce(wire net.Conn) pgconn.DialFunc {
	unused := make(chan net.Conn, 1)
	unused <- wire
	close(unused)
	return func(context.Context, string, string) (net.Conn, error) {
		if conn, ok := <-unused; ok {
			return conn, nil
		}
		return nil, net.ErrClosed
	}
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

func (c *postgresClient) run(s statement, sink rowSink) (int64, error) {
	c.masked = ""
	// The pool ends an abandoned statement, which spares pgconn from watching a context.
	result := c.conn.ExecParams(context.Background(), s.sql, postgresParams(s.params), nil, nil, nil)
	more := result.NextRow()
	sink.start(c.columns(result.FieldDescriptions()))
	for ; more; more = result.NextRow() {
		if !sink.row(result.Values()) {
			return 0, errSinkFull
		}
	}
	tag, err := result.Close()
	if err != nil {
		return 0, c.failure(err, s.sql)
	}
	if strings.HasPrefix(tag.String(), "COPY") {
		return 0, &serverError{text: "sqlward: statement_denied: COPY gives no rows here; use SELECT"}
	}
	return tag.RowsAffected(), nil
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

func postgresParams(params []param) [][]byte {
	values := make([][]byte, len(params))
	for i, p := range params {
		values[i] = p.text
		if p.kind == kindBytes && p.text != nil {
			values[i] = hex.AppendEncode([]byte(`\x`), p.text)
		}
	}
	return values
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
