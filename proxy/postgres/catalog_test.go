package postgres_test

import (
	"fmt"
	"net/url"
	"slices"
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/test/catalogs"
	"github.com/sqlward/sqlward/test/testdb"
)

const warehouseSQL = `
CREATE TYPE size AS ENUM ('small', 'large');
CREATE DOMAIN label AS varchar(9);
CREATE TABLE shelf (gone int, a int, b int, PRIMARY KEY (b, a));
ALTER TABLE shelf DROP gone;
CREATE TABLE box (id bigint GENERATED ALWAYS AS IDENTITY UNIQUE, x int NOT NULL DEFAULT 1, y int, s size, l label,
                  twice int GENERATED ALWAYS AS (y * 2) STORED, FOREIGN KEY (y, x) REFERENCES shelf (a, b) ON DELETE CASCADE);
CREATE UNIQUE INDEX by_label ON box (lower(l), x) INCLUDE (y) WHERE x > 0;
COMMENT ON TABLE box IS 'Boxes'; COMMENT ON COLUMN box.x IS 'Across';
CREATE TABLE log (n int) PARTITION BY RANGE (n);
CREATE TABLE log_1 PARTITION OF log FOR VALUES FROM (0) TO (100);
CREATE TABLE log_2 PARTITION OF log DEFAULT;
INSERT INTO log SELECT generate_series(1, 300); ANALYZE log;
CREATE VIEW boxes AS SELECT id FROM box;`

func findRelation(t *testing.T, catalog *policy.Catalog, name string) *policy.Relation {
	t.Helper()
	i := slices.IndexFunc(catalog.Relations, func(r *policy.Relation) bool { return r.Name == name })
	if i < 0 {
		t.Fatalf("%s is missing", name)
	}
	return catalog.Relations[i]
}

func TestAnAccountWithNoRightsLoadsTheWholeCatalog(t *testing.T) {
	testdb.Each(t, testdb.AllPostgres, func(t *testing.T, server *testdb.Server) {
		db := server.Empty(t)
		db.Exec(t, warehouseSQL+"CREATE ROLE "+db.Name+" LOGIN PASSWORD 'nobody'")
		t.Cleanup(func() { db.Exec(t, "DROP ROLE "+db.Name) })
		nobody := db.Through(db.Addr(), url.UserPassword(db.Name, "nobody"))
		catalog := catalogs.Load(t, nobody)
		catalogs.Version(t, catalogs.Inspect(t, nobody))

		box, shelf := findRelation(t, catalog, "box"), findRelation(t, catalog, "shelf")
		key, x := box.ForeignKeys[0], box.Columns[1]
		for want, got := range map[string][]any{
			"[" + db.Name + " [public]]":            {catalog.Database, catalog.SearchPath},
			"[[b a] 2]":                             {shelf.ColumnNames(shelf.PrimaryKey), shelf.Columns[0].Position},
			"[[y x] shelf [a b] cascade no action]": {box.ColumnNames(key.Columns), key.Target.Name, shelf.ColumnNames(key.TargetColumns), key.OnDelete, key.OnUpdate},
			"[Boxes Across integer 1 false]":        {box.Comment, x.Comment, x.Type, x.Default, x.Nullable},
			"[[small large] true]":                  {box.Columns[3].Enum, box.Columns[4].Class == policy.ClassText},
			"[true [2] (y * 2)]":                    {box.Columns[5].Generated, box.Columns[5].GeneratedFrom, box.Columns[5].Default},
			"[[[0]] [lower(l::text) x] true]":       {box.UniqueKeys, box.Indexes[1].Keys, box.Indexes[1].Partial},
			"[300 log [0]]":                         {findRelation(t, catalog, "log").Rows, findRelation(t, catalog, "log_2").PartitionOf.Name, findRelation(t, catalog, "log").PartitionKey},
			"[view true]":                           {findRelation(t, catalog, "boxes").Kind, findRelation(t, catalog, "pg_class").System},
		} {
			if fmt.Sprint(got) != want {
				t.Errorf("got %v, want %s", got, want)
			}
		}
	})
}

