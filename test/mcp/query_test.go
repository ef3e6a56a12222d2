package mcp_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/test/conformance"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestQuery(t *testing.T) {
	checks := []struct {
		name string
		run  func(*testing.T, *testdb.Server, *agent)
	}{
		{"values are exact", valuesAreExact},
		{"parameters are exact", parametersAreExact},
		{"masked columns are marked", maskedColumnsAreMarked},
		{"no column is lost", noColumnIsLost},
		{"truncated only if rows were left out", truncatedOnlyIfRowsWereLeftOut},
		{"no state passes between calls", noStatePassesBetweenCalls},
		{"errors help", errorsHelp},
	}
	testdb.Each(t, servers, func(t *testing.T, s *testdb.Server) {
		tokyo := harness.Options{Config: conformance.Config, Upstream: s.Shop().URL(), Env: []string{"TZ=Asia/Tokyo"}}
		eachRoute(t, harness.Start(t, tokyo), "writer", func(t *testing.T, a *agent) {
			for _, check := range checks {
				t.Run(check.name, func(t *testing.T) {
					check.run(t, s, a)
					a.stillAnswers(t)
				})
			}
		})
	})
}

func valuesAreExact(t *testing.T, s *testdb.Server, a *agent) {
	at := s.Shop().Value(t, "SELECT at FROM kinds WHERE id = 1")
	want := either(s,
		`[[1,"9007199254740993","1234567890123456789.0123456789","0.1",true,"\\x00ff10","2026-02-28","`+at+`","1 day 02:03:04",`+
			`"123e4567-e89b-12d3-a456-426614174000","{\"n\": 9007199254740993}","{1,NULL,3}"],`+
			`[2,null,null,"NaN",null,"\\x","infinity",null,null,null,"null","{}"]]`,
		`[[1,"18446744073709551615","1234567890123456789.0123456789","0.1","0x01","0x00ff10","2026-02-28","2026-03-29 01:30:00.123456",`+
			`"-26:03:04","m","{\"n\": 9007199254740993}"],[2,null,null,null,null,"0x",null,null,null,null,"null"]]`)
	has(t, a.ask(t, "query", args{"sql": "SELECT * FROM kinds ORDER BY id"}), want)
	has(t, a.ask(t, "query", args{"sql": "SELECT * FROM kinds WHERE id > " + either(s, "$1", "?") + " ORDER BY id", "params": []int{0}}), want)
	has(t, a.ask(t, "query", args{"sql": "SELECT '', NULL, 9007199254740991, -9007199254740992, created_at FROM customers WHERE id = 1"}),
		`[["",null,9007199254740991,"-9007199254740992","2026-01-02 00:00:00"]]`)
}

func parametersAreExact(t *testing.T, s *testdb.Server, a *agent) {
	sql := either(s, "SELECT id FROM kinds WHERE big = $1 AND exact = $2", "SELECT id FROM kinds WHERE big = ? AND exact = ?")
	big, neighbour := either[json.Number](s, "9007199254740993", "18446744073709551615"), either[json.Number](s, "9007199254740992", "18446744073709551614")
	const exact, inexact = json.Number("1234567890123456789.0123456789"), json.Number("1234567890123456789.0123456788")
	for _, c := range []struct {
		big, exact any
		rows       int
	}{{big, exact, 1}, {string(big), string(exact), 1}, {neighbour, exact, 0}, {big, inexact, 0}, {nil, exact, 0}} {
		if got := a.query(t, sql, c.big, c.exact); len(got.Rows) != c.rows {
			t.Errorf("%v matched %d rows", c, len(got.Rows))
		}
	}
	has(t, a.ask(t, "query", args{"sql": either(s, "SELECT $1, $2, $3::text", "SELECT ?, ?, ?"), "params": []any{"'); --\\\"\n\x01東", "", nil}}),
		`[["'); --\\\"\n\u0001東","",null]]`)
	has(t, a.ask(t, "query", args{"sql": "SELECT id FROM orders ORDER BY id LIMIT " + either(s, "$1", "?"), "params": []string{"2"}}), `[[1],[2]]`)
	a.refused(t, "query", args{"sql": sql, "params": []int{1}}, "2")
}

