// Package proposals_test takes changes from an agent to a person to the database, with the real binary and real servers.
package proposals_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"errors"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/sqlward/sqlward/proxy/proposal"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

// canary is in every secret. No random name in base 32 can spell it.
const canary = "zq9-"

var servers = []testdb.Kind{testdb.Postgres15, testdb.Postgres18, testdb.MySQL9, testdb.MariaDB}

const policy = `
state_dir: ${STATE_DIR}
mcp: {listen: "${MCP_ADDR}"}
connections:
  db:
    upstream: ${UPSTREAM_URL}
    listen: ${WIRE_ADDR}
    sensitive: {"*.secret": redact}
roles:
  agent:
    secret: agent-secret
    mode: confirm
    statements: {destructive: ask}
    limits: {time: 5m} # tests act while its statements wait for a lock
    tables: &all {db: ["*", "!vault"]}
  other:
    secret: other-secret
    mode: confirm
    tables: *all
    limits: {changed_rows: 2, scan_rows: 1000}
  hasty:
    secret: hasty-secret
    mode: confirm
    tables: *all
    limits: {time: 1s}
  asker:
    secret: asker-secret
    mode: confirm
    elicit: true
    tables: *all
  writer:
    secret: writer-secret
    mode: write
    tables: *all
`

const fixture = `
CREATE TABLE items (id int PRIMARY KEY, name varchar(40) UNIQUE, price int CHECK (price >= 0), secret varchar(40) UNIQUE);
INSERT INTO items VALUES (1, 'one', 10, 'zq9-1'), (2, 'two', 20, 'zq9-2'), (3, 'three', 30, NULL);
CREATE TABLE vault (token varchar(40))`

// A desk is a proxy in front of a database of the test's own, and the person who decides.
type desk struct {
	*harness.Proxy
	server *testdb.Server
	db     *testdb.Database
}

func eachServer(t *testing.T, test func(t *testing.T, d desk)) {
	t.Helper()
	testdb.Each(t, servers, func(t *testing.T, s *testdb.Server) { test(t, newDesk(t, s, policy)) })
}

func newDesk(t *testing.T, s *testdb.Server, config string) desk {
	t.Helper()
	db := s.Empty(t)
	db.Exec(t, fixture)
	return desk{harness.Start(t, harness.Options{Config: config, Upstream: db.URL()}), s, db}
}

// either picks what differs between the engines.
func (d desk) either(postgres, mysql string) string {
	if d.server.Kind.IsPostgres() {
		return postgres
	}
	return mysql
}

// open gives one session on an address, through a real driver.
func (d desk) open(t *testing.T, address string) *sql.DB {
	t.Helper()
	driver := "pgx"
	if !d.server.Kind.IsPostgres() {
		u, _ := url.Parse(address)
		config := mysql.NewConfig()
		config.User, config.Net, config.Addr, config.DBName = u.User.Username(), "tcp", u.Host, d.db.Name
		config.Passwd, _ = u.User.Password()
		driver, address = "mysql", config.FormatDSN()
	}
	client, err := sql.Open(driver, address)
	if err != nil {
		t.Fatal(err)
	}
	client.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func (d desk) as(t *testing.T, role string) *sql.DB { return d.open(t, d.URL(d.db, role)) }

var heldAs = regexp.MustCompile(`sqlward: approval_required: proposal (\w+) `)

// propose sends a statement over the wire, and gives the id that it is held under.
func propose(t *testing.T, client *sql.DB, statement string, args ...any) string {
	t.Helper()
	_, err := client.ExecContext(t.Context(), statement, args...)
	if err == nil {
		t.Fatalf("%s ran at once", statement)
	}
	held := heldAs.FindStringSubmatch(err.Error())
	if held == nil {
		t.Fatalf("%s was not held: %v", statement, err)
	}
	return held[1]
}

func (d desk) command(t *testing.T, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), harness.Binary(t), append(append([]string{"proposals"}, args...), "--config", d.ConfigFile)...)
}

// run gives all that a command printed, which must hold no secret.
func run(t *testing.T, cmd *exec.Cmd) (output string, succeeded bool) {
	t.Helper()
	text, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Error(err)
	}
	lacks(t, string(text), canary, "DATA RACE", "panic:", "goroutine ")
	return string(text), err == nil
}

func (d desk) must(t *testing.T, args ...string) string {
	t.Helper()
	output, succeeded := run(t, d.command(t, args...))
	if !succeeded {
		t.Fatalf("%v failed:\n%s", args, output)
	}
	return output
}

func (d desk) mustFail(t *testing.T, args ...string) string {
	t.Helper()
	output, succeeded := run(t, d.command(t, args...))
	if succeeded {
		t.Fatalf("%v succeeded:\n%s", args, output)
	}
	return output
}

func (d desk) list(t *testing.T) (all []proposal.Proposal) {
	t.Helper()
	var log bytes.Buffer
	cmd := d.command(t, "list", "--json")
	cmd.Stderr = &log
	output, err := cmd.Output()
	if err = errors.Join(err, json.Unmarshal(output, &all)); err != nil {
		t.Fatalf("%v\n%s", err, &log)
	}
	return all
}

func (d desk) wantStatus(t *testing.T, id string, want proposal.Status) {
	t.Helper()
	for _, p := range d.list(t) {
		if p.ID == id && p.Status == want {
			return
		} else if p.ID == id {
			t.Fatalf("the proposal is %s (%s), want %s", p.Status, p.Outcome, want)
		}
	}
	t.Fatalf("%s is not listed", id)
}

func (d desk) wantValue(t *testing.T, query, want string) {
	t.Helper()
	if got := d.db.Value(t, query); got != want {
		t.Errorf("%s gives %q, want %q", query, got, want)
	}
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%.3000s", part, text)
		}
	}
}
