package postgres_test

import (
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/test/harness"
)

func TestEveryLoginStatementAndRefusalIsRecorded(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		_, _ = dial(t, s.db.Through(s.WireAddr, url.UserPassword("writer", "not-the-secret")).URL())
		c := s.connect(t, "writer")
		for _, sql := range []string{
			"SELECT name, ssn FROM people", "SELECT * FROM people WHERE ssn = ''", "SELECT 1 / 0", "SELECT generate_series(1, 11)",
			"INSERT INTO notes VALUES (1, ''), (2, '')", "INSERT INTO promises VALUES (1, 9)",
			"DECLARE c CURSOR WITH HOLD FOR SELECT card FROM people", "FETCH 2 FROM c",
		} {
			_, _ = c.try(t, sql)
		}
		_, _ = c.ExecParams(within(t), "SELECT $1::text", [][]byte{[]byte("zq7")}, nil, nil, nil).Close()
		s.AwaitAudit(t, func(r harness.Record) bool { return r.Statement == "SELECT $1::text" })

		var got []string
		for _, r := range s.Audit(t) {
			if r.Role != "writer" || r.Client == "" || r.Time.IsZero() || (r.Verdict == "deny") != (r.Reason != "") {
				t.Errorf("incomplete: %+v", r)
			}
			got = append(got, strings.Join(strings.Fields(fmt.Sprintln(r.Event, r.Seq, r.Verdict, r.Code, r.Outcome, r.Error, r.Rows, r.Masked)), " "))
		}
		want(t, strings.Join(got, "\n"), `login 0 deny 0 []
login 0 allow 0 []
statement 1 allow done 3 [public.people.ssn]
statement 2 deny sensitive_use 0 []
statement 3 allow failed 22012 0 []
statement 4 deny row_limit stopped 10 []
statement 5 allow started 0 []
statement 5 allow done 2 []
statement 6 allow started 0 []
statement 6 allow done 1 []
statement 6 allow failed 23503 0 []
statement 7 allow done 0 [public.people.card]
statement 8 allow done 2 [public.people.card]
statement 9 allow done 1 []`)
		want(t, fmt.Sprint(s.Audit(t)[2].Tables), "[public.people]")
		wantNoSecret(t, string(s.AuditText(t)))
		if strings.Contains(string(s.AuditText(t)), "-secret") {
			t.Error("a password is in the log")
		}
	})
}

func TestAWritesRecordIsOnDiskBeforeItRuns(t *testing.T) {
	const write = "INSERT INTO notes SELECT 1, pg_sleep(600)::text AS written"
	onEach(t, "", func(t *testing.T, s stage) {
		c := s.connect(t, "writer")
		results := c.Exec(within(t), write)
		s.awaitRunning(t, "written", "1")
		if !slices.ContainsFunc(s.Audit(t), func(r harness.Record) bool { return r.Statement == write && r.Outcome == "started" }) {
			t.Error("the write runs with no record")
		}
		_ = c.CancelRequest(within(t))
		want(t, serverError(t, results.Close()).Code, "57014")
	})
}

func TestALostCommitIsReportedAsUnknown(t *testing.T) {
	const more = `CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(600); RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER late AFTER INSERT ON notes INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION linger();`
	onEach(t, more, func(t *testing.T, s stage) {
		results := s.connect(t, "writer").Exec(within(t), "INSERT INTO notes VALUES (1, '')")
		harness.Eventually(t, "the commit lingers", func() bool {
			return len(s.db.Rows(t, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'")) > 0
		})
		want(t, serverError(t, results.Close()).Code, "08007")
		s.AwaitAudit(t, func(r harness.Record) bool { return r.Outcome == "unknown" })
	})
}

func TestNothingRunsWhileTheLogCannotBeWritten(t *testing.T) {
	onEach(t, "", func(t *testing.T, s stage) {
		c := s.connect(t, "writer")
		// Permissions would not stop root, so a file takes the folder's place.
		if err := os.Rename(s.AuditDir(), s.AuditDir()+".away"); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(s.AuditDir(), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := c.try(t, "INSERT INTO notes VALUES (1, '')")
		wantRefusal(t, err, "not_shared")
		_, err = c.try(t, "SELECT 1")
		wantRefusal(t, err, "not_shared")
		_, err = dial(t, s.URL(s.db, "reader"))
		wantRefusal(t, err, "not_shared")
		want(t, s.db.Value(t, "SELECT count(*) FROM notes"), "0")

		if err := os.Remove(s.AuditDir()); err != nil {
			t.Fatal(err)
		}
		harness.Eventually(t, "statements run again", func() bool { _, err := c.try(t, "SELECT 1"); return err == nil })
	})
}
