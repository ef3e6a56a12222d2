package mysql

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	dialect "github.com/sqlward/sqlward/policy/mysql"
	"github.com/sqlward/sqlward/proxy/engine"
	"github.com/sqlward/sqlward/wire"
	protocol "github.com/sqlward/sqlward/wire/mysql"
)

// noTLSOffered is all that go-mysql gives to tell that error by.
const noTLSOffered = "does not support TLS"

// openSession connects for an admitted client, with the server's own limits as the second line of defence.
func (e *Engine) openSession(ctx context.Context, terms wire.Terms, options protocol.Options) (*protocol.Upstream, error) {
	conn, err := e.connect(ctx, terms.Database, options)
	if err != nil {
		return nil, err
	}
	id, version := conn.GetConnectionID(), conn.GetServerVersion()
	return &protocol.Upstream{
		Conn: conn.Conn.Conn, ID: id, Version: version,
		SetUp:  func(query protocol.Query) error { return setUp(query, version, terms.Limits.Time) },
		Cancel: func(ctx context.Context) error { return e.killQuery(ctx, id) },
	}, nil
}

// killQuery needs no privilege, since the session is the same account's.
func (e *Engine) killQuery(ctx context.Context, id uint32) error {
	conn, err := e.connect(ctx, "", protocol.Options{})
	if err != nil {
		return err
	}
	defer hangUp(conn)
	_, err = queryText(ctx, conn, fmt.Sprintf("KILL QUERY %d", id))
	return err
}

func hangUp(conn *client.Conn) {
	_ = conn.SetDeadline(time.Now().Add(time.Second)) // fails only on a closed connection
	if conn.Quit() != nil {
		_ = conn.Close() // it held nothing
	}
}

func (e *Engine) connect(ctx context.Context, database string, options protocol.Options) (*client.Conn, error) {
	upstream := e.connection.MySQL
	password, replaced, err := e.connection.Password(ctx)
	if err != nil {
		return nil, engine.Failure{Reason: engine.NoPassword, Cause: err}
	}
	if !replaced {
		password = string(upstream.Password)
	}
	ctx, cancel := context.WithTimeout(ctx, engine.ConnectTimeout)
	defer cancel()
	encryption := upstream.TLS
	if e.offersNoTLS.Load() {
		encryption = nil
	}
	conn, err := e.logIn(ctx, password, database, options, encryption)
	if err != nil && strings.Contains(err.Error(), noTLSOffered) {
		if !upstream.TLSOptional {
			return nil, engine.Failure{Reason: "it offers no TLS, which the upstream's ssl-mode demands", Cause: err}
		}
		encryption = nil
		conn, err = e.logIn(ctx, password, database, options, encryption)
	}
	e.offersNoTLS.Store(err == nil && encryption == nil)
	if refused, ok := errors.AsType[*mysql.MyError](err); ok {
		return nil, engine.Failure{Reason: whyRefused(refused), Cause: err}
	}
	if err != nil {
		return nil, errors.Join(err, ctx.Err())
	}
	e.version.Store(new(conn.GetServerVersion()))
	return conn, nil
}

// logIn ends with ctx, which go-mysql's handshake would outlast.
func (e *Engine) logIn(ctx context.Context, password, database string, options protocol.Options, encryption *tls.Config) (conn *client.Conn, err error) {
	upstream := e.connection.MySQL
	socket, err := new(net.Dialer).DialContext(ctx, upstream.Network, upstream.Address)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	defer func() {
		if fault := recover(); fault != nil { // go-mysql trusts the length of a greeting
			err = engine.Failure{Reason: "it does not speak MySQL's protocol", Cause: fmt.Errorf("%v", fault)}
		}
		if !stop() && err == nil {
			err = ctx.Err()
		}
		if err != nil {
			_ = socket.Close() // err says more
		}
	}()
	login := &extendedLogin{Conn: wire.Transport(socket), asked: options.ExtendedTypes}
	dialed := func(context.Context, string, string) (net.Conn, error) { return login, nil }
	conn, err = client.ConnectWithDialer(ctx, upstream.Network, upstream.Address, upstream.User, password, database, dialed, withOptions(options, encryption))
	if err != nil {
		return nil, err
	}
	if e.server.HasExtendedTypes.Store(login.offered); login.asked && !login.offered {
		return nil, engine.Failure{Reason: "it is no longer the kind of server that the client was told of; connect again"}
	}
	if conn.Conn.Conn == login {
		conn.Conn.Conn = login.Conn // a session is faster on the bare one
	}
	return conn, nil
}

