// Package audit keeps the log of every login, statement and tool call, as lines of JSON.
// A record never holds rows or secrets.
package audit

import (
	"time"

	"github.com/sqlward/sqlward/policy"
)

// A Record is one line of the log. Empty fields are left out of it.
type Record struct {
	// Time is when it began. The log fills in a zero time.
	Time  time.Time `json:"time"`
	Event Event     `json:"event"`
	// Session is the wire session, and Seq the number of the statement within it.
	Session string `json:"session"`
	Seq     int64  `json:"seq"`
	// Agent is the MCP session, and Call the tool call within it.
	Agent     string `json:"agent"`
	Call      string `json:"call"`
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"`

	// Person made the decision or the change.
	Person string `json:"person"`
	// Proposal is the id of the one that the statement became, or was run for, or that was decided.
	Proposal string `json:"proposal"`

	Role        string `json:"role"`
	Client      string `json:"client"`
	Application string `json:"application"`
	Connection  string `json:"connection"`
	Database    string `json:"database"`
	Statement   string `json:"statement"`
	// SearchPath is PostgreSQL's if it is not the default, or MySQL's current database if that is not Database.
	SearchPath string `json:"search_path"`
	// QueryOnly says that the session takes only single reads, as MCP's query tool does.
	QueryOnly bool `json:"query_only"`
	// Proposes says that the session is there to make changes, as MCP's propose_change is.
	Proposes bool `json:"proposes"`

	Verdict policy.Decision `json:"verdict"`
	Code    string          `json:"code"`
	Reason  string          `json:"reason"`
	Stage   Stage           `json:"stage"`
	Tables  []string        `json:"tables"`
	Masked  []string        `json:"masked"`

	Rows int64 `json:"rows"`
	// Duration is logged as duration_us, in whole microseconds.
	Duration time.Duration `json:"-"`
	Outcome  Outcome       `json:"outcome"`
	// Error is an SQLSTATE or an error number. The server's message is not kept, since it may quote a row.
	Error string `json:"error"`
}

// An Event is the kind of thing that a record is about.
type Event string

// The events.
const (
	Login     Event = "login"
	Statement Event = "statement"
	// Call is an MCP tool call.
	Call Event = "call"
	// Sharing is a person's change to what is shared, which Reason describes.
	Sharing Event = "sharing"
	// Proposal is a person's decision on one, or how an approval ended.
	Proposal Event = "proposal"
)

// A Stage places a refusal that was not the policy's verdict on the statement's text.
type Stage string

// The stages.
const (
	// BeforePolicy is a refusal by the protocol, or on a connection that was closed.
	BeforePolicy Stage = "before_policy"
	// AfterPolicy is a refusal of an allowed text: by its plan, a limit or the state of the session.
	AfterPolicy Stage = "after_policy"
)

// An Outcome says how far a statement or call got.
type Outcome string

// The outcomes.
const (
	// Started is a write's record before it is sent. A second record, with the same session and number, says how it ended.
	Started Outcome = "started"
	Done    Outcome = "done"
	Failed  Outcome = "failed"
	// Stopped is a statement that passed a limit or was cancelled.
	Stopped Outcome = "stopped"
	// Unknown is a write whose connection was lost before the server answered.
	Unknown Outcome = "unknown"
	// Approved is followed by a second record: Committed, Failed, Unknown, or Stopped if the rows had changed since the dry run.
	Approved  Outcome = "approved"
	Committed Outcome = "committed"
	Rejected  Outcome = "rejected"
)
