package mysql_test

import (
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
)

const bump = `
CREATE TABLE calls (id int);
CREATE FUNCTION bump() RETURNS int DETERMINISTIC BEGIN INSERT INTO calls VALUES (1); RETURN 1; END;
ANALYZE TABLE n`

func TestChangeLimit(t *testing.T) {
	each(t, setup{limits: "changed_rows: 10", schema: `
		CREATE TABLE orders (id int PRIMARY KEY);
		CREATE TRIGGER spread AFTER INSERT ON orders FOR EACH ROW UPDATE n SET v = v + 1 WHERE i <= NEW.id`,
	}, func(t *testing.T, r rig) {
		s := r.connect(t, "writer")
		for _, opening := range []string{"SET autocommit = 1", "BEGIN", "SET autocommit = 0"} {
			r.db.Exec(t, "UPDATE n SET v = 0; DELETE FROM orders")
			s.run(opening)
			if result := s.run("UPDATE n SET v = 1 WHERE i <= ?", 10); result.AffectedRows != 10 || s.IsInTransaction() == (opening == "SET autocommit = 1") {
				t.Errorf("after %s: %d rows, and the status %s", opening, result.AffectedRows, s.StatusString())
			}
			s.refuses("change_limit", "UPDATE n SET v = 100 WHERE i <= 11")
			s.refuses("change_limit", "DELETE FROM n WHERE i > ?", 0)
			s.refuses("change_limit", "INSERT INTO orders VALUES (20)")
			s.fails(mysql.ER_DUP_ENTRY, "INSERT INTO n (i) VALUES (501), (1)")
			s.run("INSERT INTO orders VALUES (5)")
			// The server counts each of these rows twice.
			s.run("INSERT INTO n (i) VALUES (21), (22), (23), (24), (25), (26) ON DUPLICATE KEY UPDATE v = 1")
			s.run("COMMIT")
			r.stored(t, "500 21", "SELECT concat(count(*), ' ', sum(v)) FROM n")
		}
	})
}

func TestRowCountIsTheWritesOrIsRefused(t *testing.T) {
	each(t, setup{}, func(t *testing.T, r rig) {
		s := r.connect(t, "writer")
		const write = "UPDATE n SET v = v + 1 WHERE i <= 3"
		s.run(write)
		s.want("3", "SELECT ROW_COUNT() AS changed")
		s.want("-1", "SELECT ROW_COUNT()")
		s.run(write)
		s.refuses("function_denied", "SELECT ROW_COUNT() + 1")
		s.run("BEGIN")
		s.run(write)
		s.want("4", "SELECT ROW_COUNT() + 1")
		s.run(write)
		s.refuses("function_denied", "UPDATE n SET v = ROW_COUNT() WHERE i = 9")
	})
}

func TestTransactionsAreTheClients(t *testing.T) {
	each(t, setup{schema: "CREATE TABLE tickets (id int AUTO_INCREMENT PRIMARY KEY)"}, func(t *testing.T, r rig) {
		s := r.connect(t, "writer")
		if id := s.run("INSERT INTO tickets VALUES ()").InsertId; id != 1 {
			t.Errorf("got the key %d", id)
		}
		s.want("1", "SELECT last_insert_id()")
		for _, sql := range []string{
			"BEGIN", "SELECT count(*) FROM n", "UPDATE n SET v = 1 WHERE i = 1", "SAVEPOINT a", "UPDATE n SET v = 10 WHERE i = 2", "ROLLBACK TO a",
			"COMMIT AND CHAIN", "UPDATE n SET v = 100 WHERE i = 3", "ROLLBACK",
			"SET autocommit = 0", "SELECT count(*) FROM n", "SELECT v FROM n WHERE i = 4 FOR UPDATE", "UPDATE n SET v = 1000 WHERE i = 4", "SET autocommit = 1",
		} {
			s.run(sql)
		}
		r.stored(t, "1001", "SELECT sum(v) FROM n")
	})
}

