package mysql_test

import (
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
)

func TestAStatementBehindAnothersDDLIsJudgedOnWhatItCommits(t *testing.T) {
	// It reads people.email once probe has no column of that name.
	const borrowsAName = "SELECT (SELECT upper(email) FROM probe) FROM people WHERE id = 1"
	each(t, setup{schema: "CREATE TABLE probe (email varchar(9)); INSERT INTO probe VALUES ('a');"}, func(t *testing.T, r rig) {
		holder, migrator, reader := r.connect(t, "analyst"), r.connect(t, "writer"), r.connect(t, "analyst")
		holder.run("BEGIN")
		holder.want("A", borrowsAName)
		migrator.send(mysql.COM_QUERY, []byte("ALTER TABLE probe RENAME COLUMN email TO gone")...)
		for range 20 { // the DDL gets in line
			holder.want("A", borrowsAName)
		}
		answered := make(chan string)
		go func() {
			if result, err := reader.Execute(borrowsAName); err != nil {
				answered <- "refused"
			} else {
				answered <- render(result)
			}
		}()
		for range 20 { // and the statement behind it
			holder.want("A", borrowsAName)
		}
		holder.run("COMMIT")
		if err := migrator.outcome(); err != nil {
			t.Error(err)
		}
		if answer := <-answered; answer != "refused" && answer != "A" {
			t.Errorf("got %q", answer)
		}
		reader.refuses("sensitive_use", borrowsAName)
	})
}
