package proposals_test

import (
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sqlward/sqlward/proxy/proposal"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

// An insert has no old values, so only the spent approval keeps it from running twice.
const insertOnce = "INSERT INTO tally VALUES (1)"

func TestRacingDecisions(t *testing.T) {
	race := func(t *testing.T, d desk) {
		d.db.Exec(t, "CREATE TABLE tally (n int)")
		id := propose(t, d.as(t, "agent"), insertOnce)
		d.must(t, "dry-run", id)
		var commits, rejections atomic.Int32
		var racers sync.WaitGroup
		for n := range 6 {
			racers.Go(func() {
				args, wins := []string{"approve", id, "--yes"}, &commits
				if n == 5 {
					args, wins = []string{"reject", id}, &rejections
				}
				if _, won := run(t, d.command(t, args...)); won {
					wins.Add(1)
				}
			})
		}
		racers.Wait()
		if rows := len(d.db.Rows(t, "SELECT n FROM tally")); commits.Load()+rejections.Load() != 1 || rows != int(commits.Load()) {
			t.Errorf("%d commits and %d rejections left %d rows", commits.Load(), rejections.Load(), rows)
		}
	}
	eachServer(t, race)
	t.Run("state in PostgreSQL", func(t *testing.T) {
		s := testdb.Get(t, testdb.Postgres18)
		race(t, newDesk(t, s, policy+"state: "+s.Empty(t).URL()+"\n"))
	})
}

// lockItems makes every write to the table wait.
func (d desk) lockItems(t *testing.T) (unlock func()) {
	t.Helper()
	holder, err := d.open(t, d.db.URL()).BeginTx(t.Context(), nil)
	if err == nil {
		_, err = holder.ExecContext(t.Context(), "UPDATE items SET price = price + 1000")
	}
	if err != nil {
		t.Fatal(err)
	}
	return func() { _ = holder.Rollback() }
}

// blockedSession waits for the session that is stuck behind lockItems, and gives its number.
func (d desk) blockedSession(t *testing.T) (id string) {
	t.Helper()
	harness.Eventually(t, "the approval reaches the database", func() bool {
		rows := d.db.Rows(t, d.either("SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'",
			"SELECT id FROM information_schema.processlist WHERE db = database() AND info LIKE '%FOR UPDATE'"))
		if len(rows) > 0 {
			id = rows[0][0]
		}
		return id != ""
	})
	return id
}

func TestKilledAfterDispatch(t *testing.T) {
	eachServer(t, func(t *testing.T, d desk) {
		id := propose(t, d.as(t, "agent"), "UPDATE items SET price = price + 1 WHERE id = 1")
		d.must(t, "dry-run", id)
		unlock := d.lockItems(t)
		approval := d.command(t, "approve", id, "--yes")
		if err := approval.Start(); err != nil {
			t.Fatal(err)
		}
		d.blockedSession(t)
		d.wantStatus(t, id, proposal.Running)
		if err := approval.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		_ = approval.Wait()
		unlock()
		d.wantStatus(t, id, proposal.Unknown)
		has(t, d.must(t, "show", id), "inspect the data")
		d.mustFail(t, "approve", id, "--yes")
		d.wantValue(t, "SELECT price FROM items WHERE id = 1", "10")
		d.AwaitAudit(t, func(r harness.Record) bool { return r.Proposal == id && r.Outcome == "approved" })
	})
}

func TestConnectionLostAfterDispatch(t *testing.T) {
	eachServer(t, func(t *testing.T, d desk) {
		id := propose(t, d.as(t, "agent"), "UPDATE items SET price = price + 1 WHERE id = 1")
		d.must(t, "dry-run", id)
		defer d.lockItems(t)()
		outputs := make(chan string)
		go func() {
			output, _ := run(t, d.command(t, "approve", id, "--yes"))
			outputs <- output
		}()
		d.db.Exec(t, strings.Replace(d.either("SELECT pg_terminate_backend(ID)", "KILL ID"), "ID", d.blockedSession(t), 1))
		has(t, <-outputs, "status is unknown", "inspect the data")
		d.wantStatus(t, id, proposal.Unknown)
	})
}

func TestARowChangedWhileTheCommitWaitsForIt(t *testing.T) {
	eachServer(t, func(t *testing.T, d desk) {
		id := propose(t, d.as(t, "agent"), "UPDATE items SET price = 0 WHERE id = 1")
		d.must(t, "dry-run", id)
		holder, err := d.open(t, d.db.URL()).BeginTx(t.Context(), nil)
		if err == nil {
			_, err = holder.ExecContext(t.Context(), "UPDATE items SET price = 99 WHERE id = 1")
		}
		if err != nil {
			t.Fatal(err)
		}
		outputs := make(chan string)
		go func() {
			output, _ := run(t, d.command(t, "approve", id, "--yes"))
			outputs <- output
		}()
		d.blockedSession(t)
		if err := holder.Commit(); err != nil {
			t.Fatal(err)
		}
		has(t, <-outputs, "nothing was committed")
		d.wantStatus(t, id, proposal.Waiting)
		d.wantValue(t, "SELECT price FROM items WHERE id = 1", "99")
	})
}

func TestProposalsSurviveACrash(t *testing.T) {
	s := testdb.Get(t, testdb.Postgres18)
	db := s.Empty(t)
	db.Exec(t, fixture)
	p, err := harness.Launch(t.Context(), harness.Binary(t), harness.Options{Config: policy, Upstream: db.URL()})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	d := desk{p, s, db}
	id := propose(t, d.as(t, "agent"), "DELETE FROM items WHERE id = 1")
	if err := syscall.Kill(p.PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	d.must(t, "approve", id, "--yes")
	d.wantValue(t, "SELECT count(*) FROM items", "2")
}
