// Package mcp_test drives the real binary as an agent would, against real servers.
package mcp_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

// canary is in every secret text of the shop.
const canary = "zq7"

var servers = []testdb.Kind{testdb.Postgres18, testdb.MySQL9, testdb.MariaDB}

// openConfig grants a test's own database, in which it need not create any particular table.
const openConfig = `
state_dir: ${STATE_DIR}
mcp: {listen: "${MCP_ADDR}"}
connections:
  db:
    upstream: ${UPSTREAM_URL}
    sensitive: {"*.secret": redact}
roles:
  reader:
    secret: reader-secret
    tables: &all {db: ["*", "!*vault*"]}
    limits: {time: 5m}
  single:
    secret: single-secret
    tables: *all
    limits: {connections: 1}
  writer:
    secret: writer-secret
    mode: write
    tables: *all
    limits: {time: 5m, rows: 100}
`

func startOpen(t *testing.T, db *testdb.Database) *harness.Proxy {
	t.Helper()
	return harness.Start(t, harness.Options{Config: openConfig, Upstream: db.URL()})
}

// A route is a way for an agent to reach a proxy's databases.
type route struct {
	name    string
	connect func(t *testing.T, p *harness.Proxy, role string) *agent
}

var routes = []route{
	{"http", viaHTTP},
	{"stdio through serve", func(t *testing.T, p *harness.Proxy, role string) *agent { return &viaServe(t, p, role).agent }},
	{"stdio alone", func(t *testing.T, p *harness.Proxy, role string) *agent { return &alone(t, p, role).agent }},
}

func eachRoute(t *testing.T, p *harness.Proxy, role string, test func(t *testing.T, a *agent)) {
	t.Helper()
	for _, r := range routes {
		t.Run(r.name, func(t *testing.T) { test(t, r.connect(t, p, role)) })
	}
}

func viaHTTP(t *testing.T, p *harness.Proxy, role string) *agent {
	t.Helper()
	return &overHTTP(t, usualRevision, p.MCPAddr, role).agent
}

func viaServe(t *testing.T, p *harness.Proxy, role string) *stdioAgent {
	t.Helper()
	return overStdio(t, usualRevision, mcpCommand(t, nil, "--config", p.ConfigFile, "--role", role))
}

// alone has the proxy's config but another state_dir, where there is no sign of a server.
func alone(t *testing.T, p *harness.Proxy, role string) *stdioAgent {
	t.Helper()
	text, err := os.ReadFile(p.ConfigFile)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	file := filepath.Join(dir, "sqlward.yaml")
	if err := os.WriteFile(file, []byte(strings.ReplaceAll(string(text), p.StateDir, dir)), 0o600); err != nil {
		t.Fatal(err)
	}
	return overStdio(t, usualRevision, mcpCommand(t, nil, "--config", file, "--role", role))
}

// either picks what differs between the engines.
func either[T any](s *testdb.Server, postgres, mysql T) T {
	if s.Kind.IsPostgres() {
		return postgres
	}
	return mysql
}

type queryAnswer struct {
	Columns []struct {
		Name, Type string
		Masked     bool
	}
	Rows      []json.RawMessage
	Truncated bool
}

func (a *agent) query(t *testing.T, sql string, params ...any) queryAnswer {
	t.Helper()
	return decode[queryAnswer](t, a.ask(t, "query", args{"sql": sql, "params": params}))
}

// stillAnswers ends a test by proving that it broke nothing.
func (a *agent) stillAnswers(t *testing.T) {
	t.Helper()
	has(t, a.ask(t, "query", args{"sql": "SELECT 41 + 1"}), `"rows":[[42]]`)
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %.300s", err, text)
	}
	return value
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s is missing from %.3000s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%s is in %.3000s", part, text)
		}
	}
}

// slowQuery reads little and would take hours. It needs the table that slowTable makes.
const slowQuery = "SELECT count(*) FROM slow a, slow b, slow c, slow d, slow e, slow f WHERE a.n + b.n + c.n + d.n + e.n + f.n < 0"

func slowTable(t *testing.T, db *testdb.Database) {
	t.Helper()
	db.Exec(t, "CREATE TABLE slow (n int); INSERT INTO slow VALUES (1)"+strings.Repeat(", (1)", 99))
}

// awaitRunning waits until so many statements with that beginning run in db.
func awaitRunning(t *testing.T, s *testdb.Server, db *testdb.Database, beginning, count string) {
	t.Helper()
	sql := either(s,
		"SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state = 'active' AND query LIKE ",
		"SELECT count(*) FROM information_schema.processlist WHERE db = database() AND info LIKE ")
	harness.Eventually(t, count+" run of "+beginning, func() bool { return db.Value(t, sql+"'"+beginning+"%'") == count })
}
