package proposal

import (
	"time"

	"github.com/sqlward/sqlward/policy"
)

// A DryRun is what a proposal did in a transaction that was rolled back. It holds no secret value.
type DryRun struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	// Unavailable says why there is no dry run. An approval then commits with nothing to compare.
	Unavailable string `json:"unavailable,omitempty"`
	// Failure is the error that the statement met.
	Failure string  `json:"failure,omitempty"`
	Tables  []Table `json:"tables,omitempty"`
	// Notes name the triggers and cascades, and whatever else the rows don't show.
	Notes []string `json:"notes,omitempty"`
	// Digest is keyed, and covers the changed rows' real old values, the number of new rows, and the new values that are compared.
	Digest string `json:"digest,omitempty"`
}

// Changed counts the rows of all its tables.
func (d *DryRun) Changed() (rows int) {
	for _, table := range d.Tables {
		rows += table.Changed
	}
	return rows
}

// A Table is the changes to one table.
type Table struct {
	Name    string   `json:"name"`
	Columns []Column `json:"columns,omitempty"`
	// Changed is more than the number of Rows if there are too many to keep, or the table is Hidden.
	Changed int   `json:"changed"`
	Rows    []Row `json:"rows,omitempty"`
	// Hidden says that the role cannot read the table, so that it has no masks for it.
	Hidden bool `json:"hidden,omitempty"`
}

// Redact hides the values of the column at a position.
func (t *Table) Redact(position int) {
	t.Columns[position].Mask = policy.Redact
	for _, row := range t.Rows {
		for _, cells := range [][]Cell{row.Old, row.New} {
			if cells != nil && !cells[position].Null {
				cells[position].Text = policy.RedactedText
			}
		}
	}
}

// A Column describes the cells at its position.
type Column struct {
	Name string      `json:"name"`
	Key  bool        `json:"key,omitempty"`
	Mask policy.Mask `json:"mask,omitempty"`
}

// Masked reports whether its cells are stand-ins.
func (c Column) Masked() bool { return c.Mask != "" }

// A Row has no Old cells if it was inserted, and no New cells if it was deleted.
type Row struct {
	Old []Cell `json:"old,omitempty"`
	New []Cell `json:"new,omitempty"`
}

// A Cell is one value, masked, and cut short if it is long.
type Cell struct {
	Text string `json:"text,omitempty"`
	Null bool   `json:"null,omitempty"`
	// Changed says that the real value differs between Old and New, even where the texts are alike.
	Changed bool `json:"changed,omitempty"`
}
