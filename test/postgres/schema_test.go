package postgres_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/test/catalogs"
	"github.com/sqlward/sqlward/test/harness"
)

func TestMasksFollowASchemaThatChangesUnderAPreparedStatement(t *testing.T) {
	changes := []string{
		"ALTER TABLE people ADD extra text",
		"ALTER TABLE people ADD copy text GENERATED ALWAYS AS (ssn) STORED",
		"ALTER TABLE people DROP name CASCADE; ALTER TABLE people ADD name text",
		"CREATE OR REPLACE VIEW names AS SELECT id, ssn AS label, ssn FROM people",
		"ALTER TABLE people RENAME ssn TO renamed",
	}
	onEach(t, "CREATE VIEW names AS SELECT id, id::text AS label FROM people;", func(t *testing.T, s stage) {
		c := s.connect(t, "reader")
		for i, change := range changes {
			queries := []string{"SELECT * FROM people", "SELECT * FROM names"}
			for j, sql := range queries {
				if _, err := c.Prepare(within(t), fmt.Sprint(i, j), sql, nil); err != nil {
					t.Fatal(err)
				}
			}
			s.db.Exec(t, change)
			for j, sql := range queries {
				prepared, _ := readRows(c.ExecPrepared(within(t), fmt.Sprint(i, j), nil, nil, nil))
				rows, err := c.try(t, sql)
				wantNoSecret(t, fmt.Sprint(prepared, rows))
				if renamed := i == len(changes)-1; !renamed && (err != nil || len(rows) != 3) {
					t.Errorf("after %s, %s gave %d rows and %v", change, sql, len(rows), err)
				}
			}
		}
		// A rule that no longer matches closes its table, until the column is back.
		harness.Eventually(t, "the table closes", func() bool { _, err := c.try(t, "SELECT id FROM people"); return err != nil })
		s.db.Exec(t, "ALTER TABLE people RENAME renamed TO ssn")
		harness.Eventually(t, "the table opens", func() bool { _, err := c.try(t, "SELECT id FROM people"); return err == nil })
	})
}

func TestANewTableIsKnownAtOnce(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		c := s.connect(t, "writer")
		s.db.Exec(t, "CREATE TABLE outside AS SELECT 1 AS n")
		want(t, c.run(t, "SELECT n FROM outside"), "1")
		c.run(t, "CREATE TABLE inside (n int)")
		c.run(t, "INSERT INTO inside VALUES (2)")
		want(t, c.run(t, "SELECT n FROM inside"), "2")
	})
}

func TestAMigrationsLockClosesOnlyTheViewsOverItsTable(t *testing.T) {
	const more = `
		CREATE TABLE busy (id int, name text, twice int GENERATED ALWAYS AS (id * 2) STORED);
		CREATE INDEX ON busy (lower(name));
		CREATE VIEW over_busy AS SELECT id FROM busy;
		CREATE VIEW names AS SELECT id, ssn AS label FROM people;`
	onEach(t, more, func(t *testing.T, s stage) {
		c := s.connect(t, "reader")
		_, migration := catalogs.Postgres(t, s.db)
		if err := migration.Exec(within(t), "BEGIN; LOCK busy").Close(); err != nil {
			t.Fatal(err)
		}
		s.db.Exec(t, "CREATE TABLE added AS SELECT 1 AS n")
		want(t, c.run(t, "SELECT n FROM added"), "1")
		want(t, c.run(t, "SELECT label FROM names WHERE id = 1"), "[redacted]")
		c.refuses(t, "SELECT * FROM over_busy", "not_shared")

		if err := migration.Exec(within(t), "ROLLBACK").Close(); err != nil {
			t.Fatal(err)
		}
		harness.Eventually(t, "the view opens", func() bool { _, err := c.try(t, "SELECT * FROM over_busy"); return err == nil })
	})
}

func TestAnAccountThatCannotSeeAColumnNeverUnmasksIt(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		account := s.db.Name + "_weak"
		s.db.Exec(t, "CREATE VIEW names AS SELECT id, ssn AS label FROM people; CREATE ROLE "+account+" LOGIN PASSWORD 'weak'; GRANT SELECT ON names TO "+account)
		t.Cleanup(func() { s.db.Exec(t, "DROP OWNED BY "+account+"; DROP ROLE "+account) })
		s.Proxy = harness.Start(t, harness.Options{Config: config, Upstream: s.db.Through(s.db.Addr(), url.UserPassword(account, "weak")).URL()})
		c := s.connect(t, "reader")
		want(t, c.run(t, "SELECT label FROM names WHERE id = 1"), "[redacted]")
		rows, err := c.try(t, "SELECT ssn FROM people")
		want(t, serverError(t, err).Code, "42501")
		want(t, len(rows), 0)
	})
}

func TestALostDatabaseClosesTheConnectionUntilItIsBack(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		admin, c := s.db.Server.Admin(), s.connect(t, "reader")
		admin.Exec(t, "ALTER DATABASE "+s.db.Name+" ALLOW_CONNECTIONS false")
		admin.Exec(t, "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = '"+s.db.Name+"'")
		if _, err := c.try(t, "SELECT 1"); err == nil {
			t.Error("a session outlived its upstream")
		}
		_, err := dial(t, s.URL(s.db, "reader"))
		wantRefusal(t, err, "not_shared")
		if message := serverError(t, err).Message; strings.Contains(message, s.db.Addr()) {
			t.Errorf("the upstream's address is in %q", message)
		}
		admin.Exec(t, "ALTER DATABASE "+s.db.Name+" ALLOW_CONNECTIONS true")
		s.connect(t, "reader").stillAnswers(t)
	})
}
