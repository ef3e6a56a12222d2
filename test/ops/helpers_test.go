// Package ops_test runs the real binary as an operator would: with TLS, reloads, signals, probes and replicas.
package ops_test

import (
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

// patience bounds every wait, so that a hang fails instead.
const patience = 2 * time.Minute

const fixture = `CREATE TABLE items (id int PRIMARY KEY, stock int); INSERT INTO items VALUES (1, 10), (2, 20), (3, 30);
	CREATE TABLE people (id int PRIMARY KEY, email varchar(50)); INSERT INTO people VALUES (1, 'ann@example.com')`

const baseConfig = `
state_dir: ${STATE_DIR}
mcp: {listen: "${MCP_ADDR}"}
admin: {listen: "${ADMIN_ADDR}"}
connections:
  shop:
    upstream: ${UPSTREAM_URL}
    listen: ${WIRE_ADDR}
    sensitive: {people.email: pseudonym}
roles:
  reader:
    secret: reader-secret
    tables: {shop: [items, people]}
    limits: {time: 5m}
  writer:
    secret: writer-secret
    mode: write
    tables: {shop: [items]}
`

const (
	readStock = "SELECT stock FROM items WHERE id = 1"
	readEmail = "SELECT email FROM people WHERE id = 1"
)

// A stage is a sqlward in front of its own copy of the fixture.
type stage struct {
	*harness.Proxy
	db *testdb.Database
	// tls is how clients check the proxy. It is nil for plain text.
	tls *tls.Config
}

// onEach runs a test on both engines, side by side with the other tests.
func onEach(t *testing.T, test func(*testing.T, *testdb.Database)) {
	t.Helper()
	t.Parallel()
	testdb.Each(t, []testdb.Kind{testdb.Postgres18, testdb.MySQL9}, func(t *testing.T, server *testdb.Server) {
		t.Parallel()
		test(t, stocked(t, server))
	})
}

// onOne is for what does not depend on the engine.
func onOne(t *testing.T) *testdb.Database {
	t.Helper()
	t.Parallel()
	return stocked(t, testdb.Get(t, testdb.Postgres18))
}

func stocked(t *testing.T, server *testdb.Server) *testdb.Database {
	t.Helper()
	db := server.Empty(t)
	db.Exec(t, fixture)
	return db
}

func start(t *testing.T, db *testdb.Database, config string) *stage {
	t.Helper()
	return &stage{Proxy: harness.Start(t, harness.Options{Config: config, Upstream: db.URL()}), db: db}
}

func either[T any](db *testdb.Database, postgres, mysql T) T {
	if db.Server.Kind.IsPostgres() {
		return postgres
	}
	return mysql
}

// A session is one connection of a real driver, which is never opened again behind the test's back.
type session struct {
	*sql.Conn
	pool *sql.DB
}

func dial(ctx context.Context, db *testdb.Database, security *tls.Config) (*session, error) {
	pool, err := openPool(db, security)
	if err != nil {
		return nil, err
	}
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return &session{conn, pool}, nil
}

func openPool(db *testdb.Database, security *tls.Config) (*sql.DB, error) {
	if db.Server.Kind.IsPostgres() {
		settings, err := pgx.ParseConfig(db.URL())
		if err != nil {
			return nil, err
		}
		settings.TLSConfig, settings.DefaultQueryExecMode = security, pgx.QueryExecModeExec
		return stdlib.OpenDB(*settings), nil
	}
	settings := mysql.NewConfig()
	settings.User, settings.Passwd = db.Login()
	settings.Addr, settings.DBName, settings.TLS, settings.Logger = db.Addr(), db.Name, security, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(settings)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

func (c *session) close() {
	_ = c.Close()
	_ = c.pool.Close()
}

func (c *session) value(ctx context.Context, query string) (value string, err error) {
	err = c.QueryRowContext(ctx, query).Scan(&value)
	return value, err
}

func (c *session) mustGet(t *testing.T, query, want string) {
	t.Helper()
	if got, err := c.value(within(t), query); err != nil || got != want {
		t.Fatalf("%s: got %q, %v; want %q", query, got, err, want)
	}
}

func (c *session) mustFail(t *testing.T, query string, words ...string) {
	t.Helper()
	_, err := c.value(within(t), query)
	wantError(t, err, words...)
}

func (c *session) mustRun(t *testing.T, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if _, err := c.ExecContext(within(t), statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

func (s *stage) as(role, secret string) *testdb.Database {
	return s.db.Through(s.WireAddr, url.UserPassword(role, secret))
}

func (s *stage) connect(t *testing.T, role string) *session {
	t.Helper()
	return mustDial(t, s.as(role, harness.Secret(role)), s.tls)
}

func mustDial(t *testing.T, db *testdb.Database, security *tls.Config) *session {
	t.Helper()
	c, err := dial(within(t), db, security)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.close)
	return c
}

// ask runs one statement in a session of its own.
func (s *stage) ask(ctx context.Context, role, secret, query string) (string, error) {
	c, err := dial(ctx, s.as(role, secret), s.tls)
	if err != nil {
		return "", err
	}
	defer c.close()
	return c.value(ctx, query)
}

func dialRaw(t *testing.T, address string) net.Conn {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(within(t), "tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(patience)))
	return conn
}

// lockItems makes every statement on items wait, until the function that it returns is called.
func (s *stage) lockItems(t *testing.T) (unlock func()) {
	t.Helper()
	admin := mustDial(t, s.db, nil)
	admin.mustRun(t, either(s.db, []string{"BEGIN", "LOCK TABLE items"}, []string{"LOCK TABLES items WRITE"})...)
	return func() { admin.mustRun(t, either(s.db, "ROLLBACK", "UNLOCK TABLES")) }
}

// awaitBlocked waits until so many statements wait for a lock.
func (s *stage) awaitBlocked(t *testing.T, count string) {
	t.Helper()
	query := either(s.db,
		"SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE 'SELECT stock%'",
		"SELECT count(*) FROM information_schema.processlist WHERE db = database() AND state LIKE '%lock%' AND info LIKE 'SELECT stock%'")
	harness.Eventually(t, count+" blocked statements", func() bool { return s.db.Value(t, query) == count })
}

func (s *stage) signal(t *testing.T, signal syscall.Signal) {
	t.Helper()
	check(t, syscall.Kill(s.PID, signal))
}

func (s *stage) awaitExit(t *testing.T) {
	t.Helper()
	select {
	case <-s.Ended():
	case <-within(t).Done():
		t.Fatal("sqlward still runs")
	}
}

// logs makes a change, and waits until it has added a text to the log.
func (s *stage) logs(t *testing.T, text string, change func()) {
	t.Helper()
	before := strings.Count(s.Output(), text)
	change()
	harness.Eventually(t, "the log to say "+text, func() bool { return strings.Count(s.Output(), text) > before })
}

func within(t *testing.T) context.Context {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func has(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("want %q in: %s", word, text)
		}
	}
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("it worked; want an error with %q", words)
	}
	has(t, fmt.Sprint(err), words...)
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

// save replaces a file as most editors do.
func save(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.WriteFile(path+"~", []byte(text), 0o600))
	check(t, os.Rename(path+"~", path))
}

func edit(t *testing.T, path string, oldAndNew ...string) {
	t.Helper()
	before := readFile(t, path)
	after := strings.NewReplacer(oldAndNew...).Replace(before)
	if after == before {
		t.Fatalf("%q changes nothing in:\n%s", oldAndNew, before)
	}
	save(t, path, after)
}