func TestClientMayChooseReadOnly(t *testing.T) {
	const write = "UPDATE n SET v = v + 1 WHERE i = 1"
	each(t, setup{}, func(t *testing.T, r rig) {
		s := r.connect(t, "writer")
		for opening, closing := range map[string]string{
			"START TRANSACTION READ ONLY":       "COMMIT",
			"SET SESSION TRANSACTION READ ONLY": "SET SESSION TRANSACTION READ WRITE",
			"SET TRANSACTION READ ONLY":         "SELECT 1",
		} {
			s.run(opening)
			s.fails(mysql.ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION, write)
			s.run(closing)
			s.run(write)
		}
		r.stored(t, "3", "SELECT sum(v) FROM n")
		if !r.isMariaDB() {
			s.want("0", "SELECT @@session.transaction_read_only") // JDBC asks before it writes
		}
	})
}

func TestReadsCannotWrite(t *testing.T) {
	each(t, setup{schema: bump, limits: "scan_rows: 600"}, func(t *testing.T, r rig) {
		s := r.connect(t, "writer")
		reads := []string{"SELECT bump()", "SELECT n.v FROM (SELECT bump() AS b) t JOIN n ON n.v = t.b"}
		for _, before := range []string{"UPDATE n SET v = 0 WHERE i = 1", "SET TRANSACTION READ WRITE", "SET autocommit = 0", "START TRANSACTION READ ONLY"} {
			s.run(before)
			for _, sql := range reads {
				s.fails(mysql.ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION, sql)
			}
			_, _ = s.Execute("EXPLAIN " + reads[1]) // MariaDB runs the function while it plans
		}
		s.run("COMMIT")
		s.run("UPDATE n SET v = 0 WHERE i = 1")
		for _, sql := range reads {
			s.refuses("function_denied", sql)
		}
		s.run("COMMIT")
		r.stored(t, "0", "SELECT count(*) FROM calls")
	})
}

func TestPlanningAWriteChangesNothing(t *testing.T) {
	each(t, setup{schema: bump, limits: "scan_rows: 600"}, func(t *testing.T, r rig) {
		const write = "INSERT INTO people (id, name) SELECT 100 + i, 'x' FROM (SELECT bump() AS b) t JOIN n ON n.i < t.b + 2"
		r.db.Exec(t, write)
		direct := r.db.Value(t, "SELECT count(*) FROM calls")
		r.db.Exec(t, "DELETE FROM calls; DELETE FROM people WHERE id > 100")

		s := r.connect(t, "writer")
		s.run(write)
		s.run("EXPLAIN UPDATE n SET v = 7 WHERE i = 1")
		s.fails(mysql.ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION, "EXPLAIN "+write)
		r.stored(t, direct, "SELECT count(*) FROM calls")
	})
}

func TestDDLNeverCommitsATransaction(t *testing.T) {
	each(t, setup{}, func(t *testing.T, r rig) {
		s := r.connect(t, "writer")
		s.run("BEGIN")
		s.run("UPDATE n SET v = 1 WHERE i = 1")
		s.refuses("statement_denied", "CREATE TABLE fresh (id int)")
		s.run("ROLLBACK")
		r.stored(t, "0", "SELECT sum(v) FROM n")
		s.run("CREATE TABLE fresh (id int)")
		s.run("INSERT INTO fresh VALUES (?)", 7)
		s.want("7", "SELECT * FROM fresh")
	})
}

func TestWritesThatCannotBeUndone(t *testing.T) {
	each(t, setup{limits: "changed_rows: 10", schema: `
		CREATE TABLE history (i int) ENGINE = MyISAM;
		CREATE TRIGGER keep AFTER UPDATE ON n FOR EACH ROW INSERT INTO history VALUES (NEW.i)`,
	}, func(t *testing.T, r rig) {
		s := r.connect(t, "writer")
		s.refuses("approval_required", "INSERT INTO history VALUES (1)")
		if refusal := s.refuses("change_limit", "UPDATE n SET v = 1 WHERE i <= 20"); !strings.Contains(refusal, "unknown") {
			t.Errorf("got %v, want it to say that the trigger's changes may remain", refusal)
		}
		r.stored(t, "0", "SELECT sum(v) FROM n")
	})
}
