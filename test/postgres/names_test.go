package postgres_test

import (
	"strings"
	"testing"
)

// borrowsAName reads people.ssn once probe has no column of that name.
const borrowsAName = "SELECT (SELECT upper(ssn) FROM probe) FROM people WHERE id = 1"

const probe = "CREATE TABLE probe (ssn text); INSERT INTO probe VALUES ('a')"

func TestAStatementBehindAnothersDDLIsJudgedOnWhatItCommits(t *testing.T) {
	onEach(t, probe, func(t *testing.T, s stage) {
		reader, migrator := s.connect(t, "reader"), s.connect(t, "writer")
		for range 10 {
			want(t, reader.run(t, borrowsAName), "A")
			migrator.run(t, "BEGIN")
			migrator.run(t, "ALTER TABLE probe RENAME ssn TO gone")
			want(t, reader.run(t, "SELECT count(*) > 0 FROM people"), "t")

			answer := reader.Exec(within(t), borrowsAName)
			migrator.run(t, "SELECT 1") // the statement gets ahead of the commit
			migrator.run(t, "COMMIT")
			_, err := answer.ReadAll()
			wantRefusal(t, err, "sensitive_use")
			migrator.run(t, "ALTER TABLE probe RENAME gone TO ssn")
		}
	})
}

func TestDDLAndTheTransactionsBeforeItBothEnd(t *testing.T) {
	onEach(t, probe, func(t *testing.T, s stage) {
		reader, migrator := s.connect(t, "reader"), s.connect(t, "writer")
		reader.run(t, "BEGIN")
		want(t, reader.run(t, borrowsAName), "A")
		renamed := migrator.Exec(within(t), "ALTER TABLE probe RENAME ssn TO gone")
		for range 10 {
			want(t, reader.run(t, borrowsAName), "A")
		}
		reader.run(t, "COMMIT")
		if err := renamed.Close(); err != nil {
			t.Fatal(err)
		}

		if _, err := migrator.try(t, "ALTER TABLE probe ADD gone text"); err == nil || !strings.Contains(err.Error(), "already exists") {
			t.Errorf("got %v", err)
		}
		want(t, reader.run(t, "SELECT gone FROM probe"), "a")

		migrator.run(t, "BEGIN")
		migrator.run(t, "ALTER TABLE probe RENAME gone TO lost")
		_ = migrator.Conn().Close()
		want(t, reader.run(t, "SELECT gone FROM probe"), "a")
	})
}
