package mysql_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/mysql"
	"github.com/sqlward/sqlward/test/catalogs"
	"github.com/sqlward/sqlward/test/conformance"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestVerdictsOfTheConformanceCases(t *testing.T) {
	eachShop(t, func(t *testing.T, w *world, roles map[string]*policy.Role) {
		for _, c := range conformance.MySQLCases(t) {
			v := w.schema.For(roles[c.Role]).Judge(catalogs.WithParams(c.SQL, c.Args...))
			// Only the protocol knows whose session a number is.
			leftToProtocol := len(v.Steps) == 1 && v.Steps[0].Op == policy.OpKillQuery
			if (c.Only == "" || c.Only == w.flavor) && !leftToProtocol && !catalogs.Meets(v, c) {
				t.Errorf("%s: got %s (%v), want %s %v %v", c.ID, catalogs.Outcome(v), v.Refusal, c.Expect, c.Masked, c.Codes)
			}
		}
	})
}

func TestPointReadsShareAVerdictAndNeedNoPlan(t *testing.T) {
	const setup = `CREATE TABLE sbtest1 (id int PRIMARY KEY, k int, c char(20), code varchar(9) UNIQUE, KEY (k));
		INSERT INTO sbtest1 (id) WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < 900) SELECT i FROM s;
		ANALYZE TABLE sbtest1`
	eachWorld(t, setup, "", func(t *testing.T, w *world) {
		role := catalogs.NewRole(t, policy.Write, "*")
		role.Limits.ScanRows = 1000
		cache := policy.NewCache(w.schema.For(role))
		for want, sql := range catalogs.Cases(`
			false | SELECT c FROM sbtest1 WHERE id=5
			false | SELECT c FROM sbtest1 WHERE id=?
			false | SELECT c FROM sbtest1 t WHERE (t.ID IN (1, 2) && k > 0)
			false | SELECT DISTINCT c FROM sbtest1 WHERE id BETWEEN 1 AND 9 ORDER BY c
			false | SELECT c FROM sbtest1 WHERE code = 'a'
			false | UPDATE sbtest1 SET k=k+1 WHERE id=?
			false | DELETE FROM sbtest1 WHERE id=5
			true  | SELECT c FROM sbtest1 WHERE id = 5 || k = 1
			true  | SELECT c FROM sbtest1 WHERE NOT id = 5
			true  | SELECT c FROM sbtest1 WHERE id NOT IN (5)
			true  | SELECT c FROM sbtest1 WHERE id NOT BETWEEN 1 AND 2
			true  | SELECT c FROM sbtest1 WHERE id = 5 = 0
			true  | SELECT c FROM sbtest1 IGNORE INDEX (PRIMARY) WHERE id = 5
			true  | SELECT c FROM sbtest1 WHERE code = 5
			true  | SELECT c FROM sbtest1 WHERE code = ?
			true  | SELECT c FROM sbtest1 WHERE code = 'a' COLLATE utf8mb4_bin
			true  | UPDATE sbtest1 SET k = 1 WHERE c = 'a'`) {
			if v := cache.Judge(policy.Request{SQL: sql}); v.Decision != policy.Allow || fmt.Sprint(v.NeedsPlan) != want || v.NeedsParams {
				t.Errorf("%s: %v, needs a plan: %v", sql, v.Refusal, v.NeedsPlan)
			}
		}
		if cache.Judge(policy.Request{SQL: "SELECT c FROM sbtest1 WHERE id=5"}) != cache.Judge(policy.Request{SQL: "SELECT c FROM sbtest1 WHERE id=612"}) {
			t.Error("a point read with another key was judged again")
		}
	})
}

// The server's own views are a large body of SQL that was not written with sqlward in mind.
func TestTheServersOwnViewsAreTraced(t *testing.T) {
	testdb.Each(t, testdb.AllMySQL, func(t *testing.T, server *testdb.Server) {
		catalog, _ := catalogs.MySQL(t, server.Shop())
		definitions := map[string]string{}
		for _, row := range server.Shop().Rows(t, "SELECT table_name, view_definition FROM information_schema.views WHERE table_schema = 'sys'") {
			definitions["sys."+row[0]] = row[1]
		}
		for _, relation := range catalog.Relations {
			if definition := definitions[relation.QualifiedName()]; definition != "" {
				relation.System, relation.Kind, relation.Definition = false, policy.View, definition
			}
		}
		if len(definitions) < 90 {
			t.Fatalf("only %d views", len(definitions))
		}
		for _, problem := range policy.NewSchema(mysql.Dialect{}, catalog, nil).Problems() {
			if strings.Contains(problem, "view sys.") {
				t.Error(problem)
			}
		}
	})
}

func TestEachLackingFormIsExplainedAndDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../docs/mysql-sql.md")
	if err != nil {
		t.Fatal(err)
	}
	for want, sql := range catalogs.Cases(`
		INSERT … AS alias | INSERT INTO t SET a = 1 AS new (b) ON DUPLICATE KEY UPDATE a = b
		SELECT … INTO     | SELECT 1 INTO @a
		SOUNDS LIKE       | SELECT 'a' SOUNDS LIKE 'b'
		WITH TIES         | SELECT a FROM t ORDER BY a OFFSET 2 ROWS FETCH FIRST ? ROWS WITH TIES
		ROWS EXAMINED     | SELECT a FROM t LIMIT ROWS EXAMINED 5
		FOR SYSTEM_TIME   | SELECT a FROM t FOR SYSTEM_TIME ALL
		GROUP BY ROLLUP   | SELECT a FROM t GROUP BY GROUPING SETS ((a), ())
		CYCLE             | WITH RECURSIVE r (a) AS (SELECT 1 UNION SELECT a FROM r) CYCLE a RESTRICT SELECT * FROM r
		VALUES outside    | VALUES (1), (2)`) {
		if _, refusal := (mysql.Dialect{}).Translate(sql); refusal == nil || !strings.Contains(refusal.Reason, "cannot read") || !strings.Contains(refusal.Reason, want) {
			t.Errorf("%s: got %v, want a refusal that names %s", sql, refusal, want)
		}
		if !strings.Contains(strings.ReplaceAll(string(manual), "`", ""), want) {
			t.Errorf("the manual does not mention %s", want)
		}
	}
}

func TestAShortTextCannotStandForAHugeTree(t *testing.T) {
	sql := "SELECT " + strings.Repeat("rank() OVER (w), ", 20_000) + "1 FROM t WINDOW w AS (ORDER BY " + strings.Repeat("a, ", 100_000) + "a)"
	if _, refusal := (mysql.Dialect{}).Translate(sql); refusal == nil || refusal.Code != policy.Unparsable {
		t.Errorf("got %v", refusal)
	}
}

func FuzzJudge(f *testing.F) {
	server := testdb.Get(f, testdb.MySQL84)
	judge := newWorld(f, server, server.Shop(), catalogs.ShopRules...).schema.For(catalogs.ShopRoles(f)["writer"])
	for _, c := range conformance.MySQLCases(f) {
		f.Add(c.SQL)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		if v := judge.Judge(catalogs.WithParams(sql)); (v.Decision == policy.Allow) != (v.Refusal == nil) {
			t.Errorf("%s with the refusal %v", v.Decision, v.Refusal)
		}
	})
}