func withOptions(options protocol.Options, config *tls.Config) client.Option {
	return func(conn *client.Conn) (err error) {
		conn.SetTLSConfig(config)
		conn.SetAttributes(map[string]string{"program_name": "sqlward"})
		conn.UnsetCapability(mysql.CLIENT_QUERY_ATTRIBUTES | mysql.CLIENT_DEPRECATE_EOF)
		if options.FoundRows {
			err = conn.SetCapability(mysql.CLIENT_FOUND_ROWS)
		}
		if options.IgnoreSpace {
			err = errors.Join(err, conn.SetCapability(mysql.CLIENT_IGNORE_SPACE))
		}
		return err
	}
}

// whyRefused never passes on the server's message, which names the account.
func whyRefused(refused *mysql.MyError) string {
	switch refused.Code {
	case mysql.ER_ACCESS_DENIED_ERROR, mysql.ER_ACCESS_DENIED_NO_PASSWORD_ERROR:
		return engine.LoginRefused
	case mysql.ER_CON_COUNT_ERROR, mysql.ER_TOO_MANY_USER_CONNECTIONS, mysql.ER_USER_LIMIT_REACHED:
		return engine.Full
	case mysql.ER_BAD_DB_ERROR, mysql.ER_DBACCESS_DENIED_ERROR:
		return "the database does not exist, or the upstream account may not use it"
	}
	return fmt.Sprintf("it refused the connection with error %d", refused.Code)
}

// setUp overrides whatever the server's defaults or init_connect did to the reading of SQL, to commits and to limits.
// It then makes sure that the settings took hold, which a pooler in between may prevent.
func setUp(query protocol.Query, version string, timeLimit time.Duration) error {
	milliseconds := engine.Milliseconds(timeLimit)
	readOnly, timeout, limit := "transaction_read_only", "max_execution_time", strconv.FormatInt(milliseconds, 10)
	if protocol.IsMariaDB(version) {
		readOnly, timeout, limit = "tx_read_only", "max_statement_time", strconv.FormatFloat(float64(milliseconds)/1000, 'f', 3, 64)
	}
	// Results come in utf8mb4 only after the first statement, and a transaction of init_connect's would keep its access mode.
	serverMode, err := oneValue(query(
		"SET NAMES utf8mb4, completion_type = 'NO_CHAIN', autocommit = 1, sql_quote_show_create = 1, lc_messages = 'en_US'",
		"COMMIT",
		"SELECT @@session.sql_mode LIMIT 1", // the LIMIT overrides sql_select_limit
	))
	if err != nil {
		return err
	}
	mode := dialect.SafeSQLMode(serverMode)
	held, err := oneValue(query(
		fmt.Sprintf("SET SESSION sql_mode = '%s', %s = 1, %s = %s", mode, readOnly, timeout, limit),
		fmt.Sprintf("SELECT @@session.sql_mode = '%s' AND @@session.character_set_client = 'utf8mb4' AND @@session.autocommit "+
			"AND @@session.%s AND abs(@@session.%s - %s) < 0.001 LIMIT 1", mode, readOnly, timeout, limit),
	))
	if err == nil && held != "1" {
		return engine.Failure{Reason: engine.SettingsDropped}
	}
	return err
}

func oneValue(rows [][]string, err error) (string, error) {
	if err != nil {
		return "", err
	}
	if len(rows) != 1 {
		return "", errors.New("the server gave no value for a setting")
	}
	return rows[0][0], nil
}
