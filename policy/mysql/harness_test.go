package mysql_test

import (
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	protocol "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/mysql"
	"github.com/sqlward/sqlward/test/catalogs"
	"github.com/sqlward/sqlward/test/testdb"
)

// A world is a database under some sensitive rules.
type world struct {
	schema *policy.Schema
	conn   *client.Conn
	db     *testdb.Database
	// flavor is mysql or mariadb.
	flavor string
}

func newWorld(t testing.TB, server *testdb.Server, db *testdb.Database, rules ...string) *world {
	t.Helper()
	catalog, conn := catalogs.MySQL(t, db)
	w := &world{policy.NewSchema(mysql.Dialect{}, catalog, catalogs.Rules(t, rules...)), conn, db, "mysql"}
	if server.Kind == testdb.MariaDB {
		w.flavor = "mariadb"
	}
	return w
}

func eachShop(t *testing.T, test func(*testing.T, *world, map[string]*policy.Role)) {
	t.Helper()
	testdb.Each(t, testdb.AllMySQL, func(t *testing.T, server *testdb.Server) {
		test(t, newWorld(t, server, server.Shop(), catalogs.ShopRules...), catalogs.ShopRoles(t))
	})
}

// eachWorld runs a test on a new database of every server.
func eachWorld(t *testing.T, setup, rules string, test func(*testing.T, *world)) {
	t.Helper()
	testdb.Each(t, testdb.AllMySQL, func(t *testing.T, server *testdb.Server) {
		db := server.Empty(t)
		db.Exec(t, backticks(setup))
		test(t, newWorld(t, server, db, strings.Fields(rules)...))
	})
}

// backticks lets a raw string hold them, as ´.
func backticks(sql string) string { return strings.ReplaceAll(sql, "´", "`") }

// check runs a table of catalogs.Cases. An outcome that starts with mysql: or mariadb: is for that server only.
// The server must run each read that is allowed, and describe its rows as the verdict does.
func (w *world) check(t *testing.T, role *policy.Role, cases string) {
	t.Helper()
	judge := w.schema.For(role)
	for want, sql := range catalogs.Cases(backticks(cases)) {
		if flavor, rest, only := strings.Cut(want, ":"); only {
			if want = rest; flavor != w.flavor {
				continue
			}
		}
		v := judge.Judge(catalogs.WithParams(sql))
		if got := catalogs.Outcome(v); got != want {
			t.Errorf("%s\n got %s (%v), want %s", sql, got, v.Refusal, want)
		} else if v.Decision == policy.Allow {
			w.checkWithServer(t, judge, sql, v)
		}
	}
}

func (w *world) checkWithServer(t *testing.T, judge *policy.Judge, sql string, v *policy.Verdict) {
	t.Helper()
	if v.Kind == policy.KindWrite || strings.Contains(sql, "?") {
		if prepared, err := w.conn.Prepare(sql); err != nil {
			t.Errorf("%s\n the server says: %v", sql, err)
		} else {
			_ = prepared.Close()
		}
		return
	}
	texts := []string{sql}
	if len(v.Steps) > 1 {
		texts = nil
		for _, step := range v.Steps {
			texts = append(texts, step.Text)
		}
	}
	for _, text := range texts {
		if result, err := w.conn.Execute(text); err != nil {
			t.Errorf("%s\n the server says: %v", text, err)
		} else if result.HasResultset() && !judge.CheckFields(v, fieldsOf(result)) {
			t.Errorf("%s\n the server describes %v, the verdict %+v", text, fieldsOf(result), v.Outputs)
		}
	}
}

func fieldsOf(result *protocol.Result) []policy.Field {
	fields := make([]policy.Field, len(result.Fields))
	for i, field := range result.Fields {
		fields[i] = policy.Field{Schema: string(field.Schema), Table: string(field.OrgTable), Column: string(field.OrgName)}
	}
	return fields
}
