package auditing_test

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/proxy/check"
	"github.com/sqlward/sqlward/test/conformance"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

var everyFamily = []testdb.Kind{testdb.Postgres15, testdb.Postgres18, testdb.MySQL84, testdb.MySQL9, testdb.MariaDB}

// leastAccount gives a database as seen by an account with exactly the grants that doctor prints for a config.
func leastAccount(t *testing.T, db *testdb.Database, config string) *testdb.Database {
	t.Helper()
	account, limited := newAccount(t, db)
	if isPostgres(db) {
		db.Exec(t, "REVOKE ALL ON SCHEMA public FROM PUBLIC; REVOKE ALL ON DATABASE "+db.Name+" FROM PUBLIC")
	}
	db.Exec(t, sqlward(t, configFor(t, config, db.URL()), "doctor", "--grants", "--account", account).want(t, true).stdout)
	return limited
}

var proposalID = regexp.MustCompile(`approval_required: proposal (\S+) is waiting`)

func TestEverythingWorksUnderExactlyTheGrants(t *testing.T) {
	t.Parallel()
	testdb.Each(t, everyFamily, func(t *testing.T, server *testdb.Server) {
		db, config := office(t, server)
		limited := leastAccount(t, db, config)
		p := harness.Start(t, harness.Options{Config: config, Upstream: limited.URL()})
		quote := func(sql string) string {
			if isPostgres(db) {
				return sql
			}
			return strings.ReplaceAll(sql, `"`, "`")
		}
		refused := func(role, sql, code string) string {
			t.Helper()
			err := as(p, db, role).Run(t.Context(), quote(sql))
			if err == nil || !strings.Contains(err.Error(), "sqlward: "+code) {
				t.Fatalf("%s: got %v, want %s", sql, err, code)
			}
			return err.Error()
		}
		reader, writer := as(p, db, "reader"), as(p, db, "writer")

		for sql, want := range map[string]string{
			"SELECT email FROM people WHERE id = 1": "anon_", "SELECT count(*) FROM v_mine": "1", "SELECT priced(3)": "6",
			"SELECT pay_of(2)": "2", "SELECT kind FROM v_big WHERE id = 1": "2",
		} {
			if got := reader.Value(t, sql); !strings.HasPrefix(got, want) {
				t.Errorf("%s gives %s, want %s", sql, got, want)
			}
		}
		reader.Exec(t, "EXPLAIN SELECT * FROM v_mine")
		refused("reader", "SELECT sum(kind) FROM v_big", "full_scan")

		writer.Exec(t, quote(`INSERT INTO "Notes; etc" (person, body) VALUES (1, 'x')`))
		writer.Exec(t, "UPDATE people SET name = 'c' WHERE id = 1")
		writer.Exec(t, "DELETE FROM v_mine WHERE id = 2")
		refused("writer", "INSERT INTO tasks (title) VALUES ('a'), ('b'), ('c'), ('d')", "change_limit")
		refused("writer", "DELETE FROM tasks WHERE id = 1", "table_denied: a foreign key")
		refused("hasty", slowInsert, "time_limit")

		for _, sql := range []string{"UPDATE people SET name = 'approved' WHERE id = 2", "DELETE FROM people WHERE id = 1", "CREATE TABLE scratch_1 (id int)"} {
			id := proposalID.FindStringSubmatch(refused("proposer", sql, "approval_required"))[1]
			if !strings.HasPrefix(sql, "CREATE") {
				sqlward(t, p.ConfigFile, "proposals", "dry-run", id).want(t, true, "people")
			}
			sqlward(t, p.ConfigFile, "proposals", "approve", id, "--yes").want(t, true)
		}
		if name := db.Value(t, "SELECT name FROM people"); name != "approved" {
			t.Errorf("the name is %s", name)
		}

		db.Exec(t, "ALTER TABLE people ADD COLUMN added int")
		reader.Exec(t, "SELECT added FROM people")
		for _, sql := range []string{"SELECT * FROM vault", "SELECT * FROM task_keys", "DELETE FROM big", "DROP TABLE people"} {
			if limited.Run(t.Context(), sql) == nil {
				t.Errorf("the account itself can run %s", sql)
			}
		}
	})
}

