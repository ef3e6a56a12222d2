package mcp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	mysqlclient "github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

// maskedOrigin is the original name that the proxy gives a masked column.
const maskedOrigin = "sqlward:masked"

// The numbers of errors that end a session, which go-mysql has no names for.
const (
	connectionKilled = 1927
	serverGone       = 2006
	serverLost       = 2013
	idleDisconnect   = 4031
)

type mysqlClient struct{ conn *mysqlclient.Conn }

func loginMySQL(ctx context.Context, wire roleapi.Wire, l login) (client, error) {
	dial := func(context.Context, string, string) (net.Conn, error) { return wire, nil }
	conn, err := mysqlclient.ConnectWithDialer(ctx, "tcp", "sqlward", l.role, l.secret, l.database, dial, func(conn *mysqlclient.Conn) error {
		conn.SetAttributes(map[string]string{"program_name": applicationName})
		return nil
	})
	if failure, ok := errors.AsType[*mysql.MyError](err); ok && failure.Code == mysql.ER_CON_COUNT_ERROR {
		return nil, fmt.Errorf("%w: %s", errRoleBusy, failure.Message)
	}
	if err != nil {
		return nil, mysqlFailure(err)
	}
	return &mysqlClient{conn}, nil
}

// run uses the text protocol where it can: only there does the server write out every value itself.
func (c *mysqlClient) run(s statement, sink rowSink) (int64, error) {
	var result mysql.Result
	rows := &mysqlRows{sink: sink, binary: len(s.params) > 0}
	var err error
	if rows.binary {
		err = c.runPrepared(s, &result, rows)
	} else {
		err = c.conn.ExecuteSelectStreaming(s.sql, &result, rows.row, rows.start)
	}
	if err != nil {
		return 0, mysqlFailure(err)
	}
	return int64(result.AffectedRows), nil
}

func (c *mysqlClient) runPrepared(s statement, result *mysql.Result, rows *mysqlRows) error {
	prepared, err := c.conn.Prepare(s.sql)
	if err != nil {
		return err
	}
	if prepared.ParamNum() == len(s.params) {
		err = prepared.ExecuteSelectStreaming(result, rows.row, rows.start, mysqlParams(s.params)...)
	} else {
		err = &serverError{text: fmt.Sprintf("the statement has %d ? placeholders, but params has %d values", prepared.ParamNum(), len(s.params))}
	}
	// With rows still coming, the proxy is not reading. If closing fails, the session's next statement finds out.
	if !errors.Is(err, errSinkFull) {
		_ = prepared.Close()
	}
	return err
}

func (c *mysqlClient) quit() { _ = c.conn.Quit() }

func mysqlFailure(err error) error {
	if _, ours := errors.AsType[*serverError](err); ours || errors.Is(err, errSinkFull) {
		return err
	}
	failure, ok := errors.AsType[*mysql.MyError](err)
	if !ok {
		return sessionLost(err)
	}
	switch failure.Code {
	case mysql.ER_SERVER_SHUTDOWN, connectionKilled, serverGone, serverLost, idleDisconnect:
		return sessionLost(errors.New(failure.Message))
	}
	return newServerError(strings.Clone(failure.Message), fmt.Sprint("error ", failure.Code))
}

func mysqlParams(params []param) []any {
	values := make([]any, len(params))
	for i, p := range params {
		values[i] = mysqlParam(p)
	}
	return values
}

// mysqlParam never sends a number as a string or a double, since the server would compare either inexactly.
func mysqlParam(p param) any {
	switch {
	case p.text == nil:
		return nil
	case p.kind == kindBool:
		return p.text[0] == 't'
	case p.kind == kindBytes:
		return mysql.TypedBytes{Type: mysql.MYSQL_TYPE_BLOB, Bytes: p.text}
	case p.kind == kindText, p.kind == kindList:
		return p.text
	}
	if n, err := strconv.ParseInt(string(p.text), 10, 64); err == nil {
		return n
	}
	return mysql.TypedBytes{Type: mysql.MYSQL_TYPE_NEWDECIMAL, Bytes: p.text}
}
