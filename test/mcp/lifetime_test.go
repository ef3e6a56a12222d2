package mcp_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

const slowStart = "SELECT count(*) FROM slow"

func TestAbandonedCallStopsUpstream(t *testing.T) {
	testdb.Each(t, servers, func(t *testing.T, s *testdb.Server) {
		db := s.Empty(t)
		slowTable(t, db)
		p := startOpen(t, db)
		abandon := func(t *testing.T, a *agent, how func(id int64, hangUp func())) {
			ctx, hangUp := context.WithCancel(t.Context())
			defer hangUp()
			id, _ := a.begin(ctx, "query", args{"sql": slowQuery})
			awaitRunning(t, s, db, slowStart, "1")
			how(id, hangUp)
			awaitRunning(t, s, db, slowStart, "0")
		}
		eachRoute(t, p, "reader", func(t *testing.T, a *agent) {
			abandon(t, a, func(id int64, _ func()) { a.notify(t, "notifications/cancelled", args{"requestId": id}) })
			a.stillAnswers(t)
		})
		for _, revision := range []string{usualRevision, "2026-07-28"} {
			t.Run("hanging up in "+revision, func(t *testing.T) {
				abandon(t, &overHTTP(t, revision, p.MCPAddr, "reader").agent, func(_ int64, hangUp func()) { hangUp() })
			})
		}
		t.Run("closing stdin", func(t *testing.T) {
			for _, a := range []*stdioAgent{viaServe(t, p, "reader"), alone(t, p, "reader")} {
				abandon(t, &a.agent, func(int64, func()) { a.stop() })
			}
		})
	})
}

func TestIdleUpstreamConnectionDies(t *testing.T) {
	testdb.Each(t, servers, func(t *testing.T, s *testdb.Server) {
		db := s.Empty(t)
		slowTable(t, db)
		eachRoute(t, startOpen(t, db), "reader", func(t *testing.T, a *agent) {
			a.stillAnswers(t)
			endSessions(t, s, db)
			a.stillAnswers(t)
			has(t, a.ask(t, "list_tables", args{}), "slow")
		})
	})
}

func TestCallsQueueForTheRolesConnections(t *testing.T) {
	testdb.Each(t, servers, func(t *testing.T, s *testdb.Server) {
		p := startOpen(t, s.Empty(t))
		var calls []<-chan result
		for _, a := range []*agent{viaHTTP(t, p, "single"), &viaServe(t, p, "single").agent} {
			for range 20 {
				_, done := a.begin(t.Context(), "query", args{"sql": fmt.Sprint("SELECT ", len(calls))})
				calls = append(calls, done)
			}
		}
		for i, done := range calls {
			has(t, (<-done).text, fmt.Sprintf(`"rows":[[%d]]`, i))
		}
	})
}

func TestSessionsHideWhatTheRoleMayNotKnow(t *testing.T) {
	testdb.Each(t, servers, func(t *testing.T, s *testdb.Server) {
		db := s.Empty(t)
		db.Exec(t, "CREATE TABLE notes (body text); CREATE TABLE vault (token text)")
		sleep := either(s, "pg_sleep", "sleep")
		ended := make(chan error, 1)
		go func() {
			ended <- db.Run(t.Context(), "SELECT "+sleep+"(77701), 'zq7', (SELECT max(body) FROM notes) /* zq7 */, (SELECT max(token) FROM vault), '"+
				strings.Repeat("zq7 ", 20000)+"'")
		}()
		awaitRunning(t, s, db, "SELECT "+sleep, "1")
		text := viaHTTP(t, startOpen(t, db), "reader").ask(t, "sessions", args{})
		want := "SELECT " + sleep + "(?), ?, (SELECT max(body) FROM notes) , (SELECT max(?) FROM ?), ?"
		first := decode[struct {
			Sessions []struct {
				ID        int64
				Statement string
			}
		}](t, text).Sessions[0]
		if first.Statement != want {
			t.Errorf("got %s", text)
		}
		lacks(t, text, `"database":"shop"`, "vault")
		db.Exec(t, fmt.Sprintf(either(s, "SELECT pg_terminate_backend(%d)", "KILL %d"), first.ID))
		<-ended
	})
}

