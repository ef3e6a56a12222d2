//go:build linux && soak

// Package load_test holds sqlward's memory and CPU time to the size of its work, and to its stated limits.
// It measures the process and never the clock, so a busy machine changes little.
package load_test

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

const (
	kib = 1 << 10
	mib = 1 << 20
	// memoryCap ends a sqlward that asks for more. It counts address space, of which each thread's stack takes 8 MiB.
	memoryCap = 768 * mib

	// canary is in every secret.
	canary = "zq7-secret"
	people = 10_000
)

var bothEngines = []testdb.Kind{testdb.Postgres18, testdb.MySQL9}

const config = `
state_dir: ${STATE_DIR}
mcp: {listen: "${MCP_ADDR}"}
admin: {listen: "${ADMIN_ADDR}"}
connections:
  db: {upstream: "${UPSTREAM_URL}", listen: "${WIRE_ADDR}", sensitive: {people.secret: pseudonym}}
roles:
  usual: {secret: usual-secret, mode: write, tables: &all {db: "*"}}
  agent: {secret: agent-secret, mode: confirm, elicit: true, tables: *all, limits: {changed_rows: 100_000, time: 5m}}
  tight: {secret: tight-secret, tables: *all, limits: {time: 5m, scan_rows: 1000}}
  hasty: {secret: hasty-secret, tables: *all, limits: {time: 2s}}
  rationed: {secret: rationed-secret, tables: *all, limits: {rows_per_hour: 50, statements_per_minute: 100}}
  ample:
    secret: ample-secret
    mode: write
    tables: *all
    limits: {rows: 100_000_000, bytes: 4GiB, time: 10m, scan_rows: 1_000_000_000, changed_rows: 100_000, connections: 1100}
`

// A rig is a sqlward under the memory cap.
type rig struct {
	*harness.Proxy
	t  *testing.T
	db *testdb.Database
}

func eachEngine(t *testing.T, test func(*rig)) {
	t.Helper()
	for _, kind := range bothEngines {
		t.Run(string(kind), func(t *testing.T) { test(start(t, newDatabase(t, kind), harness.Options{Config: config})) })
	}
}

// servers are this package's own, since it would crowd other tests out of shared ones. They end with the process.
var servers = map[testdb.Kind]*testdb.Server{}

func newDatabase(t *testing.T, kind testdb.Kind) *testdb.Database {
	t.Helper()
	if servers[kind] == nil {
		server, err := testdb.Start(context.WithoutCancel(t.Context()), kind)
		check(t, err)
		servers[kind] = server
	}
	db := servers[kind].Empty(t)
	db.Exec(t, "CREATE TABLE people (id int PRIMARY KEY, secret varchar(40), visits int, note varchar(100)); CREATE TABLE notes (body text);"+
		"INSERT INTO people VALUES "+list(people, ", ", "(%[1]d, '"+canary+"-%[1]d', 0, '%0100[1]d')")+db.ForEngine("; ANALYZE people", "; ANALYZE TABLE people"))
	return db
}

func start(t *testing.T, db *testdb.Database, options harness.Options) *rig {
	t.Helper()
	options.Upstream = cmp.Or(options.Upstream, db.URL())
	r := &rig{harness.Start(t, options), t, db}
	check(t, unix.Prlimit(r.PID, unix.RLIMIT_DATA, &unix.Rlimit{Cur: memoryCap, Max: memoryCap}, nil))
	return r
}

// in gives the same rig for a subtest.
func (r *rig) in(t *testing.T) *rig { return &rig{r.Proxy, t, r.db} }

func (r *rig) dial(role string) (*testdb.Session, error) {
	return r.db.Through(r.WireAddr, url.UserPassword(role, harness.Secret(role))).Dial(r.t.Context())
}

func (r *rig) connect(role string) *testdb.Session {
	r.t.Helper()
	session, err := r.dial(role)
	check(r.t, err)
	r.t.Cleanup(session.Close)
	return session
}

// readAll counts the bytes of a result, and fails on a secret.
func readAll(rows *sql.Rows, err error) (size int, _ error) {
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	cells, targets := make([]sql.RawBytes, len(columns)), make([]any, len(columns))
	for i := range cells {
		targets[i] = &cells[i]
	}
	for err == nil && rows.Next() {
		err = rows.Scan(targets...)
		for _, cell := range cells {
			if size += len(cell); strings.HasPrefix(string(cell), canary) {
				return size, fmt.Errorf("a secret came through: %s", cell)
			}
		}
	}
	if err != nil {
		return size, err
	}
	return size, rows.Err()
}

func query(ctx context.Context, session *testdb.Session, text string) error {
	_, err := readAll(session.QueryContext(ctx, text))
	return err
}

// queryPrepared prepares a statement, runs it once and closes it.
func queryPrepared(ctx context.Context, session *testdb.Session, text string, args ...any) error {
	statement, err := session.PrepareContext(ctx, text)
	if err != nil {
		return err
	}
	defer statement.Close()
	_, err = readAll(statement.QueryContext(ctx, args...))
	return err
}

// A cost is what some work took of sqlward.
type cost struct {
	cpu       time.Duration
	allocated float64
	// peak is how far the resident memory rose.
	peak float64
}

func (c cost) String() string {
	return fmt.Sprintf("%s of CPU, %.1f MiB allocated, peak +%.1f MiB", c.cpu, c.allocated/mib, c.peak/mib)
}

func (r *rig) measure(work func()) cost {
	r.t.Helper()
	const resetPeak = "5" // see proc_pid_clear_refs(5)
	check(r.t, os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", r.PID), []byte(resetPeak), 0))
	before, resident := r.Metrics(r.t), r.status().VmRSS
	work()
	after := r.Metrics(r.t)
	rise := func(metric string) float64 { return after[metric] - before[metric] }
	return cost{
		cpu:       time.Duration(rise("process_cpu_seconds_total") * float64(time.Second)).Round(time.Millisecond),
		allocated: rise("go_memstats_alloc_bytes_total"),
		peak:      max(0, float64(r.status().VmHWM)-float64(resident)),
	}
}

func (r *rig) status() procfs.ProcStatus {
	r.t.Helper()
	process, err := procfs.NewProc(r.PID)
	check(r.t, err)
	status, err := process.NewStatus()
	check(r.t, err)
	return status
}

// list writes a format once for each number from 1 to count.
func list(count int, separator, format string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i+1)
	}
	return strings.Join(items, separator)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%.500v", err)
	}
}
