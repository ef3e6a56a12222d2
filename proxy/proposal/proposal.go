// Package proposal keeps the changes that wait for a person, with their dry runs and outcomes.
//
// A proposal is waiting until it is rejected, expires or is approved. An approval makes it running before anything
// is sent, and only one can. It then ends as committed, failed or unknown, or waits again if nothing was changed.
package proposal

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"time"

	"github.com/sqlward/sqlward/policy"
)

const (
	// Life is how long a proposal waits.
	Life = 24 * time.Hour
	// MostWaiting is how many proposals a role may have waiting.
	MostWaiting = 100
	// MostParamBytes bounds the parameters of one proposal.
	MostParamBytes = 16 << 20
)

// The failures that a caller acts on.
var (
	ErrNotFound   = errors.New("there is no such proposal")
	ErrNotWaiting = errors.New("the proposal is not waiting")
	ErrTooMany    = errors.New("the role has too many proposals waiting")
	ErrNoDryRun   = errors.New("that dry run is not the proposal's, or is no longer kept; make a new one")
	ErrStale      = errors.New("nothing was committed: the statement no longer changes the same rows from the same values as in the dry run; " +
		"make a new dry run, and decide on that")
)

// UnknownAdvice is the outcome of a proposal whose end nobody saw.
const UnknownAdvice = "the statement was sent, but its end was not seen, so it may or may not have been committed; " +
	"inspect the data before anyone tries it again"

// A Status is where a proposal stands.
type Status string

// The statuses.
const (
	Waiting Status = "waiting"
	// Running is a proposal whose approval is spent, in the hands of a process that is still alive.
	Running   Status = "running"
	Committed Status = "committed"
	Rejected  Status = "rejected"
	Expired   Status = "expired"
	Failed    Status = "failed"
	Unknown   Status = "unknown"
)

// A Proposal is a change that an agent may not make alone. Pass any of its text through Visible before showing it.
type Proposal struct {
	ID     string `json:"id"`
	Status Status `json:"status"`
	Change
	// Reason is the agent's own account of the change.
	Reason string `json:"reason,omitempty"`
	// Why says what makes the change need a person.
	Why     string    `json:"why"`
	Created time.Time `json:"created"`

	Person  string    `json:"person,omitempty"`
	Decided time.Time `json:"decided,omitzero"`
	// Outcome is the reason for a rejection or a failure, or advice. The proposing role may read it.
	Outcome string `json:"outcome,omitempty"`
}

// Expires is when it stops waiting.
func (p *Proposal) Expires() time.Time { return p.Created.Add(Life) }

// A Change is everything that decides what a statement does. An approval holds for exactly this.
type Change struct {
	Role       string `json:"role"`
	Connection string `json:"connection"`
	// Upstream is the account and address behind the connection.
	Upstream string `json:"upstream"`
	Database string `json:"database"`
	// SearchPath is PostgreSQL's search_path or MySQL's current database.
	SearchPath string    `json:"search_path"`
	Settings   []Setting `json:"settings"`
	SQL        string    `json:"sql"`
	// Params are left out of a list.
	Params []Param `json:"params,omitempty"`

	// Tables are what the statement's names resolved to.
	Tables  []string        `json:"tables,omitempty"`
	Actions []policy.Action `json:"actions"`
	// Unanalysed says that sqlward does not know what the statement does.
	Unanalysed bool `json:"unanalysed,omitempty"`
}

// UnanalysedWarning is what a reviewer must be told of an unanalysed change.
const UnanalysedWarning = "sqlward cannot analyse this statement. No grant or mask limits it: it can do whatever the database account can."

// A Setting is a session variable that bears on what a statement means.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// A Param is a bound value.
type Param struct {
	// Text is the value as a person reads it, and TypeName its type if it has one.
	Text     string `json:"text"`
	TypeName string `json:"type_name,omitempty"`
	Null     bool   `json:"null,omitempty"`
	// Value, Binary and Type are as the engine's protocol has them.
	Value  []byte `json:"value"`
	Binary bool   `json:"binary,omitempty"`
	Type   uint32 `json:"type,omitempty"`
}

// fingerprint is the same for repeats of a change.
func (c *Change) fingerprint() string {
	digest := sha256.New()
	_ = json.NewEncoder(digest).Encode(c) // plain data always encodes
	return hex.EncodeToString(digest.Sum(nil))
}

// newID is twelve random consonants: quick to type, and never a word or a number.
func newID() string {
	const letters = "bcdfghjkmnpqrstx"
	id := make([]byte, 12)
	_, _ = rand.Read(id) // never fails
	for i := range id {
		id[i] = letters[int(id[i])%len(letters)]
	}
	return string(id)
}
