package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/proposal"
)

// A Writer runs one change for a person. An error from it that is neither a Rejection nor a NoDryRun means that the session is lost.
type Writer interface {
	// Try runs the change in a transaction that it leaves open, and finds what it did.
	Try(ctx context.Context) (*Effect, error)
	// Commit ends the transaction of Try.
	Commit(ctx context.Context) error
	// Apply runs and commits the change without looking at what it does.
	Apply(ctx context.Context) error
	// Close rolls back whatever is left.
	Close()
}

// A Rejection is a refusal or a server's error, in words that the role may read.
type Rejection string //nolint:errname // as a refusal is named

func (r Rejection) Error() string { return string(r) }

// Reject words an error that reached a Writer. One that is the server's own gets its code.
func Reject(message, code string) Rejection {
	if strings.HasPrefix(message, "sqlward: ") {
		return Rejection(strings.Clone(message)) // a driver may reuse its buffer
	}
	return Rejection(message + " (" + code + ")")
}

// ErrConflict is the Rejection of a change whose rows someone else changed while it ran.
const ErrConflict Rejection = "another transaction changed the same rows meanwhile; make a new dry run"

// NoDryRun says why the rows that a change touches can't be shown.
type NoDryRun string //nolint:errname // it reads as the reason's heading

func (n NoDryRun) Error() string { return string(n) }

// MostReadBytes bounds the rows that a Writer holds.
const MostReadBytes = 128 << 20

// A Budget counts the bytes of rows that a Writer has read.
type Budget struct{ used int }

// Keep copies a row out of a driver's buffer.
func (b *Budget) Keep(values [][]byte) (Row, error) {
	const cellOverhead = 24
	row := make(Row, len(values))
	for i, value := range values {
		if b.used += len(value) + cellOverhead; b.used > MostReadBytes {
			return nil, NoDryRun(fmt.Sprintf("the rows to compare take more than %d MiB", MostReadBytes>>20))
		}
		row[i] = append(value[:0:0], value...)
	}
	return row, nil
}

// A Change is a proposal with the policy's present view of it.
type Change struct {
	*proposal.Change
	Verdict *policy.Verdict
	Catalog *policy.Catalog
}

// ChangesRows is false for DDL, and for what sqlward can't analyse.
func (c Change) ChangesRows() bool {
	return !slices.ContainsFunc(c.Verdict.Steps, func(step policy.Step) bool { return step.Op == policy.OpSchemaChange })
}
