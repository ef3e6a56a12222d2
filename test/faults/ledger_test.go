//go:build linux

package faults_test

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
)

// A belief is what a client can conclude from the answer to its write.
type belief string

const (
	committed  belief = "committed"
	rolledBack belief = "rolled back"
	unknown    belief = "unknown"
	// unanswered is a client whose connection ended without a word.
	unanswered belief = "unanswered"
)

// beliefIn reads the result of a statement that would commit.
func beliefIn(err error) belief {
	_, fromPostgres := errors.AsType[*pgconn.PgError](err)
	_, fromMySQL := errors.AsType[*mysql.MySQLError](err)
	switch {
	case err == nil:
		return committed
	case !fromPostgres && !fromMySQL:
		return unanswered
	case strings.Contains(err.Error(), "a commit, which succeeded"):
		return committed
	case strings.Contains(err.Error(), "outcome is unknown"):
		return unknown
	}
	return rolledBack
}

// An entry is one write, or one transaction of them. The table has no key, so nothing but sqlward keeps it from being made twice.
type entry struct {
	number, parts int
	belief        belief
	// story is for the report of a failure.
	story string
}

// insert adds one more part to the entry.
func (e *entry) insert(part string) string {
	e.parts++
	return fmt.Sprintf("INSERT INTO ledger VALUES (%d, %s)", e.number, part)
}

// conclude notes the answer to the statement that would commit the entry.
func (e *entry) conclude(err error) {
	e.belief, e.story = beliefIn(err), fmt.Sprintf("%s: %v", e.story, err)
}

// A ledger has every entry that a client set out to make.
type ledger struct {
	mu      sync.Mutex
	entries []*entry
}

func (l *ledger) newEntry(story string) *entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := &entry{number: len(l.entries), belief: rolledBack, story: story}
	l.entries = append(l.entries, e)
	return e
}

// neverMade is the number of an entry that is only ever tried.
const neverMade = -1

var insertedEntry = regexp.MustCompile(`^INSERT INTO ledger VALUES \((\d+),`)

// reconcile holds each belief against the table, and the table against the audit log.
func (s *stage) reconcile() {
	s.t.Helper()
	rows, started, undone := map[string]int{}, map[string]int{}, map[string]bool{}
	for _, row := range s.db.Rows(s.t, "SELECT entry FROM ledger") {
		rows[row[0]]++
	}
	for _, record := range s.Audit(s.t) {
		match := insertedEntry.FindStringSubmatch(record.Statement)
		switch {
		case match == nil || record.Event != "statement" || record.Client == "dry run":
		case record.Outcome == "started":
			started[match[1]]++
		case record.Outcome == "failed", record.Outcome == "stopped":
			undone[match[1]] = true
		}
	}
	beliefs := map[belief]int{}
	for _, e := range s.entries {
		if e.parts > 0 {
			beliefs[e.belief]++
		}
		switch key := strconv.Itoa(e.number); {
		case rows[key] != 0 && rows[key] != e.parts:
			s.t.Errorf("%d writes left %d rows: %s", e.parts, rows[key], e.story)
		case e.belief == committed && rows[key] != e.parts, e.belief == rolledBack && rows[key] != 0:
			s.t.Errorf("the client was told %q, and there are %d rows: %s", e.belief, rows[key], e.story)
		case started[key] < rows[key]:
			s.t.Errorf("%d rows have %d audit records: %s", rows[key], started[key], e.story)
		case undone[key] && rows[key] != 0:
			s.t.Errorf("the audit log says that a committed write failed: %s", e.story)
		}
	}
	if rows[strconv.Itoa(neverMade)] > 0 {
		s.t.Error("a dry run was committed")
	}
	s.t.Logf("writes: %v", beliefs)
}