// slowInsert must be stopped from outside on MySQL, whose own time limit spares writes.
const slowInsert = "INSERT INTO tasks (title) WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 900) SELECT max(concat(a.i, b.i, c.i, d.i)) FROM n a, n b, n c, n d"

// MySQL hides from an account whatever it has no privilege on, which must not blind the policy.
func TestVerdictsAreTheSameUnderTheGrants(t *testing.T) {
	t.Parallel()
	testdb.Each(t, []testdb.Kind{testdb.MySQL84, testdb.MariaDB}, func(t *testing.T, server *testdb.Server) {
		shop := server.Shop()
		file, cases := conformanceFile(t, shop)
		verdicts := func(db *testdb.Database) []*check.Case {
			return decode[check.Suite](t, sqlward(t, shopConfig(t, db), "check", "--file", file, "--json")).Cases
		}
		whole, least := verdicts(shop), verdicts(leastAccount(t, shop, conformance.Config))
		for i, c := range cases {
			a, b := whole[i].Result, least[i].Result
			if c.Expect != conformance.Safe && (a.Verdict != b.Verdict || !reflect.DeepEqual(a.Columns, b.Columns) || a.NeedsPlan != b.NeedsPlan) {
				t.Errorf("%s: %+v under the grants, and %+v for a superuser", c.ID, b, a)
			}
		}
	})
}

func TestAWholeSchemaIsGrantedWithItsFutureTables(t *testing.T) {
	t.Parallel()
	const config = "state_dir: ${STATE_DIR}\nconnections: {all: {upstream: '${UPSTREAM_URL}', listen: '${WIRE_ADDR}'}}\n" +
		"roles: {writer: {secret: writer-secret, mode: write, tables: {all: ['*']}}}\n"
	testdb.Each(t, bothEngines, func(t *testing.T, server *testdb.Server) {
		db := server.Empty(t)
		next := map[bool]string{true: "nextval('ticket')", false: "nextval(ticket)"}[isPostgres(db)]
		db.Exec(t, "CREATE SEQUENCE ticket; CREATE TABLE early (id int DEFAULT "+next+", n int)")
		p := harness.Start(t, harness.Options{Config: config, Upstream: leastAccount(t, db, config).URL()})
		db.Exec(t, "CREATE TABLE late (n int)")
		as(p, db, "writer").Exec(t, "INSERT INTO early (n) VALUES (1)")
		as(p, db, "writer").Exec(t, "INSERT INTO late SELECT n FROM early")
		sqlward(t, p.ConfigFile, "doctor").want(t, true, "serious: 0, warnings: 0")
		if script := sqlward(t, p.ConfigFile, "doctor", "--grants").want(t, true).stdout; strings.Count(script, "TRIGGER") > 1 {
			t.Errorf("a table is granted what its whole database has:\n%s", script)
		}
	})
}

func TestPsqlAppliesTheGrantsOfSeveralDatabases(t *testing.T) {
	t.Parallel()
	server := testdb.Get(t, testdb.Postgres18)
	home, other := server.Empty(t), server.Empty(t)
	account, limited := newAccount(t, home)
	t.Cleanup(func() { other.Exec(t, "DROP OWNED BY "+account) })
	home.Exec(t, "CREATE TABLE here (n int)")
	other.Exec(t, "CREATE TABLE there (n int)")
	config := "state_dir: ${STATE_DIR}\nconnections: {all: {upstream: '${UPSTREAM_URL}', listen: '${WIRE_ADDR}'}}\n" +
		"roles: {reader: {secret: reader-secret, tables: {all: [here, " + other.Name + ".public.there]}}}\n"
	script := sqlward(t, configFor(t, config, limited.URL()), "doctor", "--grants").want(t, true).stdout
	psql, err := server.Kind.Client(t.Context())
	must(t, err)
	if output, err := psql.Command(t.Context(), "-X", "-v", "ON_ERROR_STOP=1", "-f", writeFile(t, "grants.sql", script), home.URL()).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	p := harness.Start(t, harness.Options{Config: config, Upstream: limited.URL()})
	as(p, home, "reader").Exec(t, "SELECT * FROM here")
	as(p, other, "reader").Exec(t, "SELECT * FROM there")
	sqlward(t, p.ConfigFile, "doctor").want(t, true, "warnings: 0")
}
