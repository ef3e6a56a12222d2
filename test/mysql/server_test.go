package mysql_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/test/catalogs"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

// These change a server's global state, so each has a server of its own.
func TestOnAPrivateServer(t *testing.T) {
	for _, kind := range []testdb.Kind{testdb.MySQL9, testdb.MariaDB} {
		t.Run(string(kind), func(t *testing.T) {
			server, err := testdb.Start(t.Context(), kind)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = server.Stop() })
			t.Run("a commit is lost", func(t *testing.T) { testLostCommit(t, server) })
			t.Run("its cache is short of tables", func(t *testing.T) { testSmallTableCache(t, server) })
			t.Run("its defaults read SQL differently", func(t *testing.T) { testForeignDefaults(t, server) })
		})
	}
}

func testSmallTableCache(t *testing.T, server *testdb.Server) {
	db := server.Empty(t)
	db.Exec(t, "CREATE TABLE t0 (id int PRIMARY KEY) PARTITION BY KEY () PARTITIONS 2; CREATE TABLE t1 (id int PRIMARY KEY)")
	for i := 2; i < 20; i++ {
		db.Exec(t, fmt.Sprintf("CREATE TABLE t%d (id int PRIMARY KEY, up int, CHECK (id > 0), FOREIGN KEY (up) REFERENCES t%d (id) ON DELETE SET NULL)", i, i-1))
	}
	whole, _ := catalogs.MySQL(t, db)
	db.Exec(t, "SET GLOBAL table_open_cache = 10")
	defer db.Exec(t, "SET GLOBAL table_open_cache = DEFAULT")
	if batched, _ := catalogs.MySQL(t, db); !reflect.DeepEqual(batched, whole) {
		t.Error("the catalog depends on the size of the cache")
	}
}

func testForeignDefaults(t *testing.T, server *testdb.Server) {
	db := server.Empty(t)
	db.Exec(t, schema+"CREATE USER plain IDENTIFIED BY 'plain'; GRANT ALL ON "+db.Name+".* TO plain;"+
		`SET GLOBAL init_connect = 'SET NAMES gbk; SET autocommit = 0, completion_type = 1, sql_select_limit = 1; START TRANSACTION READ WRITE';
		SET GLOBAL character_set_client = 'gbk', GLOBAL sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES'`)
	r := rig{startOn(t, "mysql://plain:plain@"+db.Addr()+"/"+db.Name, setup{}), db}
	s := r.connect(t, "writer")
	for range 2 {
		s.want("email", `SELECT "email" FROM people WHERE id = 1`)
		s.want("a', email -- ", `SELECT 'a\', email -- ' FROM people WHERE id = 1`)
		s.want("中', email -- ", `SELECT '中\', email -- ' FROM people WHERE id = 1`)
		s.run("UPDATE n SET v = 1 WHERE i = 1")
		if mode := s.text("SELECT @@sql_mode"); !strings.Contains(mode, "STRICT_ALL_TABLES") || s.IsInTransaction() || !s.IsAutoCommit() {
			t.Errorf("got the mode %s and the status %s", mode, s.StatusString())
		}
		if err := s.command(mysql.COM_RESET_CONNECTION); err != nil {
			t.Fatal(err)
		}
	}
	r.stored(t, "1", "SELECT sum(v) FROM n")
}

func testLostCommit(t *testing.T, server *testdb.Server) {
	r := start(t, server, setup{})
	s := r.connect(t, "writer")
	id := s.text("SELECT connection_id()")
	s.run("BEGIN")
	s.run("UPDATE n SET v = 1 WHERE i = 1")

	r.connectDirectly(t).run("FLUSH TABLES WITH READ LOCK") // holds every commit up until the test ends
	r.begin(s, "COMMIT", "COMMIT")
	r.db.Exec(t, "KILL "+id)
	if _, message := errorPacket(t, s.outcome()); !strings.Contains(message, "the outcome is unknown") {
		t.Errorf("got %v", message)
	}
	r.AwaitAudit(t, func(record harness.Record) bool { return record.Outcome == "unknown" })
}
