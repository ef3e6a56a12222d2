// Package postgres_test drives the PostgreSQL listener of a real sqlward in front of real servers.
package postgres_test

import (
	"context"
	_ "embed"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

var (
	//go:embed testdata/fixture.sql
	fixture string
	//go:embed testdata/sqlward.yaml
	config string
)

// patience bounds every wait, so that a hang fails instead.
const patience = time.Minute

// A stage is a sqlward in front of its own copy of the fixture.
type stage struct {
	*harness.Proxy
	db *testdb.Database
}

// onEach runs a test on every PostgreSQL version, with the fixture and whatever more is given.
func onEach(t *testing.T, more string, test func(*testing.T, stage)) {
	t.Helper()
	testdb.Each(t, testdb.AllPostgres, func(t *testing.T, server *testdb.Server) {
		db := server.Empty(t)
		db.Exec(t, fixture+more)
		test(t, stage{harness.Start(t, harness.Options{Config: config, Upstream: db.URL()}), db})
	})
}

// A client is one session, which remembers the notices that it was sent.
type client struct {
	*pgconn.PgConn
	notices []*pgconn.Notice
}

func dial(t *testing.T, url string, adjust ...func(*pgconn.Config)) (*client, error) {
	t.Helper()
	settings, err := pgconn.ParseConfig(url)
	if err != nil {
		t.Fatal(err)
	}
	c := &client{}
	settings.ConnectTimeout = patience
	settings.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { c.notices = append(c.notices, notice) }
	for _, change := range adjust {
		change(settings)
	}
	if c.PgConn, err = pgconn.ConnectConfig(t.Context(), settings); err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = c.Conn().Close() })
	return c, nil
}

func mustDial(t *testing.T, url string, adjust ...func(*pgconn.Config)) *client {
	t.Helper()
	c, err := dial(t, url, adjust...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func (s stage) connect(t *testing.T, role string, adjust ...func(*pgconn.Config)) *client {
	t.Helper()
	return mustDial(t, s.URL(s.db, role), adjust...)
}

func within(t *testing.T) context.Context {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// try runs a simple Query, and gives the rows that came, each as its cells joined by |.
func (c *client) try(t *testing.T, sql string) ([]string, error) {
	t.Helper()
	var rows []string
	results := c.Exec(within(t), sql)
	for results.NextResult() {
		rows, _ = readRows(results.ResultReader()) // Close gives the same error
	}
	return rows, results.Close()
}

func readRows(result *pgconn.ResultReader) ([]string, error) {
	var rows []string
	for result.NextRow() {
		rows = append(rows, joinCells(result.Values()))
	}
	_, err := result.Close()
	return rows, err
}

func joinCells(values [][]byte) string {
	cells := make([]string, len(values))
	for i, value := range values {
		if cells[i] = string(value); value == nil {
			cells[i] = testdb.Null
		}
	}
	return strings.Join(cells, "|")
}

// run is try for a statement that must succeed. It joins the rows by newlines.
func (c *client) run(t *testing.T, sql string) string {
	t.Helper()
	rows, err := c.try(t, sql)
	if err != nil {
		t.Fatalf("%.100s: %v", sql, err)
	}
	return strings.Join(rows, "\n")
}

// refuses checks that a statement is refused, and that the session then still answers.
func (c *client) refuses(t *testing.T, sql, code string) {
	t.Helper()
	_, err := c.try(t, sql)
	wantRefusal(t, err, code)
	c.stillAnswers(t)
}

func (c *client) stillAnswers(t *testing.T) {
	t.Helper()
	if c.TxStatus() != 'I' {
		c.run(t, "ROLLBACK")
	}
	want(t, c.run(t, "SELECT 41 + 1"), "42")
}

func want[T comparable](t *testing.T, got, expected T) {
	t.Helper()
	if got != expected {
		t.Errorf("got %#v, want %#v", got, expected)
	}
}

func serverError(t *testing.T, err error) *pgconn.PgError {
	t.Helper()
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		t.Fatalf("got %v, want an error from the server", err)
	}
	return failure
}

func wantRefusal(t *testing.T, err error, code string) {
	t.Helper()
	if message := serverError(t, err).Message; !strings.HasPrefix(message, "sqlward: "+code+": ") {
		t.Errorf("got %q, want the refusal %s", message, code)
	}
}

func wantNoSecret(t *testing.T, seen string) {
	t.Helper()
	if strings.Contains(seen, "zq7") || strings.Contains(seen, "7770001") {
		t.Errorf("a secret is in %.500q", seen)
	}
}

// awaitRunning waits until the server has that many statements running with the marker in their text.
func (s stage) awaitRunning(t *testing.T, marker, count string) {
	t.Helper()
	harness.Eventually(t, count+" running with "+marker, func() bool {
		return count == s.db.Value(t, `SELECT count(*) FROM pg_stat_activity
			WHERE datname = current_database() AND pid <> pg_backend_pid() AND state = 'active' AND query LIKE '%`+marker+`%'`)
	})
}
