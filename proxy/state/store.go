// Package state keeps what must outlive a process: SQLite under state_dir, or PostgreSQL for a fleet.
// The same SQL runs on both, with $1 placeholders and times in Unix milliseconds.
package state

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/sqlward/sqlward/proxy/config"
)

// fileName is the SQLite file's name under state_dir.
const fileName = "state.db"

const (
	secretSize     = 32
	maxConnections = 8
	connectTimeout = 5 * time.Second
)

// A Store is the state of one state_dir or one fleet. Several processes may use it at once.
type Store struct {
	*sql.DB
	// Fleet says that it is PostgreSQL, and so may be shared with other machines.
	Fleet bool
}

// Open opens the store of a config, creating or migrating it if need be.
func Open(ctx context.Context, cfg *config.Config) (*Store, error) {
	if err := os.MkdirAll(cfg.StateDir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot use state_dir: %w", err)
	}
	store := &Store{Fleet: cfg.State != ""}
	var err error
	if store.Fleet {
		store.DB, err = openPostgres(cfg.State)
	} else {
		store.DB, err = openSQLite(filepath.Join(cfg.StateDir, fileName))
	}
	if err == nil {
		store.SetMaxOpenConns(maxConnections)
		if err = store.migrate(ctx); err != nil {
			_ = store.Close() // err says more
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the state store: %w", err)
	}
	return store, nil
}

func openPostgres(address config.Secret) (*sql.DB, error) {
	settings, err := pgx.ParseConfig(string(address))
	if err != nil {
		return nil, errors.New("state is not a valid PostgreSQL connection string") // pgx's error quotes it
	}
	if settings.ConnectTimeout == 0 {
		settings.ConnectTimeout = connectTimeout
	}
	return stdlib.OpenDB(*settings), nil
}

func openSQLite(path string) (*sql.DB, error) {
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		if err := createSQLite(path); err != nil {
			return nil, err
		}
	}
	return sql.Open("sqlite", sqliteAddress(path))
}

// sqliteAddress makes each transaction take the write lock at its start, where waiting for it works.
func sqliteAddress(path string) string {
	return (&url.URL{Scheme: "file", Path: path, RawQuery: "_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=synchronous(FULL)&_pragma=temp_store(MEMORY)"}).String()
}

// createSQLite links a finished file into place, because the switch to WAL fails if two processes make it at once.
// The file is its owner's alone, and SQLite gives its journals the same mode.
func createSQLite(path string) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".state-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := draft.Close(); err != nil {
		return err
	}
	db, err := sql.Open("sqlite", sqliteAddress(draft.Name()))
	if err != nil {
		return err
	}
	_, err = db.Exec("PRAGMA journal_mode = WAL")
	if err = errors.Join(err, db.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil
}

// Update runs change in a transaction, and commits it unless change fails.
func (s *Store) Update(ctx context.Context, change func(*sql.Tx) error) error {
	tx, err := s.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := change(tx); err != nil {
		_ = tx.Rollback() // err says more
		return err
	}
	return tx.Commit()
}

// EachRow runs a query, and calls visit after scanning each row into the targets.
func (s *Store) EachRow(ctx context.Context, query string, targets []any, visit func(), args ...any) error {
	rows, err := s.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		visit()
	}
	return rows.Err()
}

// Secret gives the random key of that name, which is made on its first use and is the same for every process after.
func (s *Store) Secret(ctx context.Context, name string) ([]byte, error) {
	const read = "SELECT value FROM sqlward_secrets WHERE name = $1"
	var text string
	err := s.QueryRowContext(ctx, read, name).Scan(&text)
	if errors.Is(err, sql.ErrNoRows) {
		key := make([]byte, secretSize)
		_, _ = rand.Read(key) // never fails
		if _, err = s.ExecContext(ctx, "INSERT INTO sqlward_secrets VALUES ($1, $2) ON CONFLICT DO NOTHING", name, hex.EncodeToString(key)); err == nil {
			err = s.QueryRowContext(ctx, read, name).Scan(&text)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the %s key: %w", name, err)
	}
	return hex.DecodeString(text)
}
