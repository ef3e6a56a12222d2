package proposals_test

import (
	"fmt"
	"testing"

	"github.com/sqlward/sqlward/test/testdb"
)

// A shape is a kind of change. Its dry run must show the given lines and change nothing, and its approval must then commit.
type shape struct {
	name, setUp, statement string
	shows                  []string
	// check gives before until the commit, and then after.
	check, before, after string
}

func (d desk) tryShapes(t *testing.T, shapes []shape) {
	agent := d.as(t, "agent")
	for _, s := range shapes {
		t.Run(s.name, func(t *testing.T) {
			if s.setUp != "" {
				d.db.Exec(t, s.setUp)
			}
			id := propose(t, agent, s.statement)
			has(t, d.must(t, "dry-run", id), s.shows...)
			d.wantValue(t, s.check, s.before)
			d.must(t, "approve", id, "--yes")
			d.wantValue(t, s.check, s.after)
		})
	}
}

func TestDryRunShapes(t *testing.T) {
	eachServer(t, func(t *testing.T, d desk) {
		d.addLargeTable(t)
		d.tryShapes(t, d.sharedShapes())
		if d.server.Kind.IsPostgres() {
			d.tryShapes(t, postgresShapes)
		} else {
			d.tryShapes(t, mysqlShapes)
		}
	})
}

func (d desk) sharedShapes() []shape {
	return []shape{
		{
			"a secret", "", "UPDATE items SET secret = 'new' WHERE id = 1", []string{"update id=1  secret: [redacted] -> [redacted]"},
			"SELECT count(*) FROM items WHERE secret = 'new'", "0", "1",
		},
		{
			"no rows", "", "DELETE FROM items WHERE id = 99", []string{"0 rows changed"}, "SELECT count(*) FROM items", "3", "3",
		},
		{
			"volatile values", d.either("CREATE TABLE log (id serial PRIMARY KEY, at timestamp(6), r float8)", "CREATE TABLE log (id serial PRIMARY KEY, at datetime(6), r double)"),
			d.either("INSERT INTO log (at, r) VALUES (now(), random()), (now(), 1)", "INSERT INTO log (at, r) VALUES (now(6), rand()), (now(6), 1)"),
			[]string{"2 rows changed", "insert id=1 "}, "SELECT count(*) FROM log", "0", "2",
		},
		{
			"no key", "CREATE TABLE bag (n int, s varchar(9)); INSERT INTO bag VALUES (1, ''), (1, ''), (2, NULL)", "DELETE FROM bag WHERE n = 1",
			[]string{"2 rows changed", "delete n=1 s=''\n  delete n=1 s=''"}, "SELECT count(*) FROM bag", "3", "1",
		},
		{
			"a new key", "", "UPDATE items SET id = 4 WHERE id = 3", []string{"1 row changed", "id: 3 -> 4"}, "SELECT max(id) FROM items", "3", "4",
		},
		{
			"a text key", "CREATE TABLE pairs (a varchar(9), b bigint, n int, PRIMARY KEY (a, b)); INSERT INTO pairs VALUES ('é''', 9007199254740993, 1), ('é''', 9007199254740992, 1)",
			"UPDATE pairs AS p SET n = 2 WHERE p.b = 9007199254740993; -- one", []string{"1 row changed", "update a='é''' b=9007199254740993  n: 1 -> 2"},
			"SELECT sum(n) FROM pairs", "2", "3",
		},
		{
			"an upsert", "", "INSERT INTO items (id, price) VALUES (1, 0), (5, 50) " + d.either("ON CONFLICT (id) DO UPDATE SET", "ON DUPLICATE KEY UPDATE") + " price = items.price + 1",
			[]string{"2 rows changed", "update id=1  price: 10 -> 11", "insert id=5 name=NULL price=50"}, "SELECT sum(price) FROM items", "60", "111",
		},
		{
			"a join", "", d.either("UPDATE items SET price = 0 FROM bag WHERE bag.n = items.id", "UPDATE items, bag SET price = 0 WHERE bag.n = items.id"),
			[]string{"1 row changed", "update id=2  price: 20 -> 0"}, "SELECT price FROM items WHERE id = 2", "20", "0",
		},
		{
			"cascades", `CREATE TABLE tree (id int PRIMARY KEY, parent int, CONSTRAINT up FOREIGN KEY (parent) REFERENCES tree (id) ON DELETE CASCADE);
				CREATE TABLE tags (id int PRIMARY KEY, node int, CONSTRAINT tagged FOREIGN KEY (node) REFERENCES tree (id) ON DELETE SET NULL);
				INSERT INTO tree VALUES (1, NULL), (2, 1), (3, 2), (4, NULL); INSERT INTO tags VALUES (1, 3), (2, 4)`,
			"DELETE FROM tree WHERE id = 1", []string{"4 rows changed", "delete id=3 parent=2", "update id=1  node: 3 -> NULL", "foreign key up", "foreign key tagged"},
			"SELECT count(*) FROM tree", "4", "1",
		},
		{
			"a large table", "", "UPDATE large SET n = -1 WHERE id = 15000", []string{"1 row changed", "n: 15000 -> -1"}, "SELECT min(n) FROM large", "0", "-1",
		},
		{
			"the end of a large table", "", "INSERT INTO large VALUES (30000, 1)", []string{"insert id=30000 n=1"}, "SELECT count(*) FROM large", "20000", "20001",
		},
	}
}

