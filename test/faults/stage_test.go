//go:build linux

// Package faults_test breaks the database, sqlward, the client and the disk under the real binary,
// and holds what each client was told against the data and the audit log.
package faults_test

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

const (
	// canary is in every secret.
	canary = "zq7-secret"
	people = 200
	// patience bounds every wait, so that a hang fails instead.
	patience = time.Minute
)

var servers = []testdb.Kind{testdb.Postgres18, testdb.MySQL9, testdb.MariaDB}

const config = `
state_dir: ${STATE_DIR}
mcp: {listen: "${MCP_ADDR}"}
admin: {listen: "${ADMIN_ADDR}"}
connections:
  db:
    upstream: ${UPSTREAM_URL}
    listen: ${WIRE_ADDR}
    sensitive: {"*.secret": redact}
roles:
  writer:
    secret: writer-secret
    mode: write
    tables: {db: [people, ledger]}
  agent:
    secret: agent-secret
    mode: confirm
    tables: {db: [ledger]}
`

// A stage is a sqlward with a relay on each side: client, front, sqlward, back, database.
type stage struct {
	*harness.Proxy
	t  *testing.T
	db *testdb.Database

	fuse                     atomic.Pointer[fuse]
	back, wire, mcp, console *relay
	browser                  *http.Client
	// browserKey is what the login gives the browser to put in each form.
	browserKey string
	ledger
}

func eachServer(t *testing.T, test func(*stage)) {
	t.Helper()
	testdb.Each(t, servers, func(t *testing.T, server *testdb.Server) { test(newStage(t, server.Empty(t))) })
}

func newStage(t *testing.T, db *testdb.Database) *stage {
	t.Helper()
	var rows []string
	for id := range people {
		rows = append(rows, fmt.Sprintf("(%d, '%s-%[1]d', '%0300[1]d')", id, canary))
	}
	db.Exec(t, "CREATE TABLE ledger (entry int, part int); CREATE TABLE people (id int PRIMARY KEY, secret varchar(40), note text);"+
		"INSERT INTO people VALUES "+strings.Join(rows, ", "))

	s := &stage{t: t, db: db}
	s.back = newRelay(t, db.Addr, &s.fuse)
	s.Proxy = harness.Start(t, harness.Options{Config: config, Upstream: db.Through(s.back.addr, url.UserPassword(db.Login())).URL()})
	s.back.spare() // the catalog's own session
	front := func(name string) *relay { return newRelay(t, func() string { return s.Vars[name] }, &s.fuse) }
	s.wire, s.mcp, s.console = front("WIRE_ADDR"), front("MCP_ADDR"), front("ADMIN_ADDR")
	return s
}

func (s *stage) restart() {
	s.t.Helper()
	check(s.t, s.Restart(s.t.Context()))
	s.back.spare()
}

func (s *stage) dial(ctx context.Context, role string) (*testdb.Session, error) {
	return s.db.Through(s.wire.addr, url.UserPassword(role, harness.Secret(role))).Dial(ctx)
}

func (s *stage) connect(role string) *testdb.Session {
	s.t.Helper()
	session, err := s.dial(s.t.Context(), role)
	check(s.t, err)
	s.t.Cleanup(session.Close)
	return session
}

func (s *stage) sqlward(args ...string) {
	s.t.Helper()
	output, err := exec.CommandContext(s.t.Context(), harness.Binary(s.t), append(args, "--config", s.ConfigFile)...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("sqlward %q: %v\n%s", args, err, output)
	}
}

// reload edits the config, and waits until it is in force.
func (s *stage) reload(oldAndNew ...string) {
	s.t.Helper()
	const done = "reloaded the config"
	text, err := os.ReadFile(s.ConfigFile)
	check(s.t, err)
	before := strings.Count(s.Output(), done)
	check(s.t, os.WriteFile(s.ConfigFile+"~", []byte(strings.NewReplacer(oldAndNew...).Replace(string(text))), 0o600))
	check(s.t, os.Rename(s.ConfigFile+"~", s.ConfigFile))
	s.eventually("the reload", func() bool { return strings.Count(s.Output(), done) > before })
}

// holdings are what sqlward could leak.
type holdings struct{ goroutines, descriptors, upstreams int }

func (s *stage) holdings() holdings {
	h := holdings{goroutines: int(s.Metrics(s.t)["go_goroutines"]), upstreams: s.back.open()}
	descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", s.PID))
	check(s.t, err)
	for _, descriptor := range descriptors {
		// The state store's pool grows and shrinks by itself.
		if target, err := os.Readlink(descriptor); err == nil && !strings.Contains(target, "state.db") {
			h.descriptors++
		}
	}
	return h
}

// atRest gives the least of several readings, since some work is always going on in the background.
func (s *stage) atRest() holdings {
	s.AwaitAudit(s.t, func(harness.Record) bool { return true }) // the first record starts the work of anchoring
	least := s.holdings()
	for range 5 {
		time.Sleep(10 * time.Millisecond)
		next := s.holdings()
		least = holdings{min(least.goroutines, next.goroutines), min(least.descriptors, next.descriptors), min(least.upstreams, next.upstreams)}
	}
	return least
}

// scrapeNoise allows for Prometheus's Gather, which starts further workers while it waits for a metric. A leak adds up past it over the faults.
const scrapeNoise = 2

func (s *stage) wantNothingLeft(before holdings, after string) {
	s.t.Helper()
	var now holdings
	if !comesTrue(func() bool {
		now = s.holdings()
		return now.goroutines <= before.goroutines+scrapeNoise && now.descriptors <= before.descriptors && now.upstreams <= before.upstreams
	}) {
		s.t.Fatalf("after %s, sqlward holds %+v; it held %+v", after, now, before)
	}
}

// finish stops sqlward, and checks everything that must hold whatever has happened.
func (s *stage) finish() {
	s.t.Helper()
	// These wait for every transaction that has touched the tables.
	s.db.Exec(s.t, s.db.ForEngine("SET lock_timeout = '30s'; BEGIN; LOCK ledger, people; COMMIT",
		"SET lock_wait_timeout = 30; LOCK TABLES ledger WRITE, people WRITE; UNLOCK TABLES"))
	check(s.t, s.Stop())
	s.eventually("the last upstream session to close", func() bool { return s.back.open() == 0 })
	for _, front := range []*relay{s.wire, s.mcp, s.console} {
		if front.sawSecret.Load() {
			s.t.Error("a secret reached the client")
		}
	}
	s.sqlward("audit", "verify")
	s.reconcile()
}

func (s *stage) eventually(what string, holds func() bool) {
	s.t.Helper()
	if !comesTrue(holds) {
		s.t.Fatalf("gave up waiting for %s", what)
	}
}

func comesTrue(holds func() bool) bool {
	for giveUp, pause := time.Now().Add(patience), time.Millisecond; !holds(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(giveUp) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
