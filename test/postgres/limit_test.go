package postgres_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sqlward/sqlward/test/harness"
)

func TestRowAndByteLimitsStopTheWorkUpstream(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		c := s.connect(t, "reader")
		want(t, strings.Count(c.run(t, "SELECT generate_series(1, 10)"), "\n"), 9)
		for sql, limit := range map[string]struct {
			code string
			rows int
		}{
			"SELECT generate_series(1, 100000000000)": {"row_limit", 10},
			"SELECT repeat('x', 9000), pg_sleep(CASE WHEN g > 12 THEN 600 ELSE 0 END) FROM generate_series(1, 13) g": {"row_limit", 10},
			"SELECT repeat('x', 300000), generate_series(1, 100000000000)":                                           {"byte_limit", 3},
			"SELECT repeat('x', 50000000)": {"byte_limit", 0},
		} {
			rows, err := c.try(t, sql)
			wantRefusal(t, err, limit.code)
			want(t, len(rows), limit.rows)
			c.stillAnswers(t)
		}
	})
}

func TestAHugeErrorIsCutShort(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		c := s.connect(t, "reader")
		_, err := c.try(t, "SELECT repeat('é', 5000000 + id)::int FROM people")
		if failure := serverError(t, err); failure.Code != "22P02" || len(failure.Message) > 1<<16 {
			t.Errorf("got %s with %d bytes", failure.Code, len(failure.Message))
		}
		c.stillAnswers(t)
	})
}

func TestTimeLimit(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		c := s.connect(t, "hasty")
		c.refuses(t, "SELECT pg_sleep(600)", "time_limit")
		c.refuses(t, "INSERT INTO notes SELECT 1, pg_sleep(600)::text", "time_limit")

		c.run(t, "BEGIN")
		c.run(t, "DECLARE slow CURSOR FOR SELECT pg_sleep(0.6) FROM generate_series(1, 100)")
		var err error
		for pages := 0; err == nil && pages < 5; pages++ {
			_, err = c.try(t, "FETCH 1 FROM slow")
		}
		wantRefusal(t, err, "time_limit")
		c.stillAnswers(t)

		// The client's own, shorter timeout is the server's error.
		c = s.connect(t, "reader")
		c.run(t, "SET statement_timeout = 200")
		_, err = c.try(t, "SELECT pg_sleep(600)")
		want(t, serverError(t, err).Message, "canceling statement due to statement timeout")
	})
}

func TestAClientThatStopsReadingIsDropped(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		frontend := s.connect(t, "hasty").Frontend()
		frontend.Send(&pgproto3.Query{String: "SELECT repeat('x', 10000), generate_series(1, 100000000000) AS unread"})
		_ = frontend.Flush()
		s.AwaitAudit(t, func(r harness.Record) bool { return strings.HasSuffix(r.Statement, "unread") })
		s.awaitRunning(t, "unread", "0")
	})
}

func TestAnIdleTransactionIsEnded(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		idle, inBlock, unsynced := s.connect(t, "reader"), s.connect(t, "forgetful"), s.connect(t, "forgetful")
		// Sent together, they leave no pause that could pass for the idleness.
		inBlock.Frontend().Send(&pgproto3.Query{String: "BEGIN"})
		inBlock.Frontend().Send(&pgproto3.Query{String: "INSERT INTO notes VALUES (1, 'lost')"})
		_ = inBlock.Frontend().Flush()
		pipeline := unsynced.Frontend()
		pipeline.Send(&pgproto3.Parse{Query: "INSERT INTO notes VALUES (2, 'lost')"})
		pipeline.Send(&pgproto3.Bind{})
		pipeline.Send(&pgproto3.Execute{})
		_ = pipeline.Flush()
		for _, c := range []*client{inBlock, unsynced} {
			var err error
			for err == nil {
				_, err = c.ReceiveMessage(within(t))
			}
			wantRefusal(t, err, "time_limit")
			want(t, serverError(t, err).Code, "25P03")
		}
		s.db.Exec(t, "INSERT INTO notes VALUES (1, 'free'), (2, 'free')")
		idle.stillAnswers(t)
	})
}

