// Package pglogin logs a PostgreSQL client in to the proxy, on a connection that is open already.
package pglogin

import (
	"context"
	"net"

	"github.com/jackc/pgx/v5/pgconn"
)

// Config gives the settings for one login. The user's PG* variables and password file have no say in them.
func Config(conn net.Conn, role, secret, database string) (*pgconn.Config, error) {
	config, err := pgconn.ParseConfig("host=sqlward port=5432 user=role password=secret sslmode=disable sslrootcert='' " +
		"sslnegotiation=postgres channel_binding=disable require_auth=scram-sha-256 target_session_attrs=any connect_timeout=0")
	if err != nil {
		return nil, err
	}
	config.User, config.Password, config.Database, config.RuntimeParams = role, secret, database, nil
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	config.DialFunc = dialOnce(conn)
	return config, nil
}

// dialOnce hands out the connection for the login alone. pgconn dials again to cancel, which closing it does already.
func dialOnce(conn net.Conn) pgconn.DialFunc {
	unused := make(chan net.Conn, 1)
	unused <- conn
	close(unused)
	return func(context.Context, string, string) (net.Conn, error) {
		if conn, ok := <-unused; ok {
			return conn, nil
		}
		return nil, net.ErrClosed
	}
}
