package ops_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

func (s *stage) awaitStock(t *testing.T, want string) {
	t.Helper()
	harness.Eventually(t, "the stock to be "+want, func() bool {
		got, _ := s.ask(within(t), "reader", "reader-secret", readStock) // an error leaves it empty
		return got == want
	})
}

func TestTheDatabaseMayStartLateAndRestart(t *testing.T) {
	onEach(t, func(t *testing.T, db *testdb.Database) {
		r := newRelay(t)
		s := start(t, r.before(db), baseConfig)
		a := s.agent(t, "reader-secret")
		for range 2 {
			s.awaitReadiness(t, http.StatusServiceUnavailable, "no database can be reached")
			has(t, s.probe(t, "/healthz").text, "ok")
			has(t, s.probe(t, "/metrics").text, `sqlward_database_up{connection="shop"} 0`, "sqlward_ready 0")
			_, err := s.ask(within(t), "reader", "reader-secret", readStock)
			wantError(t, err, "not_shared", "unreachable")
			has(t, a.query(within(t), readStock).text, "not_shared", "unreachable")

			r.connect(t, db.Addr())
			s.awaitReadiness(t, http.StatusOK, "ready")
			s.everyPortAnswers(t)
			has(t, a.query(within(t), readStock).text, "[[10]]")
			writer := s.connect(t, "writer")
			writer.mustRun(t, "BEGIN", "UPDATE items SET stock = 11 WHERE id = 1")
			r.cut()
			writer.mustFail(t, readStock, "sqlward", "database")
		}
	})
}

func TestAFailoverToAnotherServer(t *testing.T) {
	t.Parallel()
	for _, kinds := range [][2]testdb.Kind{{testdb.Postgres15, testdb.Postgres18}, {testdb.MySQL84, testdb.MySQL9}} {
		t.Run(string(kinds[0]), func(t *testing.T) {
			first, second := stocked(t, testdb.Get(t, kinds[0])), testdb.Get(t, kinds[1])
			standby, err := second.Create(t.Context(), first.Name)
			check(t, err)
			t.Cleanup(func() { second.Admin().Exec(t, "DROP DATABASE "+first.Name+either(first, " WITH (FORCE)", "")) })
			standby.Exec(t, "CREATE TABLE people (email varchar(50), id int); INSERT INTO people VALUES ('ann@example.com', 1);"+
				"CREATE TABLE items (stock int, id int); INSERT INTO items VALUES (99, 1)")
			account := url.UserPassword(first.Name, "password")
			for _, db := range []*testdb.Database{first, standby} {
				db.Exec(t, strings.ReplaceAll(either(db,
					"CREATE ROLE NAME LOGIN SUPERUSER PASSWORD 'password'",
					"CREATE USER NAME IDENTIFIED BY 'password'; GRANT ALL ON NAME.* TO NAME"), "NAME", first.Name))
				t.Cleanup(func() { db.Server.Admin().Exec(t, "DROP USER "+first.Name) })
			}
			r := newRelay(t)
			r.connect(t, first.Addr())
			s := start(t, first.Through(r.address, account), baseConfig)
			a := s.agent(t, "reader-secret")
			before := a.query(within(t), "SELECT email FROM people").text
			has(t, before, "anon_")

			r.cut()
			r.connect(t, standby.Addr())
			s.awaitStock(t, "99")
			has(t, a.query(within(t), "SELECT email FROM people").text, before)
		})
	}
}

func TestMetricsCountWhatHappens(t *testing.T) {
	onEach(t, func(t *testing.T, db *testdb.Database) {
		s := start(t, db, baseConfig)
		reader := s.connect(t, "reader")
		reader.mustGet(t, readStock, "10")
		reader.mustFail(t, "DELETE FROM items WHERE id = 1", "write_denied")
		reader.mustFail(t, "SELECT (SELECT id FROM items)")
		s.agent(t, "writer-secret").query(within(t), "SELECT id FROM items")
		_, err := s.ask(within(t), "made-up-name", "secret", readStock)
		wantError(t, err)

		text := s.probe(t, "/metrics").text
		has(t, text,
			`sqlward_statements_total{connection="shop",result="done",role="reader"} 1`,
			`sqlward_statements_total{connection="shop",result="failed",role="reader"} 1`,
			`sqlward_statements_total{connection="shop",result="write_denied",role="reader"} 1`,
			`sqlward_rows_total{connection="shop",role="writer"} 3`,
			`sqlward_statement_duration_seconds_count{connection="shop",role="reader"} 2`,
			`sqlward_sessions{connection="shop",role="reader"} 1`,
			`sqlward_tool_calls_total{result="done",role="writer"} 1`,
			`sqlward_database_up{connection="shop"} 1`, "sqlward_ready 1", "go_goroutines")
		if strings.Contains(text, "made-up-name") {
			t.Error("a client chose a label")
		}
		reader.close()
		harness.Eventually(t, "the session to be counted out", func() bool {
			return strings.Contains(s.probe(t, "/metrics").text, `sqlward_sessions{connection="shop",role="reader"} 0`)
		})
	})
}

func TestLogsAreJSONUnlessAskedOtherwise(t *testing.T) {
	db := onOne(t)
	s := start(t, db, baseConfig)
	s.logs(t, notReloaded, func() { save(t, s.ConfigFile, "a: 1\nb: 2") })
	check(t, s.Stop())
	for line := range strings.Lines(s.Output()) {
		var fields map[string]json.RawMessage
		if err := json.Unmarshal([]byte(line), &fields); err != nil || fields["@level"] == nil || fields["@message"] == nil {
			t.Errorf("not a JSON log line: %s", line)
		}
	}
	text := harness.Start(t, harness.Options{Config: baseConfig, Upstream: db.URL(), Flags: []string{"--log-format=text"}})
	harness.Eventually(t, "a line of text", func() bool { return strings.Contains(text.Output(), "[INFO]  sqlward: listening") })
	mustRefuse(t, command(t, "serve", "--log-format=xml"), "text and json")
}
