//go:build linux

package faults_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sqlward/sqlward/test/testdb"
)

// traffic is clients that read and write without end, and connect again when their sessions do.
type traffic struct {
	s         *stage
	succeeded []atomic.Int64
	stop      func()
}

func (s *stage) startTraffic() *traffic {
	actions := []action{read, readPrepared, write, writePrepared, transact}
	ctx, cancel := context.WithCancel(s.t.Context())
	var clients sync.WaitGroup
	tr := &traffic{s: s, succeeded: make([]atomic.Int64, len(actions)), stop: func() { cancel(); clients.Wait() }}
	s.t.Cleanup(tr.stop)
	for i, do := range actions {
		clients.Go(func() {
			for pace := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-pace {
				session, err := s.dial(ctx, "writer")
				if err != nil {
					continue
				}
				for ; ctx.Err() == nil && session.PingContext(ctx) == nil; <-pace {
					if do(s.t.Context(), s, session, s.newEntry("under traffic")) == nil {
						tr.succeeded[i].Add(1)
					}
				}
				session.Close()
			}
		})
	}
	tr.flows()
	return tr
}

// flows waits until each client has succeeded again.
func (tr *traffic) flows() {
	tr.s.t.Helper()
	for i := range tr.succeeded {
		before := tr.succeeded[i].Load()
		tr.s.eventually(fmt.Sprint("client ", i, " to get through"), func() bool { return tr.succeeded[i].Load() > before+1 })
	}
}

// underTraffic causes a fault so many times, each time once the clients have got over the last.
func (s *stage) underTraffic(rounds int, fault func(round int)) {
	s.t.Helper()
	s.try("write", "", 0, 0)
	before, tr := s.atRest(), s.startTraffic()
	for round := range rounds {
		fault(round)
		tr.flows()
	}
	tr.stop()
	s.wantNothingLeft(before, "the traffic")
	s.finish()
}

// fillDisk leaves room for a part of a record. No file of sqlward's may then grow, as on a full disk.
func (s *stage) fillDisk(room int) (free func()) {
	s.t.Helper()
	files, err := filepath.Glob(filepath.Join(s.AuditDir(), "*.jsonl"))
	check(s.t, err)
	last, err := os.Stat(files[len(files)-1])
	check(s.t, err)
	var usual unix.Rlimit
	check(s.t, unix.Prlimit(s.PID, unix.RLIMIT_FSIZE, nil, &usual))
	check(s.t, unix.Prlimit(s.PID, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: uint64(last.Size()) + uint64(room), Max: usual.Max}, nil))
	s.eventually("sqlward to turn unready", func() bool { return s.Metrics(s.t)["sqlward_ready"] == 0 })
	return func() {
		check(s.t, unix.Prlimit(s.PID, unix.RLIMIT_FSIZE, &usual, nil))
		s.eventually("sqlward to turn ready", func() bool { return s.Metrics(s.t)["sqlward_ready"] == 1 })
	}
}

func fillTheAuditDisk(s *stage, rounds int) {
	s.underTraffic(rounds, func(round int) {
		session, abandoned := s.connect("writer"), s.newEntry("rolled back while the disk was full")
		defer session.Close()
		check(s.t, session.Run(s.t.Context(), "BEGIN", abandoned.insert("1")))
		free := s.fillDisk(round * 997 % 4000)
		_ = session.Run(s.t.Context(), []string{"ROLLBACK", "COMMIT"}[round%2])
		if _, err := s.dial(s.t.Context(), "writer"); !strings.Contains(fmt.Sprint(err), "the audit log can't be written") {
			s.t.Errorf("a login on a full disk gives %v", err)
		}
		free()
		_ = session.Run(s.t.Context(), "BEGIN", "COMMIT") // a pool would hand the session on
	})
}