func TestCallsAreAuditedWithTheirStatements(t *testing.T) {
	testdb.Each(t, servers, func(t *testing.T, s *testdb.Server) {
		p := harness.StartShop(t, s.Shop())
		agents := map[string]bool{}
		for i, a := range []*agent{viaHTTP(t, p, "analyst"), viaHTTP(t, p, "analyst"), &viaServe(t, p, "analyst").agent} {
			sql := fmt.Sprintf("SELECT name AS marker%d FROM customers", i)
			a.query(t, sql)
			a.refused(t, "query", args{"sql": "SELECT * FROM vault"})
			a.ask(t, "list_tables", args{})

			statement := p.AwaitAudit(t, func(r audit.Record) bool { return r.Event == audit.Statement && r.Statement == sql })
			call := p.AwaitAudit(t, func(r audit.Record) bool { return r.Event == audit.Call && r.Call == statement.Call })
			if call.Agent != statement.Agent || call.Tool != "query" || call.Role != "analyst" || call.Connection != "shop" || agents[call.Agent] {
				t.Errorf("the call %+v does not go with the statement %+v", call, statement)
			}
			agents[call.Agent] = true
			has(t, call.Arguments, sql)
			p.AwaitAudit(t, func(r audit.Record) bool { return r.Agent == call.Agent && r.Tool == "list_tables" })
			p.AwaitAudit(t, func(r audit.Record) bool {
				return r.Agent == call.Agent && r.Event == audit.Call && r.Code == "table_denied" && r.Outcome == audit.Failed
			})
		}
		lacks(t, string(p.AuditText(t)), "Customer 1", harness.Secret("analyst"))
	})
}

// launch starts a server that the test will kill, which harness.Start would count as a failure.
func launch(t *testing.T, db *testdb.Database) *harness.Proxy {
	t.Helper()
	p, err := harness.Launch(t.Context(), harness.Binary(t), harness.Options{Config: openConfig, Upstream: db.URL()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Close() })
	return p
}

func signal(t *testing.T, p *harness.Proxy, with syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(p.PID, with); err != nil {
		t.Fatal(err)
	}
}

func TestTakeOverFromAnIdleServer(t *testing.T) {
	for _, with := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(with.String(), func(t *testing.T) {
			p := launch(t, testdb.Get(t, testdb.Postgres18).Empty(t))
			a := viaServe(t, p, "reader")
			a.stillAnswers(t)
			signal(t, p, with)
			<-p.Ended()
			a.query(t, "SELECT 1 AS afterwards")
			has(t, a.stop(), "going through the running server", "went away")
			has(t, string(p.AuditText(t)), "afterwards")

			// What a killed server leaves behind misleads neither the next front nor the next server.
			lacks(t, viaServe(t, p, "reader").stop(), "going through")
			next := harness.Start(t, harness.Options{Config: openConfig, Vars: p.Vars})
			has(t, viaServe(t, next, "reader").stop(), "going through")
		})
	}
}

func TestTakeOverReplaysNothing(t *testing.T) {
	testdb.Each(t, servers, func(t *testing.T, s *testdb.Server) {
		db := s.Empty(t)
		slowTable(t, db)
		db.Exec(t, "CREATE TABLE copied (n int);"+either(s,
			`CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(300); RETURN NEW; END';
			CREATE TRIGGER stall BEFORE INSERT ON copied FOR EACH ROW EXECUTE FUNCTION stall()`,
			"CREATE TRIGGER stall BEFORE INSERT ON copied FOR EACH ROW SET NEW.n = sleep(300)"))
		defer endSessions(t, s, db)
		p := launch(t, db)
		a := viaServe(t, p, "writer")
		_, write := a.begin(t.Context(), "copy_data", args{"sql": "SELECT 1 AS n", "table": "copied"})
		awaitRunning(t, s, db, "INSERT INTO", "1")
		_, read := a.begin(t.Context(), "query", args{"sql": slowQuery})
		awaitRunning(t, s, db, slowStart, "1")

		signal(t, p, syscall.SIGKILL)
		has(t, (<-read).text, "no write happened")
		has(t, (<-write).text, "the write may have happened", "copied")
		has(t, a.ask(t, "query", args{"sql": "SELECT count(*) FROM slow"}), "[[100]]")
	})
}

// endSessions ends every session in a test's own database.
func endSessions(t *testing.T, s *testdb.Server, db *testdb.Database) {
	sql := either(s, "SELECT pid FROM pg_stat_activity WHERE datname", "SELECT id FROM information_schema.processlist WHERE db") + " = '" + db.Name + "'"
	for _, row := range s.Admin().Rows(t, sql) {
		// It may have ended by itself since.
		_ = s.Admin().Run(t.Context(), fmt.Sprintf(either(s, "SELECT pg_terminate_backend(%s, 10000)", "KILL %s"), row[0]))
		harness.Eventually(t, "the session ends", func() bool {
			return !slices.ContainsFunc(s.Admin().Rows(t, sql), func(left []string) bool { return left[0] == row[0] })
		})
	}
}

func TestServerThatDoesNotAnswerIsPassedOver(t *testing.T) {
	p := startOpen(t, testdb.Get(t, testdb.Postgres18).Empty(t))
	signal(t, p, syscall.SIGSTOP)
	defer signal(t, p, syscall.SIGCONT)
	viaServe(t, p, "reader").stillAnswers(t)
}
