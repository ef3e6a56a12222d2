package postgres_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestATransactionSeesItsOwnDDL(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		c, other := s.connect(t, "writer"), s.connect(t, "writer")
		for _, sql := range []string{
			"BEGIN", "SET LOCAL search_path = other, public", "CREATE TABLE public.made (id int PRIMARY KEY)", "ALTER TABLE made ADD label text",
			"CREATE VIEW public.labels AS SELECT label FROM made", "INSERT INTO made VALUES (1, 'one')",
		} {
			c.run(t, sql)
		}
		want(t, c.run(t, "TABLE labels"), "one")
		want(t, c.run(t, "SHOW search_path"), "other, public")
		wantNoSecret(t, c.run(t, "TABLE notes"))
		other.refuses(t, "TABLE made", "unknown_name")
		c.run(t, "COMMIT")
		want(t, other.run(t, "TABLE made"), "1|one")
	})
}

// In each of these, a name stands for a harmless column at first, and for a sensitive one once the schema has moved.
func TestRulesFollowUncommittedDDL(t *testing.T) {
	const guess = "SELECT count(*) FROM people WHERE EXISTS (SELECT FROM probe WHERE ssn LIKE 'zq7%')"
	onEach(t, "CREATE TABLE probe (ssn text, old text); INSERT INTO probe VALUES ('a')", func(t *testing.T, s stage) {
		c := s.connect(t, "writer")
		if _, err := c.Prepare(within(t), "guess", guess, nil); err != nil {
			t.Fatal(err)
		}
		c.run(t, "BEGIN")
		c.run(t, "ALTER TABLE probe RENAME ssn TO gone")
		wantRefusal(t, c.ExecPrepared(within(t), "guess", nil, nil, nil).Read().Err, "sensitive_use")
		c.stillAnswers(t)

		pipeline := &pgconn.Batch{}
		pipeline.ExecParams("ALTER TABLE probe RENAME ssn TO gone", nil, nil, nil, nil)
		pipeline.ExecParams(guess, nil, nil, nil, nil)
		wantRefusal(t, c.ExecBatch(within(t), pipeline).Close(), "sensitive_use")
		want(t, c.run(t, guess), "0")

		for _, sql := range []string{"BEGIN", "ALTER TABLE probe RENAME ssn TO gone", "SAVEPOINT s", "ALTER TABLE probe RENAME old TO ssn", guess, "ROLLBACK TO s"} {
			c.run(t, sql)
		}
		c.refuses(t, guess, "sensitive_use")
	})
}

// The server looks up the names in COPY only when it runs.
func TestAPortalDoesNotOutliveTheSchemaItWasBoundOn(t *testing.T) {
	const bind = "Parse - COPY (SELECT (SELECT upper(ssn) FROM probe) FROM people) TO STDOUT\nBind early -\nSync\n"
	const hide = "Query ALTER TABLE probe RENAME ssn TO gone\n"
	onEach(t, "CREATE TABLE probe (ssn text); INSERT INTO probe VALUES ('a')", func(t *testing.T, s stage) {
		script := "Query BEGIN\n" + bind + hide + "Execute early\nSync\nQuery ROLLBACK\n"
		replies := strings.Join(s.play(t, s.URL(s.db, "writer"), script, false), "\n")
		if wantNoSecret(t, strings.ToLower(replies)); !strings.Contains(replies, "Refusal") {
			t.Errorf("nothing was refused:\n%s", replies)
		}
	})
}

func TestDetectedColumnsStayMaskedAfterUncommittedDDL(t *testing.T) {
	detecting := strings.Replace(config, "    sensitive:", "    detect_sensitive: true\n    sensitive:", 1)
	testdb.Each(t, testdb.AllPostgres, func(t *testing.T, server *testdb.Server) {
		db := server.Empty(t)
		db.Exec(t, fixture+"CREATE TABLE staff (email text); INSERT INTO staff VALUES ('zq7@example.com')")
		c := stage{harness.Start(t, harness.Options{Config: detecting, Upstream: db.URL()}), db}.connect(t, "writer")
		c.run(t, "BEGIN")
		c.run(t, "CREATE TABLE made (id int)")
		wantNoSecret(t, c.run(t, "TABLE staff"))
		c.refuses(t, "SELECT upper(email) FROM staff", "sensitive_use")
	})
}

func TestOthersDDLIsFollowedBesideUncommittedDDL(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		c := s.connect(t, "writer")
		for _, sql := range []string{"BEGIN", "CREATE TABLE made (id int)", "TABLE made"} {
			c.run(t, sql)
		}
		s.db.Exec(t, "CREATE VIEW late AS SELECT ssn FROM people")
		wantNoSecret(t, c.run(t, "TABLE late"))
	})
}

func TestAnOldSnapshotOfTheCatalogIsNotTrusted(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		c := s.connect(t, "writer")
		c.run(t, "BEGIN ISOLATION LEVEL REPEATABLE READ")
		c.run(t, "CREATE TABLE made (id int)")
		c.refuses(t, "TABLE made", "statement_denied")
	})
}

func TestDefinitionsInOneTextAreJudgedInTurnAndCommitTogether(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		c := s.connect(t, "writer")
		results, err := c.Exec(within(t), "CREATE TABLE made (id int); COMMENT ON COLUMN made.id IS 'a'; SET CONSTRAINTS ALL IMMEDIATE").ReadAll()
		if err != nil || len(results) != 3 || results[0].CommandTag.String() != "CREATE TABLE" {
			t.Fatalf("got %v, %v", results, err)
		}
		want(t, s.db.Value(t, "SELECT col_description('made'::regclass, 1)"), "a")

		c.refuses(t, "ALTER TABLE made ADD extra text; CREATE VIEW leak AS SELECT ssn FROM people", "sensitive_use")
		c.refuses(t, "SELECT extra FROM made", "unknown_name")
		c.refuses(t, "ALTER TABLE made ADD extra text; SELECT 1", "multi_statement")
		s.connect(t, "hasty").refuses(t, "CREATE TABLE a (); CREATE TABLE b ()", "multi_statement")
	})
}

func TestAnErrorsPositionCountsFromTheStartOfTheWholeText(t *testing.T) {
	const sql = "CREATE TABLE made (é int); /* é */ CREATE TABLE more (id int DEFAULT 'x')"
	onEach(t, "", func(t *testing.T, s stage) {
		_, got := s.connect(t, "writer").try(t, sql)
		_, expected := mustDial(t, s.db.URL()).try(t, sql)
		want(t, *serverError(t, got), *serverError(t, expected))
	})
}
