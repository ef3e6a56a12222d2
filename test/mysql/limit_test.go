package mysql_test

import (
	"fmt"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/test/harness"
)

func TestLimitsStopTheWorkUpstream(t *testing.T) {
	each(t, setup{limits: "rows: 10, bytes: 1MiB, time: 60s"}, func(t *testing.T, r rig) {
		s := r.connect(t, "analyst")
		var rows int
		err := s.ExecuteSelectStreaming("SELECT a.i AS flood FROM n a, n b, n c, n d", new(mysql.Result), func([]mysql.FieldValue) error {
			rows++
			return nil
		}, nil)
		if wantRefusal(t, err, "row_limit"); rows != 10 {
			t.Errorf("got %d rows before the error", rows)
		}
		r.awaitStopped(t, "flood")
		s.refuses("byte_limit", "SELECT repeat('x', ?) FROM n", 300_000)
		s.want("10", "SELECT count(*) FROM n WHERE i <= 10")
		r.AwaitAudit(t, func(record harness.Record) bool { return record.Code == "row_limit" && record.Rows == 10 })
	})
}

func TestTimeLimit(t *testing.T) {
	each(t, setup{limits: "time: 2s"}, func(t *testing.T, r rig) {
		sql, name := endless()
		s := r.connect(t, "writer")
		s.refuses("time_limit", sql)
		s.run("BEGIN")
		s.run("UPDATE n SET v = 1 WHERE i = 1")
		s.refuses("time_limit", "INSERT INTO people (id, name) SELECT 9, "+name+" FROM ("+sql+") t")
		s.run("COMMIT")
		r.stored(t, "1", "SELECT sum(v) FROM n")

		shorter, number := "SET max_execution_time = 50", uint16(3024)
		if r.isMariaDB() {
			shorter, number = "SET max_statement_time = 0.05", 1969
			s.fails(number, "SET STATEMENT max_statement_time = 0.05 FOR "+sql)
		}
		s.run(shorter)
		s.fails(number, sql)
	})
}

func TestClientThatStopsReadingIsCutOff(t *testing.T) {
	each(t, setup{limits: "rows: 100000000, bytes: 100GiB, time: 2s, connections: 1"}, func(t *testing.T, r rig) {
		r.connect(t, "analyst").send(mysql.COM_QUERY, []byte("SELECT repeat('x', 10000) AS unread FROM n a, n b, n c")...)
		r.AwaitAudit(t, func(record harness.Record) bool { return record.Rows > 0 })
		r.awaitStopped(t, "unread")
		harness.Eventually(t, "its connection is free", func() bool {
			conn, err := r.dial("analyst", harness.Secret("analyst"), "")
			return err == nil && conn.Close() == nil
		})
	})
}

func TestKillQuery(t *testing.T) {
	each(t, setup{}, func(t *testing.T, r rig) {
		victim, colleague, stranger := r.connect(t, "analyst"), r.connect(t, "analyst"), r.connect(t, "writer")
		for _, id := range []string{fmt.Sprint(victim.GetConnectionID()), victim.text("SELECT connection_id()")} {
			colleague.run("KILL QUERY " + id) // while it is idle
			sql, name := endless()
			r.begin(victim, sql, name)
			stranger.refuses("statement_denied", "KILL QUERY "+id)
			if !r.isRunning(t, name) {
				t.Error("another role stopped the statement")
			}
			colleague.run("KILL QUERY " + id)
			wantError(t, victim.outcome(), mysql.ER_QUERY_INTERRUPTED)
			victim.answers()
		}
	})
}

func TestLeavingStopsTheStatement(t *testing.T) {
	each(t, setup{limits: "time: 1h"}, func(t *testing.T, r rig) {
		s := r.connect(t, "analyst")
		sql, name := endless()
		r.begin(s, sql, name)
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
		r.awaitStopped(t, name)

		r.begin(r.connect(t, "analyst"), sql, name)
		if err := r.Stop(); err != nil {
			t.Fatal(err)
		}
		r.awaitStopped(t, name)
	})
}

func TestIdleTransactionIsRolledBack(t *testing.T) {
	each(t, setup{limits: "idle_transaction: 300ms"}, func(t *testing.T, r rig) {
		idle, s := r.connect(t, "writer"), r.connect(t, "writer")
		s.run("SET autocommit = 0")
		s.run("UPDATE n SET v = 1 WHERE i = 1")
		r.stored(t, "0", "SELECT v FROM n WHERE i = 1 FOR UPDATE") // waits for the rollback
		s.Sequence = 1
		wantRefusal(t, s.outcome(), "time_limit")
		idle.answers()
	})
}

func TestLostServerIsReported(t *testing.T) {
	each(t, setup{}, func(t *testing.T, r rig) {
		s := r.connect(t, "analyst")
		id := s.text("SELECT connection_id()")
		sql, name := endless()
		r.begin(s, sql, name)
		r.db.Exec(t, "KILL "+id)
		if err := s.outcome(); err == nil || s.Ping() == nil {
			t.Errorf("got %v, and the session lives on", err)
		}
		r.connect(t, "analyst").answers()
	})
}
