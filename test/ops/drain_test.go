package ops_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

func awaitClosed(t *testing.T, address string) {
	t.Helper()
	harness.Eventually(t, address+" to close", func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		if err == nil {
			_ = conn.Close()
		}
		return err != nil
	})
}

// startDraining gives work a time to finish. The test says how the process is to end.
func startDraining(t *testing.T, db *testdb.Database, drainTime string) *stage {
	t.Helper()
	config := strings.Replace(baseConfig, "{shop: [items]}", "{shop: [items, people]}", 1)
	return launch(t, db, harness.Options{Config: config, Upstream: db.URL(), Flags: []string{"--drain-time", drainTime}})
}

// launch is start for a process that may not end cleanly.
func launch(t *testing.T, db *testdb.Database, options harness.Options) *stage {
	t.Helper()
	p, err := harness.Launch(t.Context(), harness.Binary(t), options)
	check(t, err)
	t.Cleanup(func() {
		if t.Failed() || strings.Contains(p.Output(), "DATA RACE") {
			t.Errorf("sqlward's output:\n%s", p.Output())
		}
		check(t, p.Close())
	})
	return &stage{Proxy: p, db: db}
}

func TestSIGTERMLetsWorkFinish(t *testing.T) {
	onEach(t, func(t *testing.T, db *testdb.Database) {
		s := startDraining(t, db, "1h")
		running, writer, a := s.connect(t, "reader"), s.connect(t, "writer"), s.agent(t, "reader-secret")
		writer.mustRun(t, "BEGIN", "INSERT INTO people (id) VALUES (2)")
		unlock := s.lockItems(t)
		results := make(chan string, 2)
		go func() {
			value, _ := running.value(within(t), readStock) // an error leaves it empty
			results <- value
		}()
		go func() { results <- a.query(within(t), readStock).text }()
		s.awaitBlocked(t, "2")

		s.signal(t, syscall.SIGTERM)
		s.awaitReadiness(t, http.StatusServiceUnavailable, "shutting down")
		has(t, s.probe(t, "/healthz").text, "ok")
		awaitClosed(t, s.WireAddr)
		awaitClosed(t, s.MCPAddr)
		unlock()
		has(t, <-results, "10")
		has(t, <-results, "10")
		writer.mustRun(t, "INSERT INTO people (id) VALUES (3)", "COMMIT")
		s.awaitExit(t)
		check(t, s.Stop())

		has(t, db.Value(t, "SELECT count(*) FROM people"), "3")
		has(t, string(s.AuditText(t)), `"COMMIT"`, `"tool":"query"`)
	})
}

func TestIdleClientsAreToldWhyAndHoldNothingUp(t *testing.T) {
	onEach(t, func(t *testing.T, db *testdb.Database) {
		s := startDraining(t, db, "1h")
		idle := s.connectRaw(t)
		a := s.agent(t, "reader-secret")
		stream := a.listen(t)
		has(t, a.query(within(t), readStock).text, "[[10]]")
		has(t, overStdio(t, command(t, "mcp", "--config", s.ConfigFile, "--role", "reader")).query(t, readStock), "[[10]]")
		for _, address := range []string{s.WireAddr, s.MCPAddr, s.Vars["ADMIN_ADDR"]} {
			dialRaw(t, address)
		}

		check(t, s.Stop())
		farewell, _ := io.ReadAll(idle) // the words are what counts
		has(t, string(farewell), either(db, "57P01", "\xff\x1d\x04#08S01"), "sqlward is shutting down")
		_, err := io.Copy(io.Discard, stream)
		check(t, err)
	})
}

// connectRaw logs in and hands over the socket, since drivers hide what arrives on an idle one.
func (s *stage) connectRaw(t *testing.T) net.Conn {
	t.Helper()
	if s.db.Server.Kind.IsPostgres() {
		conn, err := pgconn.Connect(within(t), s.URL(s.db, "reader"))
		check(t, err)
		t.Cleanup(func() { _ = conn.Conn().Close() })
		return conn.Conn()
	}
	raw := dialRaw(t, s.WireAddr)
	_, err := client.ConnectWithDialer(within(t), "tcp", s.WireAddr, "reader", "reader-secret", s.db.Name,
		func(context.Context, string, string) (net.Conn, error) { return raw, nil })
	check(t, err)
	return raw
}

func TestWorkThatOutlastsTheDrainIsRolledBack(t *testing.T) {
	onEach(t, func(t *testing.T, db *testdb.Database) {
		s := startDraining(t, db, "200ms")
		running := s.connect(t, "reader")
		s.connect(t, "writer").mustRun(t, "BEGIN", "INSERT INTO people (id) VALUES (2)")
		defer s.lockItems(t)()
		failure := make(chan error)
		go func() {
			_, err := running.value(within(t), readStock)
			failure <- err
		}()
		s.awaitBlocked(t, "1")

		check(t, s.Stop())
		wantError(t, <-failure)
		s.awaitBlocked(t, "0")
		has(t, db.Value(t, "SELECT count(*) FROM people"), "1")
		has(t, s.Output(), "did not finish in time")
		has(t, string(s.AuditText(t)), readStock)
	})
}

func TestASecondSignalStopsAtOnce(t *testing.T) {
	s := startDraining(t, onOne(t), "1h")
	s.connect(t, "writer").mustRun(t, "BEGIN", "UPDATE items SET stock = 11 WHERE id = 1")
	s.signal(t, syscall.SIGTERM)
	s.awaitReadiness(t, http.StatusServiceUnavailable, "shutting down")
	s.signal(t, syscall.SIGTERM)
	s.awaitExit(t)
	has(t, s.db.Value(t, readStock), "10")
}