func TestScanLimitJudgesTheBoundValues(t *testing.T) {
	const more = "INSERT INTO notes SELECT g, 'n' FROM generate_series(1, 50000) g; ANALYZE;"
	onEach(t, more, func(t *testing.T, s stage) {
		c := s.connect(t, "writer")
		if _, err := c.Prepare(within(t), "s", "SELECT max(body) FROM notes WHERE id < $1", nil); err != nil {
			t.Fatal(err)
		}
		for range 7 {
			if _, err := c.ExecPrepared(within(t), "s", [][]byte{{0, 0, 0, 9}}, []int16{1}, nil).Close(); err != nil {
				t.Fatal(err)
			}
		}
		_, err := c.ExecPrepared(within(t), "s", [][]byte{[]byte("40000")}, nil, nil).Close()
		wantRefusal(t, err, "full_scan")
		want(t, c.run(t, "EXECUTE s(9)"), "n")
		for _, sql := range []string{
			"EXECUTE s(40000)", "DELETE FROM notes WHERE body = 'none'", "COPY (SELECT max(body) FROM notes) TO STDOUT",
			"DECLARE c CURSOR WITH HOLD FOR SELECT max(body) FROM notes",
		} {
			c.refuses(t, sql, "full_scan")
		}

		// A numeric makes the server convert the key, and so read every row.
		_, err = c.ExecParams(within(t), "SELECT body FROM notes WHERE id = $1", [][]byte{[]byte("7")}, []uint32{pgtype.NumericOID}, nil, nil).Close()
		wantRefusal(t, err, "full_scan")
		c.run(t, "PREPARE wide (numeric) AS SELECT body FROM notes WHERE id = $1")
		c.refuses(t, "EXECUTE wide(7)", "full_scan")
		_, err = c.ExecPrepared(within(t), "wide", [][]byte{[]byte("7")}, nil, nil).Close()
		wantRefusal(t, err, "full_scan")
		for _, sql := range []string{"SELECT $1::numeric, body FROM notes WHERE id = $1", "SELECT body FROM notes WHERE $1 > 0.5 AND id = $1"} {
			_, err = c.ExecParams(within(t), sql, [][]byte{[]byte("7")}, nil, nil, nil).Close()
			wantRefusal(t, err, "full_scan")
		}
		c.run(t, "PREPARE long (int8) AS SELECT max(body) FROM notes WHERE id < $1")
		if _, err := c.ExecPrepared(within(t), "long", [][]byte{{0, 0, 0, 0, 0, 0, 0, 9}}, []int16{1}, nil).Close(); err != nil {
			t.Error(err)
		}

		// An error in the guard's own EXPLAIN reads as the statement's.
		const mistyped = "SELECT max(body) FROM notes WHERE id > 'é'"
		_, got := c.try(t, mistyped)
		_, expected := mustDial(t, s.db.URL()).try(t, mistyped)
		want(t, *serverError(t, got), *serverError(t, expected))
	})
}

func TestEveryRouteToAChangedRowCounts(t *testing.T) {
	const more = `
		INSERT INTO notes SELECT g, 'old' FROM generate_series(1, 30) g;
		CREATE TABLE parents (id int PRIMARY KEY);
		CREATE TABLE children (parent int REFERENCES parents ON DELETE CASCADE);
		INSERT INTO parents VALUES (1), (2);
		INSERT INTO children SELECT 1 + g / 30 FROM generate_series(1, 30) g;
		CREATE TABLE ruled (id int);
		CREATE RULE also AS ON INSERT TO ruled DO ALSO UPDATE notes SET body = 'new';
		CREATE TABLE late (id int);
		CREATE FUNCTION rewrite() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE notes SET body = 'new'; RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER late AFTER INSERT ON late INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION rewrite();`
	onEach(t, more, func(t *testing.T, s stage) {
		c := s.connect(t, "writer")
		for _, sql := range []string{
			"UPDATE notes SET body = 'new' WHERE id <= 21",
			"WITH changed AS (UPDATE notes SET body = 'new' WHERE id > 0 RETURNING id) SELECT count(*) FROM changed",
			"EXPLAIN (ANALYZE, FORMAT JSON) UPDATE notes SET body = 'new' WHERE id > 0",
			"DELETE FROM parents WHERE id = 1", "INSERT INTO ruled VALUES (1)", "INSERT INTO late VALUES (1)",
		} {
			c.refuses(t, sql, "change_limit")
		}
		c.refuses(t, "UPDATE notes SET body = 'new' WHERE id <= 15 RETURNING id", "row_limit")

		c.run(t, "BEGIN")
		c.run(t, "INSERT INTO late VALUES (1)")
		_, err := c.try(t, "COMMIT")
		wantRefusal(t, err, "change_limit")
		want(t, c.TxStatus(), 'I')

		const update = "Parse - UPDATE notes SET body = 'new' WHERE id > 0 RETURNING id\nBind c -\n"
		for script, code := range map[string]string{update + "Execute c 1\nSync": "change_limit", update + "Query MOVE ALL IN c": "statement_denied"} {
			replies := strings.Join(s.play(t, s.URL(s.db, "writer"), script, false), "\n")
			if !strings.Contains(replies, "Refusal sqlward: "+code) || strings.Contains(replies, " new]") {
				t.Errorf("got:\n%s", replies)
			}
			s.db.Exec(t, "INSERT INTO notes SELECT g, 'old' FROM generate_series(1, 30) g")
		}
		want(t, s.db.Value(t, "SELECT count(*) FROM children"), "30")
		c.run(t, "DELETE FROM parents WHERE id = 2")
		want(t, s.db.Value(t, "SELECT count(*) FROM children"), "29")
	})
}