var postgresShapes = []shape{
	{
		"a view", "CREATE VIEW cheap AS SELECT id, name, secret AS code FROM items WHERE price < 15", "UPDATE cheap SET name = 'uno' WHERE id = 1 RETURNING code",
		[]string{"public.items: 1 row", "name: 'one' -> 'uno'"}, "SELECT name FROM items WHERE id = 1", "one", "uno",
	},
	{
		"partitions", `CREATE TABLE split (k int, secret text) PARTITION BY LIST (k); CREATE TABLE split1 PARTITION OF split FOR VALUES IN (1);
			CREATE TABLE split2 (secret text, k int); ALTER TABLE split ATTACH PARTITION split2 FOR VALUES IN (2); INSERT INTO split VALUES (1, 'zq9-')`,
		"UPDATE split SET k = 2 WHERE k = 1", []string{"public.split: 1 row", "update secret=[redacted]  k: 1 -> 2"}, "SELECT k FROM split", "1", "2",
	},
	{
		"MERGE", "", "MERGE INTO bag USING (VALUES (2), (7)) v(n) ON bag.n = v.n WHEN MATCHED THEN UPDATE SET s = 'x' WHEN NOT MATCHED THEN INSERT VALUES (7, 'y')",
		[]string{"n=2 s='x'", "insert n=7 s='y'"}, "SELECT count(s) FROM bag", "0", "2",
	},
	{
		"two tables", "", "WITH gone AS (DELETE FROM bag WHERE n = 7 RETURNING n) INSERT INTO ten SELECT n FROM gone",
		[]string{"public.bag: 1 row", "public.ten: 1 row"}, "SELECT count(*) FROM ten", "10", "11",
	},
	{
		"a deferred trigger with a subtransaction", `CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
				BEGIN INSERT INTO vault VALUES ('zq9-'); UPDATE pairs SET n = 9 WHERE n = 1; EXCEPTION WHEN others THEN NULL; END; RETURN NULL; END $$;
			CREATE CONSTRAINT TRIGGER noted AFTER DELETE ON bag INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()`,
		"DELETE FROM bag WHERE n = 2", []string{"3 rows changed", "trigger noted on bag", "n: 1 -> 9", "public.vault: 1 row\n  not shown"}, "SELECT count(*) FROM vault", "0", "1",
	},
	{
		"DDL", "", "ALTER TABLE bag ADD COLUMN extra int", []string{"changes the schema"},
		"SELECT count(*) FROM information_schema.columns WHERE column_name = 'extra'", "0", "1",
	},
	{
		"no transaction", "", "CREATE INDEX CONCURRENTLY by_n ON bag (n)", []string{"no dry run", "cannot run in a transaction"},
		"SELECT count(*) FROM pg_indexes WHERE indexname = 'by_n'", "0", "1",
	},
	{
		"VACUUM", "", "VACUUM ANALYZE ten", []string{"no dry run", "WARNING: sqlward cannot analyse"}, "SELECT reltuples FROM pg_class WHERE relname = 'ten'", "-1", "11",
	},
	{
		"a procedure", "CREATE PROCEDURE wipe() LANGUAGE sql AS 'DELETE FROM vault'", "CALL wipe()", []string{"no dry run"}, "SELECT count(*) FROM vault", "1", "0",
	},
}