func maskedColumnsAreMarked(t *testing.T, s *testdb.Server, a *agent) {
	has(t, a.ask(t, "query", args{"sql": "SELECT id, email FROM customers WHERE id = 1"}),
		`{"columns":[{"name":"id","type":"`+either(s, "int4", "int")+`"},{"name":"email","type":"`+either(s, "text", "varchar")+
			`","masked":true}],"rows":[[1,"anon_`, `"]],"truncated":false}`)
	if got := a.query(t, "SELECT ssn, name FROM customers WHERE id = 0"); !got.Columns[0].Masked || got.Columns[1].Masked {
		t.Errorf("with no rows, the columns are %v", got.Columns)
	}
	lacks(t, a.ask(t, "query", args{"sql": "SELECT email FROM suppliers"}), "masked")
}

func noColumnIsLost(t *testing.T, _ *testdb.Server, a *agent) {
	const join = "SELECT o.id, c.id, c.name FROM orders o JOIN customers c ON c.id = o.customer_id WHERE o.id = "
	has(t, a.ask(t, "query", args{"sql": join + "1"}), `[[1,2,"Customer 2"]]`)
	if got := a.query(t, join+"0"); len(got.Columns) != 3 || got.Columns[1].Name != "id" || got.Rows == nil || len(got.Rows) != 0 {
		t.Errorf("with no rows, got %+v", got)
	}
}

func truncatedOnlyIfRowsWereLeftOut(t *testing.T, s *testdb.Server, a *agent) {
	for _, c := range []struct {
		sql       string
		rows      int
		truncated bool
	}{
		{"SELECT id FROM orders ORDER BY id " + either(s, "FETCH FIRST 150 ROWS ONLY", "LIMIT 150"), 150, false},
		{"SELECT id FROM orders " + either(s, "LIMIT ALL", "LIMIT 18446744073709551615"), 200, false},
		{"WITH e AS (SELECT id FROM events WHERE id <= 1000) SELECT * FROM e", 1000, false},
		{"SELECT id FROM events WHERE id <= 1001", 1000, true},
		{"SELECT repeat('x', 100000) FROM orders", 2, true},
		{"SELECT repeat('x', 300000)", 0, true},
	} {
		if got := a.query(t, c.sql); len(got.Rows) != c.rows || got.Truncated != c.truncated {
			t.Errorf("%s gave %d rows, truncated %t", c.sql, len(got.Rows), got.Truncated)
		}
	}
	wide := a.ask(t, "query", args{"sql": "SELECT repeat(" + either(s, "$1", "?") + ", 500) FROM events WHERE id <= 900", "params": []string{`"`}})
	if len(wide) > 256<<10 || len(wide) < 254<<10 || !decode[queryAnswer](t, wide).Truncated {
		t.Errorf("an answer cut for its size has %d bytes", len(wide))
	}
}

func noStatePassesBetweenCalls(t *testing.T, s *testdb.Server, a *agent) {
	for _, sql := range append(either(s,
		[]string{"SET timezone = 'Asia/Tokyo'", "SELECT set_config('timezone', 'UTC', false)", "SELECT pg_advisory_lock(1)", "COPY orders TO STDOUT"},
		[]string{"SET time_zone = '+09:00'", "SELECT @a := 1", "SELECT GET_LOCK('a', 0)", "USE shop"}),
		"BEGIN", "SELECT id FROM orders FOR UPDATE", "UPDATE orders SET note = 'x' WHERE id = 0", "SELECT 1; SELECT 2") {
		a.refused(t, "query", args{"sql": sql}, "sqlward: ")
	}
}