// changeTheSchema moves the secret to another place among the columns, again and again.
func changeTheSchema(s *stage, rounds int) {
	s.underTraffic(rounds, func(round int) {
		columns := []string{"secret, note, id", "note, id, secret", "id, secret, note"}[round%3]
		switch round % 4 {
		case 0:
			s.db.Exec(s.t, "ALTER TABLE people ADD extra int"+s.db.ForEngine("", " FIRST"))
		case 1:
			s.db.Exec(s.t, "ALTER TABLE people DROP extra")
		default:
			s.db.Exec(s.t, "CREATE TABLE successor AS SELECT "+columns+" FROM people;"+s.db.ForEngine(
				"DROP TABLE people; ALTER TABLE successor RENAME TO people",
				"RENAME TABLE people TO former, successor TO people; DROP TABLE former"))
		}
	})
}

// reloadThePolicy takes something from the role and gives it back. A transaction that began before can't commit without it.
func reloadThePolicy(s *stage, rounds int) {
	narrowings := [][2]string{{"[people, ledger]", "[people ]"}, {"mode: write", "mode: read_only"}, {"writer-secret", "another-secret"}}
	s.underTraffic(rounds, func(round int) {
		wide, narrow := narrowings[round%len(narrowings)][0], narrowings[round%len(narrowings)][1]
		session, e := s.connect("writer"), s.newEntry("committed under "+narrow)
		defer session.Close()
		check(s.t, session.Run(s.t.Context(), "BEGIN", e.insert("1")))
		s.reload(wide, narrow)
		if session.Run(s.t.Context(), "COMMIT") == nil {
			s.t.Errorf("a write was %s", e.story)
		}
		s.reload(narrow, wide)
		_ = session.Run(s.t.Context(), "BEGIN", "COMMIT") // a pool would hand the session on
	})
}

// crashTheServer needs a server of its own.
func crashTheServer(t *testing.T, kind testdb.Kind, rounds int) {
	server, err := testdb.Start(t.Context(), kind)
	check(t, err)
	t.Cleanup(func() { check(t, server.Stop()) })
	s := newStage(t, server.Empty(t))
	// A test server would otherwise lose its last second of commits.
	keepCommits := s.db.ForEngine("SELECT 1", "SET GLOBAL innodb_flush_log_at_trx_commit = 2; FLUSH ENGINE LOGS")
	s.db.Exec(t, keepCommits)
	s.underTraffic(rounds, func(int) {
		server.Crash()
		check(t, server.Restart(t.Context()))
		s.db.Exec(t, keepCommits)
	})
}

func TestTheAuditDiskFills(t *testing.T) { eachServer(t, func(s *stage) { fillTheAuditDisk(s, 2) }) }
func TestTheSchemaChanges(t *testing.T)  { eachServer(t, func(s *stage) { changeTheSchema(s, 4) }) }
func TestThePolicyChanges(t *testing.T)  { eachServer(t, func(s *stage) { reloadThePolicy(s, 2) }) }
func TestTheServerCrashes(t *testing.T)  { crashTheServer(t, testdb.Postgres18, 1) }

func TestOnlyANarrowingThatConcernsItStopsACommit(t *testing.T) {
	eachServer(t, func(s *stage) {
		session := s.connect("writer")
		for _, c := range []struct {
			share []string
			want  belief
		}{
			{[]string{"mark", "db", "people.note"}, committed},
			{[]string{"mark", "db", "ledger.part"}, rolledBack},
		} {
			e := s.newEntry(strings.Join(c.share, " "))
			check(s.t, session.Run(s.t.Context(), "BEGIN", e.insert("1")))
			s.sqlward(append([]string{"share"}, c.share...)...)
			if e.conclude(session.Run(s.t.Context(), "COMMIT")); e.belief != c.want {
				s.t.Errorf("it is %s, want %s: %s", e.belief, c.want, e.story)
			}
		}
		check(s.t, session.Run(s.t.Context(), "BEGIN", "COMMIT"))
		s.finish()
	})
}