func TestDeferredTriggersCountWhereverTheyRun(t *testing.T) {
	const more = `
		INSERT INTO notes SELECT g, 'old' FROM generate_series(1, 30) g;
		CREATE TABLE late (id int);
		CREATE FUNCTION rewrite() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE notes SET body = 'new' WHERE id <= NEW.id; RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER late AFTER INSERT ON late INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION rewrite();`
	onEach(t, more, func(t *testing.T, s stage) {
		c := s.connect(t, "writer")
		begin := func(rows int) {
			c.run(t, "BEGIN")
			c.run(t, fmt.Sprintf("INSERT INTO late VALUES (%d)", rows))
		}
		for sql, code := range map[string]string{
			"SET CONSTRAINTS ALL IMMEDIATE":               "change_limit",
			"SET CONSTRAINTS late IMMEDIATE":              "change_limit",
			"SAVEPOINT s; SET CONSTRAINTS late IMMEDIATE": "multi_statement",
			"SAVEPOINT s; ROLLBACK TO s; COMMIT":          "multi_statement",
		} {
			begin(30)
			_, err := c.try(t, sql)
			wantRefusal(t, err, code)
			c.run(t, "COMMIT")
		}

		begin(30)
		c.run(t, "SAVEPOINT s")
		_, err := c.try(t, "SELECT 1 / 0")
		want(t, serverError(t, err).Code, "22012")
		_, err = c.try(t, "ROLLBACK TO s; COMMIT")
		wantRefusal(t, err, "multi_statement")
		c.run(t, "ROLLBACK")
		want(t, s.db.Value(t, "SELECT count(*) FROM notes WHERE body = 'new'"), "0")

		begin(5)
		if _, err := c.ExecParams(within(t), "SET CONSTRAINTS ALL IMMEDIATE", nil, nil, nil, nil).Close(); err != nil {
			t.Fatal(err)
		}
		c.run(t, "SET CONSTRAINTS ALL IMMEDIATE")
		c.run(t, "COMMIT")
		want(t, s.db.Value(t, "SELECT count(*) FROM notes WHERE body = 'new'"), "5")
	})
}

func TestLargeStatements(t *testing.T) {
	repeat := func(format, separator string, count int) string {
		parts := make([]string, count)
		for i := range parts {
			parts[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(parts, separator)
	}
	onEach(t, "", func(t *testing.T, s stage) {
		c := s.connect(t, "reader")
		want(t, c.run(t, "SELECT count(*) FROM people WHERE id IN ("+repeat("%d", ", ", 30_000)+")"), "3")
		want(t, c.run(t, "SELECT count(*) FROM people WHERE "+repeat("id = %d", " OR ", 500)), "3")
		for _, sql := range []string{
			"SELECT " + repeat("%d", "+", 30_000), repeat("SELECT %d", " UNION ", 20_000), "SELECT " + strings.Repeat("(", 100_000),
			"SELECT '" + strings.Repeat("x", 1<<20) + "'", "SELECT '" + strings.Repeat("x", 20<<20) + "'", "SELECT '\xff'",
		} {
			c.refuses(t, sql, "unparsable")
			_, err := c.ExecParams(within(t), sql, nil, nil, nil, nil).Close()
			wantRefusal(t, err, "unparsable")
		}
		rows, err := readRows(c.ExecParams(within(t), "SELECT length($1)", [][]byte{[]byte(strings.Repeat("x", 32<<20))}, nil, nil, nil))
		want(t, fmt.Sprint(rows, err), "[33554432] <nil>")
	})
}

func TestALongPipelineOfLargeResultsDoesNotDeadlock(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		var batch pgconn.Batch
		for range 500 {
			batch.ExecParams("SELECT repeat($1, 10)", [][]byte{[]byte(strings.Repeat("x", 5000))}, nil, nil, nil)
		}
		results, err := s.connect(t, "reader").ExecBatch(within(t), &batch).ReadAll()
		if err != nil || len(results) != 500 {
			t.Fatalf("got %d results, %v", len(results), err)
		}
	})
}