func TestALockOnAPlainTableDoesNotHoldUpTheCatalog(t *testing.T) {
	db := testdb.Get(t, testdb.Postgres18).Empty(t)
	db.Exec(t, "CREATE TABLE t (id serial PRIMARY KEY CHECK (id > 0), at date DEFAULT now())")
	_, holder := catalogs.Postgres(t, db)
	if err := holder.Exec(t.Context(), "BEGIN; LOCK t").Close(); err != nil {
		t.Fatal(err)
	}
	catalogs.Version(t, catalogs.Inspect(t, db))
	if columns := findRelation(t, catalogs.Load(t, db), "t").Columns; len(columns) != 2 {
		t.Errorf("under a lock: %v", columns)
	}
}

func TestTheVersionFollowsWhatMatters(t *testing.T) {
	testdb.Each(t, testdb.AllPostgres, func(t *testing.T, server *testdb.Server) {
		db := server.Empty(t)
		db.Exec(t, warehouseSQL)
		_, conn := catalogs.Postgres(t, db)
		inspector := catalogs.Inspect(t, db)
		changes := func(sql string) bool {
			before := catalogs.Version(t, inspector)
			if err := conn.Exec(t.Context(), sql).Close(); err != nil {
				t.Fatalf("%s: %v", sql, err)
			}
			return catalogs.Version(t, inspector) != before
		}
		for _, sql := range []string{
			"CREATE TEMP TABLE scratch (id serial PRIMARY KEY, note text DEFAULT 'a'); CREATE TEMP VIEW v AS TABLE scratch",
			"INSERT INTO shelf VALUES (0, 0)",
			"BEGIN; SAVEPOINT s; ALTER TABLE shelf RENAME a TO c; RELEASE s",
		} {
			if changes(sql) {
				t.Errorf("%s changes it", sql)
			}
		}
		// Later transactions end while that one is open.
		db.Exec(t, "INSERT INTO log VALUES (1)")
		for _, sql := range []string{
			"COMMIT", "ALTER TABLE box RENAME x TO z", "ALTER TABLE box ADD CHECK (z > y)", "ALTER TABLE box ALTER z SET DEFAULT 2",
			"CREATE OR REPLACE VIEW boxes AS SELECT id + 1 AS id FROM box", "ALTER TABLE log DETACH PARTITION log_1",
			"CREATE FUNCTION lower(int) RETURNS int RETURN 1", "CREATE OPERATOR ### (RIGHTARG = int, FUNCTION = lower)",
			"CREATE CAST (size AS int) WITH INOUT", "ALTER DOMAIN label ADD CHECK (VALUE <> '')", "ALTER TYPE size ADD VALUE 'huge'",
			"COMMENT ON TABLE box IS 'Crates'", "CREATE SCHEMA other", "DROP INDEX by_label", "ALTER TABLE box DROP s", "DROP TABLE log_1",
			"CREATE SEQUENCE numbers", "ALTER SEQUENCE numbers OWNED BY box.y",
		} {
			if !changes(sql) {
				t.Errorf("%s leaves it as it was", sql)
			}
		}
		if catalogs.Version(t, inspector) != catalogs.Version(t, catalogs.Inspect(t, db)) {
			t.Error("a new session has another version")
		}
	})
}

func TestASurveyNoticesGrowth(t *testing.T) {
	testdb.Each(t, testdb.AllPostgres, func(t *testing.T, server *testdb.Server) {
		db := server.Empty(t)
		db.Exec(t, "CREATE TABLE t (n int)")
		inspector := catalogs.Inspect(t, db)
		before := catalogs.Digest(t, inspector)
		if db.Exec(t, "INSERT INTO t SELECT generate_series(1, 5000)"); catalogs.Digest(t, inspector) == before {
			t.Error("it did not move with 5,000 rows")
		}
	})
}
