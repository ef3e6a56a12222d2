// Package activity lets people browse what agents did. An Index is fed from the audit files, well after the fact,
// and Notes keeps the two things that the audit log does not: what was shared at the time, and how each call was answered.
package activity

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/audit"
)

// An Entry is a record of the audit log, as the index has it.
type Entry struct {
	audit.Record
	ID     ID
	series string
}

// An ID names an entry, and orders entries by time.
type ID struct{ at, tie int64 }

// ParseID reads what String wrote.
func ParseID(text string) (id ID, ok bool) {
	_, err := fmt.Sscanf(text, "%x-%x", &id.at, &id.tie)
	return id, err == nil && id.String() == text
}

func (id ID) String() string { return fmt.Sprintf("%x-%x", id.at, id.tie) }

// IsZero reports whether it names no entry.
func (id ID) IsZero() bool { return id == ID{} }

// Time is when the entry began.
func (id ID) Time() time.Time { return time.Unix(0, id.at) }

// A Status is what became of an entry, in a word.
type Status string

// The statuses.
const (
	Allowed Status = "allowed"
	Refused Status = "refused"
	// Asked needed a person's approval.
	Asked  Status = "asked"
	Failed Status = "failed"
	// ByPerson is a decision, a run of a proposal, or a change to what is shared.
	ByPerson Status = "person"
)

// Status sums up the verdict and the outcome.
func (e *Entry) Status() Status {
	switch {
	case e.Person != "" || e.Proposal != "" && e.Verdict == policy.Allow:
		return ByPerson
	case e.Verdict == policy.Ask || e.Code == string(policy.ApprovalRequired):
		return Asked
	case e.Verdict == policy.Deny || e.Code != "":
		return Refused
	case e.Outcome == audit.Failed || e.Outcome == audit.Unknown || e.Outcome == audit.Stopped:
		return Failed
	}
	return Allowed
}

// SessionName is what entries are grouped by: the person, the agent's session, or the wire session.
func (e *Entry) SessionName() string { return cmp.Or(e.Person, e.Agent, e.Session) }

// parent is the tool call that sent a statement.
func (e *Entry) parent() string {
	if e.Event != audit.Statement {
		return ""
	}
	return e.Call
}

// worthListing leaves out the logins that worked, which a pool makes by the dozen, and the log's notes on itself.
func (e *Entry) worthListing() bool {
	if e.Event == audit.Login {
		return e.Verdict == policy.Deny || e.Person != ""
	}
	return e.Role != "" || e.Person != ""
}

// withoutFinishedStarts drops the first record of each write whose second is there too.
func withoutFinishedStarts(entries []Entry) []Entry {
	type run struct {
		session string
		seq     int64
	}
	finished := map[run]bool{}
	for _, e := range entries {
		if e.Outcome != audit.Started && e.Seq != 0 {
			finished[run{e.Session, e.Seq}] = true
		}
	}
	kept := entries[:0]
	for _, e := range entries {
		if e.Outcome != audit.Started || !finished[run{e.Session, e.Seq}] {
			kept = append(kept, e)
		}
	}
	return kept
}

// maxKeyBytes keeps a name that a client made up within what PostgreSQL can index.
const maxKeyBytes = 200

// asKey makes any text one that both stores take.
func asKey(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), maxKeyBytes)], "\x00", "\uFFFD"), "\uFFFD")
}
