package testdb

import (
	"context"
	"database/sql"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// A Session is one connection of the engine's usual driver, which is never opened again behind a test's back.
// It sends statements as text, unless they are prepared.
type Session struct {
	*sql.Conn
	pool *sql.DB
}

// Dial opens a session.
func (d *Database) Dial(ctx context.Context) (*Session, error) {
	pool, err := d.openPool()
	if err != nil {
		return nil, err
	}
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return &Session{conn, pool}, nil
}

func (d *Database) openPool() (*sql.DB, error) {
	if !d.Server.Kind.IsPostgres() {
		return OpenMySQL(&d.url)
	}
	settings, err := pgx.ParseConfig(d.URL())
	if err != nil {
		return nil, err
	}
	settings.DefaultQueryExecMode = pgx.QueryExecModeSimpleProtocol
	return stdlib.OpenDB(*settings), nil
}

// Close hangs up.
func (s *Session) Close() {
	_ = s.Conn.Close() // a broken one is closed already
	_ = s.pool.Close()
}

// Run runs statements in turn, up to the first that fails.
func (s *Session) Run(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := s.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// ForEngine picks what differs between PostgreSQL and the others.
func (d *Database) ForEngine(postgres, mysql string) string {
	if d.Server.Kind.IsPostgres() {
		return postgres
	}
	return mysql
}