func errorsHelp(t *testing.T, s *testdb.Server, a *agent) {
	a.refused(t, "query", args{"sql": "SELECT totl FROM orders"}, "total")
	a.refused(t, "query", args{"sql": "SELECT table_name FROM information_schema.tables"}, "sqlward: table_denied: ", "list_tables")
	lacks(t, a.refused(t, "query", args{"sql": "SELECT * FROM vaul"}, "vaul"), "vault")
	a.refused(t, "query", args{"sql": "SELECT id FROM customers WHERE ssn = 'x'"}, "sqlward: sensitive_use: ", "ssn")
	a.refused(t, "query", args{"sql": "SELECT (SELECT id FROM orders)"}, either(s, "(SQLSTATE 21000)", "(error 1242)"))
	a.refused(t, "query", args{"sql": "SELECT '" + strings.Repeat("x", 2<<20) + "'"}, "sqlward: unparsable: ")
	a.refused(t, "query", args{"query": "SELECT 1"}, `no argument "query"`, "sql, params")
	a.refused(t, "query", args{}, "needs the argument sql")
	a.refused(t, "query", args{"sql": "SELECT 1", "params": "1"}, "params must be a JSON array")
	a.refused(t, "query", args{"sql": "SELECT 1", "connection": "shpo"}, "sqlward: unknown_name: ", "shop (")
	a.refused(t, "query", args{"sql": "SELECT 1", "database": "nowhere"}, "nowhere")
}

// With parameters MySQL sends binary values, which must come out as its own text does.
func TestMySQLBinaryValuesReadAsText(t *testing.T) {
	testdb.Each(t, testdb.AllMySQL, func(t *testing.T, s *testdb.Server) {
		db := s.Empty(t)
		db.Exec(t, "CREATE TABLE v (d double, f float, fixed double(8,3), z int(5) zerofill, y year, t time(2), at datetime(3), whole datetime, bits bit(10))")
		for n := range strings.FieldsSeq("0 0.1 -2.5 1e14 1e15 1e-15 1e-16 1234567890123456.8 1.2345678901234567e16 1234567.8 1.2345678e-10 3e38") {
			db.Exec(t, fmt.Sprintf("INSERT INTO v (d, f) VALUES (%s, %[1]s)", n))
		}
		db.Exec(t, `INSERT INTO v VALUES (1, 1, 1.5, 42, 2026, '-838:00:00.5', '2026-01-01', '2026-01-01', 513),
			(1, 1, 0, 0, 0, '00:00:00', '2026-01-01 01:02:03.04', '2026-01-01 01:02:03', 0)`)
		a := viaHTTP(t, startOpen(t, db), "reader")
		text := a.ask(t, "query", args{"sql": "SELECT * FROM v"})
		has(t, text, `["1e15","1e15",null`, `"1.500","00042",2026,"-838:00:00.50","2026-01-01 00:00:00.000","2026-01-01 00:00:00","0x0201"]`)
		has(t, a.ask(t, "query", args{"sql": "SELECT * FROM v WHERE ?", "params": []bool{true}}), text)
	})
}

func TestAChangeSentAsAQueryIsPointedToProposing(t *testing.T) {
	a := viaHTTP(t, harness.StartShop(t, testdb.Get(t, testdb.Postgres18).Shop()), "proposer")
	a.refused(t, "query", args{"sql": "DELETE FROM orders WHERE id = 0"}, "sqlward: approval_required: ", "propose_change")
}

func TestPostgresTypesAreNamed(t *testing.T) {
	db := testdb.Get(t, testdb.Postgres18).Empty(t)
	db.Exec(t, `CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE m (m mood, b bytea); INSERT INTO m VALUES ('ok', '\x41');
		ALTER DATABASE `+db.Name+` SET bytea_output = escape`)
	has(t, viaHTTP(t, startOpen(t, db), "reader").ask(t, "query", args{"sql": "SELECT m, 1::money AS cash, ARRAY[1] AS list, b FROM m"}),
		`{"name":"m","type":"public.mood"},{"name":"cash","type":"money"},{"name":"list","type":"int4[]"}`, `"\\x41"]]`)
}

