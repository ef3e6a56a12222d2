package postgres

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sqlward/sqlward/proxy/engine"
	"github.com/sqlward/sqlward/wire"
	protocol "github.com/sqlward/sqlward/wire/postgres"
)

// idleGrace lets sqlward end an idle transaction first, and say why.
const idleGrace = 2 * time.Second

// fixedSettings hold in every upstream session, whatever the server's defaults. They are start-up
// parameters, so that RESET and DISCARD come back to them.
var fixedSettings = map[string]string{
	"default_transaction_read_only": "on",
	"standard_conforming_strings":   "on",
}

// optionalSettings are like fixedSettings, where the server has them and the account may set them.
var optionalSettings = map[string]string{
	"temp_file_limit": "4GB",
	// From version 16, count(DISTINCT salary) would otherwise hand the rows to array_agg(name) in order of salary.
	"enable_presorted_aggregate": "off",
}

// settingRefusals are the SQLSTATEs of a setting that does not exist, and of one that the account may not set.
var settingRefusals = []string{"42704", "42501"}

// openSession connects for an admitted client, with the server's own limits as the second line of defence.
func (e *Engine) openSession(ctx context.Context, terms wire.Terms) (*protocol.Upstream, error) {
	settings := map[string]string{
		"statement_timeout":                   milliseconds(terms.Limits.Time),
		"idle_in_transaction_session_timeout": milliseconds(terms.Limits.IdleTransaction + idleGrace),
	}
	for _, setting := range terms.Settings {
		settings[setting.Name] = setting.Value
	}
	conn, err := e.connectWithOptional(ctx, terms.Database, settings)
	if err != nil {
		return nil, err
	}
	searchPath, err := verify(ctx, conn, terms.Limits.Time)
	if err == nil {
		err = conn.SyncConn(ctx)
	}
	var hijacked *pgconn.HijackedConn
	if err == nil {
		hijacked, err = conn.Hijack()
	}
	if err != nil {
		_ = conn.Close(ctx) // err says more
		return nil, err
	}
	return &protocol.Upstream{
		Conn: hijacked.Conn, ProcessID: hijacked.PID, Parameters: hijacked.ParameterStatuses, SearchPath: searchPath, Cancel: conn.CancelRequest,
	}, nil
}

func milliseconds(d time.Duration) string { return strconv.FormatInt(engine.Milliseconds(d), 10) }

func (e *Engine) connectWithOptional(ctx context.Context, database string, required map[string]string) (*pgconn.PgConn, error) {
	settings := maps.Clone(required)
	for name, value := range optionalSettings {
		if _, unavailable := e.unavailable.Load(name); !unavailable {
			settings[name] = value
		}
	}
	conn, err := e.connect(ctx, database, settings)
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		for name := range optionalSettings {
			if settings[name] != "" && strings.Contains(refused.Message, name) && slices.Contains(settingRefusals, refused.Code) {
				e.unavailable.Store(name, true)
				return e.connectWithOptional(ctx, database, required)
			}
		}
	}
	return conn, err
}

func (e *Engine) connect(ctx context.Context, database string, settings map[string]string) (*pgconn.PgConn, error) {
	upstream := e.upstream.Copy()
	upstream.Database = database
	upstream.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := e.upstream.DialFunc(ctx, network, address)
		return wire.Transport(conn), err
	}
	if password, ok, err := e.connection.Password(ctx); err != nil {
		return nil, engine.Failure{Reason: engine.NoPassword, Cause: err}
	} else if ok {
		upstream.Password = password
	}
	// The server ignores a name's case, so two spellings would race.
	upstream.RuntimeParams = map[string]string{"application_name": "sqlward"}
	for name, value := range e.upstream.RuntimeParams {
		upstream.RuntimeParams[strings.ToLower(name)] = value
	}
	upstream.RuntimeParams["client_encoding"] = "UTF8"
	maps.Copy(upstream.RuntimeParams, settings)
	maps.Copy(upstream.RuntimeParams, fixedSettings)

	conn, err := pgconn.ConnectConfig(ctx, upstream)
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		return nil, engine.Failure{Reason: whyRefused(refused), Cause: err}
	}
	return conn, err
}

func whyRefused(refused *pgconn.PgError) string {
	switch {
	case strings.Contains(refused.Message, "unsupported startup parameter"):
		return engine.SettingsRefused
	case strings.HasPrefix(refused.Code, "28"), strings.Contains(refused.Message, "authentication failed"):
		return engine.LoginRefused
	case refused.Code == "53300":
		return engine.Full
	}
	return refused.Message
}

// verify makes sure that the session's settings took hold, which a pooler in between may prevent. It returns the search path.
func verify(ctx context.Context, conn *pgconn.PgConn, timeLimit time.Duration) (string, error) {
	rows, err := queryText(ctx, conn, `SELECT pg_catalog.current_setting('search_path'),
		pg_catalog.current_setting('default_transaction_read_only')::pg_catalog.bool
		AND pg_catalog.current_setting('standard_conforming_strings')::pg_catalog.bool
		AND pg_catalog.current_setting('statement_timeout')::pg_catalog.interval BETWEEN '1 ms' AND $1`, milliseconds(timeLimit)+" ms")
	if err != nil {
		return "", err
	}
	if len(rows) != 1 || rows[0][1] != "t" {
		return "", engine.Failure{Reason: engine.SettingsDropped}
	}
	if rows[0][0] == "" {
		return `""`, nil // an empty one would stand for the default
	}
	return rows[0][0], nil
}

// queryText gives a query's rows as text. NULL is empty.
func queryText(ctx context.Context, conn *pgconn.PgConn, sql string, args ...string) ([][]string, error) {
	var rows [][]string
	result := startQuery(ctx, conn, sql, args)
	for result.NextRow() {
		row := make([]string, len(result.Values()))
		for i, value := range result.Values() {
			row[i] = string(value)
		}
		rows = append(rows, row)
	}
	_, err := result.Close()
	return rows, err
}

func startQuery(ctx context.Context, conn *pgconn.PgConn, sql string, args []string) *pgconn.ResultReader {
	params := make([][]byte, len(args))
	for i, arg := range args {
		params[i] = []byte(arg)
	}
	return conn.ExecParams(ctx, sql, params, nil, nil, nil)
}