var mysqlShapes = []shape{
	{
		"a view", "CREATE VIEW cheap AS SELECT id, name FROM items WHERE price < 15", "UPDATE cheap SET name = 'uno' WHERE id = 1",
		[]string{"no dry run", "view"}, "SELECT name FROM items WHERE id = 1", "one", "uno",
	},
	{
		"REPLACE", "", "REPLACE INTO pairs VALUES ('é''', 9007199254740993, 5)", []string{"1 row changed", "n: 2 -> 5"}, "SELECT max(n) FROM pairs", "2", "5",
	},
	{
		"a limit", "", "DELETE FROM large WHERE id < 9 ORDER BY id DESC LIMIT 1", []string{"1 row changed", "delete id=8"}, "SELECT count(*) FROM large", "20001", "20000",
	},
	{
		"inside a large table", "", "INSERT INTO large VALUES (8, 8)", []string{"no dry run", "could not find all the rows"}, "SELECT count(*) FROM large", "20000", "20001",
	},
	{
		"a trigger", "CREATE TRIGGER noted AFTER DELETE ON bag FOR EACH ROW INSERT INTO vault VALUES ('zq9-')", "DELETE FROM bag WHERE n = 2",
		[]string{"delete n=2", "trigger noted"}, "SELECT count(*) FROM vault", "0", "1",
	},
	{
		"MyISAM", "CREATE TABLE plain (n int) ENGINE = MyISAM", "INSERT INTO plain VALUES (1)", []string{"no dry run", "no transactions"}, "SELECT count(*) FROM plain", "0", "1",
	},
	{
		"a trigger into MyISAM", "CREATE TRIGGER counted AFTER INSERT ON ten FOR EACH ROW INSERT INTO plain VALUES (2)", "INSERT INTO ten VALUES (10)",
		[]string{"no dry run", "no transactions"}, "SELECT count(*) FROM plain", "1", "2",
	},
	{
		"DDL", "", "ALTER TABLE bag ADD COLUMN extra int", []string{"no dry run", "commit DDL"},
		"SELECT count(*) FROM information_schema.columns WHERE table_schema = database() AND column_name = 'extra'", "0", "1",
	},
	{
		"a procedure", "CREATE PROCEDURE wipe() DELETE FROM vault", "CALL wipe()", []string{"no dry run", "WARNING: sqlward cannot analyse"}, "SELECT count(*) FROM vault", "1", "0",
	},
}

func TestADryRunFollowsCodeIntoOtherDatabases(t *testing.T) {
	testdb.Each(t, []testdb.Kind{testdb.MySQL9, testdb.MariaDB}, func(t *testing.T, s *testdb.Server) {
		d, other := newDesk(t, s, policy), s.Empty(t)
		other.Exec(t, "CREATE TABLE far_tally (n int) ENGINE = MyISAM; CREATE PROCEDURE tally() INSERT INTO far_tally VALUES (1)")
		d.db.Exec(t, "CREATE TRIGGER tallied AFTER UPDATE ON items FOR EACH ROW CALL "+other.Name+".tally()")
		id := propose(t, d.as(t, "agent"), "UPDATE items SET price = 11 WHERE id = 1")
		has(t, d.must(t, "dry-run", id), "no dry run", "no transactions")
		d.wantValue(t, "SELECT count(*) FROM "+other.Name+".far_tally", "0")
	})
}

func TestRowsThatOthersHaveLockedAreFound(t *testing.T) {
	eachServer(t, func(t *testing.T, d desk) {
		// On PostgreSQL the row then has two lockers, and so no longer bears the writer's number. MySQL locks another row.
		other := d.open(t, d.db.URL())
		for _, statement := range []string{"BEGIN", d.either("SELECT 1 FROM items WHERE id = 1 FOR KEY SHARE", "SELECT 1 FROM items WHERE id = 2 FOR UPDATE")} {
			if _, err := other.ExecContext(t.Context(), statement); err != nil {
				t.Fatal(err)
			}
		}
		id := propose(t, d.as(t, "agent"), "UPDATE items SET price = 11 WHERE id = 1")
		has(t, d.must(t, "dry-run", id), "update id=1  price: 10 -> 11")
	})
}

func TestUnanalysedChangesAreCountedAndGiveNoRows(t *testing.T) {
	eachServer(t, func(t *testing.T, d desk) {
		d.db.Exec(t, d.either("CREATE PROCEDURE free() LANGUAGE sql AS 'UPDATE items SET price = 0'", "CREATE PROCEDURE free() UPDATE items SET price = 0"))
		id := propose(t, d.as(t, "other"), "CALL free()")
		has(t, d.mustFail(t, "approve", id, "--yes"), "change_limit")
		d.wantValue(t, "SELECT sum(price) FROM items", "60")

		d.db.Exec(t, d.either("CREATE PROCEDURE tell(OUT s text) LANGUAGE sql AS 'SELECT secret FROM items WHERE id = 1'", "CREATE PROCEDURE tell(s text) SELECT secret FROM items"))
		id = propose(t, d.as(t, "other"), "CALL tell(NULL)")
		output, _ := run(t, d.command(t, "approve", id, "--yes"))
		lacks(t, fmt.Sprint(output, d.list(t), string(d.AuditText(t))), canary, "unknown")
	})
}
