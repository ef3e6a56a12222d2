package mysql_test

import (
	"context"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/policy"
	dialect "github.com/sqlward/sqlward/policy/mysql"
	"github.com/sqlward/sqlward/proxy/mysql"
	"github.com/sqlward/sqlward/test/catalogs"
	"github.com/sqlward/sqlward/test/testdb"
)

func catalogRelation(t *testing.T, catalog *policy.Catalog, name string) *policy.Relation {
	t.Helper()
	i := slices.IndexFunc(catalog.Relations, func(r *policy.Relation) bool { return r.Schema == catalog.SearchPath[0] && r.Name == name })
	if i < 0 {
		t.Fatalf("%s is not in the catalog", name)
	}
	return catalog.Relations[i]
}

func TestCatalogDescribesTables(t *testing.T) {
	testdb.Each(t, testdb.AllMySQL, func(t *testing.T, server *testdb.Server) {
		db := server.Empty(t)
		db.Exec(t, `
			CREATE TABLE shelf (a int, b int, code varchar(9) NOT NULL UNIQUE COMMENT 'größe', PRIMARY KEY (b, a), UNIQUE KEY pair (a, b)) COMMENT 'shelves';
			CREATE TABLE item (x int, y int, size enum('it''s', 'a,b\\'), unseen int INVISIBLE, area int AS (x * y), CHECK (y > x),
				FOREIGN KEY (y, x) REFERENCES shelf (a, b) ON DELETE RESTRICT);
			CREATE TABLE split (n int, id int PRIMARY KEY) PARTITION BY KEY () PARTITIONS 2;
			CREATE TABLE old (id int) ENGINE = MyISAM;
			CREATE TRIGGER counted BEFORE INSERT ON old FOR EACH ROW SET @n = 1`)
		catalog, _ := catalogs.MySQL(t, db)
		shelf, item, old := catalogRelation(t, catalog, "shelf"), catalogRelation(t, catalog, "item"), catalogRelation(t, catalog, "old")
		key := item.ForeignKeys[0]
		for what, pair := range map[string][2]any{
			"keys":        {[][]int{shelf.PrimaryKey, shelf.UniqueKeys[0]}, [][]int{{1, 0}, {2}}},
			"column":      {shelf.Columns[2], policy.Column{Name: "code", Position: 3, Type: "varchar(9)", Class: policy.ClassText, Comment: "größe"}},
			"comment":     {shelf.Comment, "shelves"},
			"foreign key": {fmt.Sprint(key.Columns, key.Target.Name, key.TargetColumns, key.OnDelete), "[1 0]shelf[0 1]restrict"},
			"enum":        {item.Columns[2].Enum, []string{"it's", `a,b\`}},
			"invisible":   {item.Columns[3].Invisible, true},
			"generated":   {item.Columns[4].GeneratedFrom, []int{0, 1}},
			"check":       {item.Checks[0].Columns, []int{0, 1}},
			"partitions":  {catalogRelation(t, catalog, "split").PartitionKey, []int{1}},
			"engines":     {[]bool{old.NoRollback, old.Triggers, item.NoRollback, item.Triggers}, []bool{true, true, false, false}},
		} {
			if !reflect.DeepEqual(pair[0], pair[1]) {
				t.Errorf("%s: got %+v, want %+v", what, pair[0], pair[1])
			}
		}
	})
}

// catalogAccount makes an account that sees only one database, so that other tests cannot move its catalog.
func catalogAccount(t *testing.T, db *testdb.Database, grants ...string) *testdb.Database {
	t.Helper()
	db.Exec(t, "CREATE USER "+db.Name+" IDENTIFIED BY 'secret'")
	t.Cleanup(func() {
		if err := db.Run(context.WithoutCancel(t.Context()), "DROP USER "+db.Name); err != nil {
			t.Error(err)
		}
	})
	for _, grant := range grants {
		db.Exec(t, "GRANT "+grant+" TO "+db.Name)
	}
	return db.Through(db.Addr(), url.UserPassword(db.Name, "secret"))
}

func TestCatalogOfAnUnprivilegedAccountFailsClosed(t *testing.T) {
	testdb.Each(t, testdb.AllMySQL, func(t *testing.T, server *testdb.Server) {
		db := server.Empty(t)
		db.Exec(t, `CREATE TABLE people (id int, pay int); CREATE TABLE plain (id int); CREATE VIEW staff AS SELECT pay AS p FROM people`)
		catalog, _ := catalogs.MySQL(t, catalogAccount(t, db, "SELECT (id) ON people", "SELECT ON plain", "SELECT ON staff"))
		schema := policy.NewSchema(dialect.Dialect{}, catalog, catalogs.Rules(t, "people.pay=redact"))
		judge := schema.For(catalogs.NewRole(t, policy.ReadOnly, "*"))
		for table, want := range map[string]string{"plain": "allow", "people": "not_shared", "staff": "not_shared"} {
			if got := catalogs.Outcome(judge.Judge(policy.Request{SQL: "SELECT * FROM " + table})); got != want {
				t.Errorf("%s: got %s, want %s", table, got, want)
			}
		}
		if problems := strings.Join(schema.Problems(), "\n"); !strings.Contains(problems, "staff is closed: its definition cannot be read") {
			t.Errorf("problems: %s", problems)
		}
	})
}

func TestCatalogFingerprintMovesWithTheSchemaOnly(t *testing.T) {
	testdb.Each(t, testdb.AllMySQL, func(t *testing.T, server *testdb.Server) {
		db := server.Empty(t)
		db.Exec(t, "CREATE TABLE t (a int, b int); CREATE VIEW v AS SELECT a AS c FROM t")
		conn := catalogs.ConnectMySQL(t, catalogAccount(t, db, "ALL ON "+db.Name+".*"))
		var watcher mysql.Fingerprinter
		fingerprint := func(f *mysql.Fingerprinter) string {
			text, err := f.Fingerprint(t.Context(), conn)
			if err != nil {
				t.Fatal(err)
			}
			return text
		}
		for _, change := range []string{
			"ALTER TABLE t ADD c int, ALGORITHM = INSTANT",
			"ALTER TABLE t RENAME COLUMN b TO c, RENAME COLUMN c TO b",
			"ALTER VIEW v AS SELECT b AS c FROM t",
			"CREATE FUNCTION f() RETURNS int DETERMINISTIC RETURN 1",
			"CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET @n = 1",
			"ALTER TABLE t ADD CHECK (a > b)",
			"CREATE INDEX i ON t (a)",
		} {
			before := fingerprint(&watcher)
			if again := fingerprint(&watcher); again != before {
				t.Errorf("it moved by itself before %s", change)
			}
			if db.Exec(t, change); fingerprint(&watcher) == before {
				t.Errorf("it did not move with %s", change)
			}
		}
		// A new Fingerprinter has no rest to wait for.
		before := fingerprint(new(mysql.Fingerprinter))
		if db.Exec(t, "INSERT INTO t (a) VALUES (1)"); fingerprint(new(mysql.Fingerprinter)) != before {
			t.Error("it moved with one row")
		}
		db.Exec(t, "INSERT INTO t (a) WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < 900) SELECT i FROM s")
		if fingerprint(new(mysql.Fingerprinter)) == before {
			t.Error("it did not move with 900 rows")
		}
	})
}
