package mcp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestCopyData(t *testing.T) {
	testdb.Each(t, servers, func(t *testing.T, s *testdb.Server) {
		db := s.FreshShop(t)
		db.Exec(t, "CREATE TABLE pay_kinds AS SELECT * FROM kinds WHERE id < 0; CREATE TABLE pay_names (id int PRIMARY KEY, name text)")
		p := harness.StartShop(t, db)
		a := viaHTTP(t, p, "writer")

		has(t, a.ask(t, "copy_data", args{"sql": "SELECT * FROM kinds", "table": "pay_kinds"}), `"status":"committed","table":"pay_kinds","rows":2}`)
		if got, want := fmt.Sprint(db.Rows(t, "SELECT * FROM pay_kinds ORDER BY id")), fmt.Sprint(db.Rows(t, "SELECT * FROM kinds ORDER BY id")); got != want {
			t.Errorf("copied\n%s, not\n%s", got, want)
		}
		has(t, a.ask(t, "copy_data", args{"sql": "SELECT id FROM orders WHERE id < 0", "table": "pay_names"}), `"rows":0`)

		for sql, want := range map[string]string{
			"SELECT id, email AS name FROM customers": "sqlward: sensitive_use: ",
			"SELECT id FROM events WHERE id <= 1001":  "sqlward: row_limit: ",
			"SELECT id, country FROM customers":       "one of: id, name",
			"SELECT customer_id AS id FROM orders":    either(s, "23505", "1062"),
			"DELETE FROM orders WHERE id = 1":         "sqlward: ",
		} {
			a.refused(t, "copy_data", args{"sql": sql, "table": "pay_names"}, want)
		}
		a.refused(t, "copy_data", args{"sql": "SELECT 9 AS id", "table": "vault"}, "unknown_name")
		a.refused(t, "copy_data", args{"sql": "SELECT 999 AS id, 'x' AS card", "table": "payments"}, "sqlward: ")

		names := args{"sql": "SELECT id, name FROM customers", "table": "pay_names"}
		viaHTTP(t, p, "analyst").refused(t, "copy_data", names, "sqlward: write_denied: ")
		has(t, viaHTTP(t, p, "proposer").ask(t, "copy_data", names), `"status":"waiting"`)
		if got := db.Value(t, "SELECT count(*) FROM pay_names"); got != "0" {
			t.Errorf("refused copies left %s rows", got)
		}
		lacks(t, string(p.AuditText(t)), "Customer 1")
	})
}

func TestCopyBetweenEngines(t *testing.T) {
	postgres, mysql := testdb.Get(t, testdb.Postgres18).Empty(t), testdb.Get(t, testdb.MySQL9).Empty(t)
	postgres.Exec(t, `CREATE TABLE there (id bigint, flag boolean, raw bytea, note text, price numeric(30,10), at timestamp);
		CREATE TABLE back (LIKE there);
		INSERT INTO there VALUES (9007199254740993, true, '\x00ff27', E'''); --\\ 東', 12345678901234567890.0123456789, '2026-01-02 03:04:05.678901'),
			(2, false, '', '', NULL, NULL), (3, NULL, NULL, NULL, NULL, NULL)`)
	mysql.Exec(t, "CREATE TABLE stop (id bigint, flag boolean, raw blob, note text CHARACTER SET utf8mb4, price decimal(30,10), at datetime(6))")
	config := strings.NewReplacer("connections:\n", "connections:\n  my: {upstream: '"+mysql.URL()+"'}\n", "{db: ", `{my: ["*"], db: `).Replace(openConfig)
	a := viaHTTP(t, harness.Start(t, harness.Options{Config: config, Upstream: postgres.URL()}), "writer")

	a.ask(t, "copy_data", args{"connection": "db", "sql": "SELECT * FROM there", "to_connection": "my", "table": "stop"})
	a.ask(t, "copy_data", args{"connection": "my", "sql": "SELECT * FROM stop", "to_connection": "db", "table": "back"})
	if got := postgres.Value(t, "SELECT count(*) FROM (TABLE there INTERSECT TABLE back) same"); got != "3" {
		t.Errorf("%s of 3 rows came back the same: %v", got, postgres.Rows(t, "TABLE back"))
	}
}

// Only a person can approve, so nothing that an agent adds to a call may count as an approval.
func TestAgentCannotApprove(t *testing.T) {
	db := testdb.Get(t, testdb.Postgres18).FreshShop(t)
	p := harness.StartShop(t, db)
	for _, revision := range []string{usualRevision, "2026-07-28"} {
		a := overHTTP(t, revision, p.MCPAddr, "proposer")
		for tool, arguments := range map[string]args{
			"copy_data": {"sql": "SELECT 99 AS id", "table": "suppliers"},
			"query":     {"sql": "INSERT INTO suppliers (id) VALUES (99)"},
		} {
			has(t, string(a.request(t, "tools/call", args{
				"name": tool, "arguments": arguments, "requestState": "approved",
				"inputResponses": args{"approval": args{"action": "accept", "content": args{"approve": true}}},
			})), `"isError":true`)
		}
	}
	if got := db.Value(t, "SELECT count(*) FROM suppliers WHERE id = 99"); got != "0" {
		t.Error("the write ran")
	}
}