func TestExplain(t *testing.T) {
	testdb.Each(t, servers, func(t *testing.T, s *testdb.Server) {
		a := viaHTTP(t, harness.StartShop(t, s.Shop()), "analyst")
		type answer struct {
			Plan          []string
			Ms            *float64
			Slowest, Hint string
		}
		scan := decode[answer](t, a.ask(t, "explain", args{"sql": "SELECT count(*) FROM events e WHERE kind = 'k1'"}))
		has(t, scan.Slowest, "on events")
		has(t, scan.Hint, "events (about ", "refuses to scan more than 100000", "id, customer_id")

		join := "SELECT c.name, o.total FROM orders o JOIN customers c ON c.id = o.customer_id WHERE o.status = " + either(s, "$1", "?")
		for _, analyze := range []bool{false, true} {
			got := decode[answer](t, a.ask(t, "explain", args{"sql": join, "params": []string{"paid"}, "analyze": analyze}))
			if len(got.Plan) < 2 || got.Slowest == "" || (got.Ms != nil) != analyze {
				t.Errorf("with analyze %t, got %+v", analyze, got)
			}
			has(t, got.Hint, "Nothing stands out")
		}
		a.ask(t, "explain", args{"sql": "SELECT count(DISTINCT ssn) FROM customers WHERE id = 1"})
		a.refused(t, "explain", args{"sql": "SELECT * FROM vault"}, "sqlward: ")
		a.refused(t, "explain", args{"sql": "DELETE FROM orders WHERE id = 0", "analyze": true}, "sqlward: ")

		// This one fails when it runs, and only then.
		const failing = "SELECT (SELECT p.id FROM products p WHERE p.id > o.id) FROM orders o"
		a.ask(t, "explain", args{"sql": failing})
		a.refused(t, "explain", args{"sql": "ANALYZE " + failing}, "sqlward: ")
		a.refused(t, "explain", args{"sql": failing, "analyze": true}, either(s, "21000", "1242"))
	})
}

func TestJSONArrayBindsAsTheStatementWantsIt(t *testing.T) {
	db := testdb.Get(t, testdb.Postgres18).Empty(t)
	db.Exec(t, "CREATE TYPE mood AS ENUM ('calm', 'cross'); CREATE TABLE days (id int, mood mood, tags text[], doc jsonb)")
	a := viaHTTP(t, startOpen(t, db), "writer")
	tags := []any{`a"b\c`, "NULL", nil, "", " {x,y} "}
	has(t, a.ask(t, "propose_change", args{"sql": "INSERT INTO days VALUES (1, 'calm', $1, $2)", "params": []any{tags, []int{1, 2}}}), "committed")
	for _, c := range []struct {
		sql, param, want string
	}{
		{"SELECT id FROM days WHERE id = ANY($1)", `[1, "2"]`, `[1]`},
		{"SELECT count(*) FROM days WHERE id = ANY($1)", `[]`, `[0]`},
		{"SELECT id FROM days WHERE mood = ANY($1)", `["calm"]`, `[1]`},
		{"SELECT id FROM days WHERE doc = $1", `[1, 2]`, `[1]`},
		{"SELECT to_jsonb(tags) = $1 FROM days", `["a\"b\\c", "NULL", null, "", " {x,y} "]`, `[true]`},
		{"SELECT $1::int8[]", `[[9007199254740993], [null]]`, `["{{9007199254740993},{NULL}}"]`},
		{"SELECT to_jsonb($1::jsonb[])", `["a", [1], {"b": true}]`, `["[\"a\", [1], {\"b\": true}]"]`},
		{"SELECT $1::text", `[1]`, `["[1]"]`},
	} {
		if got := a.query(t, c.sql, json.RawMessage(c.param)); string(got.Rows[0]) != c.want {
			t.Errorf("%s with %s gave %s", c.sql, c.param, got.Rows[0])
		}
	}
	a.refused(t, "query", args{"sql": "SELECT nothing FROM days WHERE id = ANY($1)", "params": [][]int{{1}}}, "unknown_name")
	a.stillAnswers(t)
}
