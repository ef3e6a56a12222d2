package proxy

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/engine"
	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
	"github.com/sqlward/sqlward/wire"
)

// The role has one seat, so a session that kept it would lock the next out.
const panicConfig = `
state_dir: %s
connections:
  main: {upstream: %q, listen: %q, sensitive: {t.secret: redact}}
roles:
  writer: {secret: writer-secret, mode: write, tables: {main: [t]}, limits: {connections: 1, scan_rows: 2, time: 1m}}
`

// A faultyEngine panics once, at the place that has been planted.
type faultyEngine struct {
	engine.Engine
	planted atomic.Value
}

func (e *faultyEngine) reach(place string) {
	if e.planted.CompareAndSwap(place, "") {
		panic("a fault planted in " + place)
	}
}

func (e *faultyEngine) Serve(ctx context.Context, client net.Conn, gate wire.Gate) error {
	return e.Engine.Serve(ctx, client, faultyGate{gate, e})
}

func (e *faultyEngine) ReadScans(plan []byte, request policy.Request, catalog *policy.Catalog, limit int64) ([]policy.Scan, error) {
	e.reach("a plan's check")
	return e.Engine.ReadScans(plan, request, catalog, limit)
}

func (e *faultyEngine) RebuildPlan(format policy.PlanFormat, row []byte) ([]byte, bool) {
	e.reach("a row")
	return e.Engine.RebuildPlan(format, row)
}

func (e *faultyEngine) Inspect(ctx context.Context, database string) (engine.Inspector, error) {
	inspector, err := e.Engine.Inspect(ctx, database)
	return faultyInspector{inspector, e}, err
}

type faultyGate struct {
	wire.Gate
	engine *faultyEngine
}

func (g faultyGate) Admit(ctx context.Context, login wire.Login, connect func(wire.Terms) error) (wire.Guard, error) {
	return g.Gate.Admit(ctx, login, func(terms wire.Terms) error {
		defer g.engine.reach("a login")
		return connect(terms)
	})
}

type faultyInspector struct {
	engine.Inspector
	engine *faultyEngine
}

func (i faultyInspector) Version(ctx context.Context) (engine.Version, error) {
	i.engine.reach("the catalog")
	return i.Inspector.Version(ctx)
}

type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

// A faultyProxy is a server in this process, in front of a database of its own.
type faultyProxy struct {
	*faultyEngine
	server     *Server
	db, writer *testdb.Database
	errors     logLines
}

func startFaulty(t *testing.T, server *testdb.Server) *faultyProxy {
	t.Helper()
	p := &faultyProxy{db: server.Empty(t), errors: make(logLines, 100)}
	p.db.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, n int, secret text); INSERT INTO t (id) VALUES (1), (2), (3), (4), (5); "+
		p.db.ForEngine("ANALYZE t", "ANALYZE TABLE t"))
	addr, err := child.FreeAddr(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Parse("sqlward.yaml", fmt.Appendf(nil, panicConfig, t.TempDir(), p.db.URL(), addr))
	if err == nil {
		p.server, err = Open(cfg, hclog.New(&hclog.LoggerOptions{Output: p.errors, Level: hclog.Error}))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.server.Close() })
	c := p.server.lineup.Load().connections["main"]
	p.faultyEngine, p.writer = &faultyEngine{Engine: c.engine}, p.db.Through(addr, url.UserPassword("writer", "writer-secret"))
	c.engine = p.faultyEngine
	if err := p.server.Listen(t.Context()); err != nil {
		t.Fatal(err)
	}
	return p
}

// run sends statements on a session of their own.
func (p *faultyProxy) run(ctx context.Context, statements ...string) error {
	session, err := p.writer.Dial(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	return session.Run(ctx, statements...)
}

// awaitNoSessions waits until the proxy has no client, and the database no session but the catalog's and the one that asks.
func (p *faultyProxy) awaitNoSessions(t *testing.T) {
	t.Helper()
	count := p.db.ForEngine("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'",
		"SELECT count(*) FROM information_schema.processlist WHERE db = database()")
	for deadline := time.Now().Add(time.Minute); p.server.clients.Load() > 0 || !slices.Contains([]string{"1", "2"}, p.db.Value(t, count)); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("a session is left")
		}
	}
}

func TestAPanicEndsOneSessionAndLeavesNothingBehind(t *testing.T) {
	testdb.Each(t, []testdb.Kind{testdb.Postgres18, testdb.MySQL9}, func(t *testing.T, server *testdb.Server) {
		p := startFaulty(t, server)
		explain := p.db.ForEngine("EXPLAIN", "EXPLAIN FORMAT=JSON") + " SELECT secret FROM t WHERE id = 1"
		for _, c := range []struct{ place, sql, told string }{
			{"a login", "SELECT 1", ""},
			{"a plan's check", "SELECT max(n) FROM t", wire.Faulted},
			{"a row", explain, wire.Faulted},
			{"the catalog", "SELECT * FROM nowhere", ""},
		} {
			p.planted.Store(c.place)
			err := p.run(t.Context(), "BEGIN", "UPDATE t SET n = 1 WHERE id = 1", c.sql)
			if err == nil || !strings.Contains(err.Error(), c.told) {
				t.Errorf("%s: the client got %v", c.place, err)
			}
			if line := <-p.errors; !strings.Contains(line, "a fault planted in "+c.place) {
				t.Errorf("%s: the log has %s", c.place, line)
			}
			p.awaitNoSessions(t)
			if err := p.run(t.Context(), "UPDATE t SET n = n WHERE id = 1"); err != nil || p.db.Value(t, "SELECT count(n) FROM t") != "0" {
				t.Errorf("after a fault in %s: %v", c.place, err)
			}
			p.awaitNoSessions(t)
		}
		logged := harness.Proxy{StateDir: p.server.Config().StateDir}
		logged.AwaitAudit(t, func(record harness.Record) bool { return record.Statement == explain && record.Outcome == audit.Failed })
	})
}
