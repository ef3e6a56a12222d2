package mysql_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sqlward/sqlward/policy"
	dialect "github.com/sqlward/sqlward/policy/mysql"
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

func TestTheVersionAndTheSurveyMoveWithTheSchema(t *testing.T) {
	testdb.Each(t, testdb.AllMySQL, func(t *testing.T, server *testdb.Server) {
		db := server.Empty(t)
		db.Exec(t, "CREATE TABLE t (a int, b int); CREATE VIEW v AS SELECT a AS c FROM t")
		inspector := catalogs.Inspect(t, catalogAccount(t, db, "ALL ON "+db.Name+".*"))
		for _, change := range []string{
			"ALTER TABLE t ADD c int, ALGORITHM = INSTANT",
			"ALTER TABLE t RENAME COLUMN b TO c, RENAME COLUMN c TO b",
			"ALTER VIEW v AS SELECT b AS c FROM t",
			"CREATE FUNCTION f() RETURNS int DETERMINISTIC RETURN 1",
			"CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET @n = 1",
			"ALTER TABLE t ADD CHECK (a > b)",
			"CREATE INDEX i ON t (a)",
		} {
			version, digest := catalogs.Version(t, inspector), catalogs.Digest(t, inspector)
			if db.Exec(t, change); catalogs.Version(t, inspector) == version || catalogs.Digest(t, inspector) == digest {
				t.Errorf("one did not move with %s", change)
			}
		}
		before := catalogs.Digest(t, inspector)
		if db.Exec(t, "INSERT INTO t (a) VALUES (1)"); catalogs.Digest(t, inspector) != before {
			t.Error("the survey moved with one row")
		}
		db.Exec(t, "INSERT INTO t (a) WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < 900) SELECT i FROM s")
		if catalogs.Digest(t, inspector) == before {
			t.Error("the survey did not move with 900 rows")
		}
	})
}

// startBlocked returns once a statement is waiting in some state.
func startBlocked(t *testing.T, db *testdb.Database, sql, state string) (done <-chan error) {
	t.Helper()
	result := make(chan error, 1)
	go func() { result <- db.Run(t.Context(), sql) }()
	for db.Value(t, "SELECT count(*) FROM information_schema.processlist WHERE db = database() AND state LIKE '"+state+"'") == "0" {
		select {
		case err := <-result:
			t.Fatalf("%s did not wait: %v", sql, err)
		case <-time.After(10 * time.Millisecond):
		}
	}
	return result
}

func TestTheVersionShowsTheEndOfAViewsChangeThatTheAccountCannotSee(t *testing.T) {
	testdb.Each(t, testdb.AllMySQL, func(t *testing.T, server *testdb.Server) {
		db := server.Empty(t)
		db.Exec(t, "CREATE TABLE t (a int, b int); CREATE VIEW v AS SELECT a AS c FROM t")
		inspector, reader := catalogs.Inspect(t, catalogAccount(t, db, "ALL ON "+db.Name+".*")), catalogs.ConnectMySQL(t, db)
		catalogs.Version(t, inspector)
		_, err := reader.Execute("BEGIN")
		if err == nil {
			_, err = reader.Execute("SELECT * FROM v")
		}
		if err != nil {
			t.Fatal(err)
		}
		done := startBlocked(t, db, "ALTER VIEW v AS SELECT b AS c FROM t", "%metadata lock")
		waiting := catalogs.Version(t, inspector)
		if err := errors.Join(reader.Rollback(), <-done); err != nil || catalogs.Version(t, inspector) == waiting {
			t.Errorf("it did not move (%v)", err)
		}
	})
}

func TestATableThatIsBeingFilledIsLeftOut(t *testing.T) {
	// A server of its own keeps other tests from waiting for the table.
	server, err := testdb.Start(t.Context(), testdb.MariaDB)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Stop() })
	db := server.Empty(t)
	db.Exec(t, "CREATE TABLE t (a int PRIMARY KEY); CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET @n = 1")
	holder := catalogs.ConnectMySQL(t, db)
	if _, err := holder.Execute("DO get_lock('gate', 0)"); err != nil {
		t.Fatal(err)
	}
	done := startBlocked(t, db, "CREATE TABLE `sl'ow` SELECT get_lock('gate', 600) AS a FROM seq_1_to_2", "User lock")
	isSlow := func(r *policy.Relation) bool { return r.Name == "sl'ow" }

	catalog := catalogs.Load(t, db)
	if table := catalogRelation(t, catalog, "t"); !catalog.Incomplete || slices.ContainsFunc(catalog.Relations, isSlow) || !table.Triggers || len(table.PrimaryKey) != 1 {
		t.Errorf("meanwhile, incomplete is %t and t is %+v", catalog.Incomplete, table)
	}
	if err := errors.Join(holder.Close(), <-done); err != nil {
		t.Fatal(err)
	}
	if catalog = catalogs.Load(t, db); catalog.Incomplete || !slices.ContainsFunc(catalog.Relations, isSlow) {
		t.Error("it is still left out")
	}
}
