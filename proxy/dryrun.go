package proxy

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
	"github.com/sqlward/sqlward/proxy/proposal"
)

// A dry run keeps this much to show. Its digest covers everything.
const (
	mostShownRows  = 1000
	mostShownBytes = 4000
)

// describe turns an effect into a dry run, which has only what the role could read itself.
func (a *attempt) describe(effect *engine.Effect) *proposal.DryRun {
	result := &proposal.DryRun{Notes: effect.Notes}
	digest := hmac.New(sha256.New, a.digestKey)
	var changed []*policy.Relation
	for _, table := range effect.ByTable() {
		if changes := table.Changes(); len(changes) > 0 {
			addToDigest(digest, table.Table, changes)
			result.Tables, changed = append(result.Tables, a.show(table.Table, changes)), append(changed, table.Table)
		}
	}
	result.Notes = append(result.Notes, cascadeNotes(changed)...)
	result.Digest = hex.EncodeToString(digest.Sum(nil))
	return result
}

// addToDigest leaves out the new values, since a clock or a sequence gives others each time.
func addToDigest(digest hash.Hash, table *policy.Relation, changes []engine.RowChange) {
	var old []string
	fresh := 0
	for _, change := range changes {
		if change.Old != nil {
			old = append(old, change.Old.Encode())
		}
		if change.New != nil {
			fresh++
		}
	}
	slices.Sort(old)
	fmt.Fprintf(digest, "%q %d %q\n", table.QualifiedName(), fresh, old)
}

func cascadeNotes(changed []*policy.Relation) (notes []string) {
	for _, table := range changed {
		for _, key := range table.ForeignKeys {
			if slices.Contains(changed, key.Target) && (key.OnDelete.Carries() || key.OnUpdate.Carries()) {
				notes = append(notes, fmt.Sprintf("The foreign key %s carries changes from %s to %s (on delete %s, on update %s).",
					key.Name, key.Target.QualifiedName(), table.QualifiedName(), key.OnDelete, key.OnUpdate))
			}
		}
	}
	return notes
}

func (a *attempt) show(table *policy.Relation, changes []engine.RowChange) proposal.Table {
	shown, judge := proposal.Table{Name: table.QualifiedName(), Changed: len(changes)}, a.guard.judge
	// The session may have moved to a later catalog, whose relations are others.
	relations := judge.Relations()
	at := slices.IndexFunc(relations, func(r *policy.Relation) bool { return r.Schema == table.Schema && r.Name == table.Name })
	if at < 0 || !slices.EqualFunc(relations[at].Columns, table.Columns, func(a, b policy.Column) bool { return a.Name == b.Name }) {
		shown.Hidden = true
		return shown
	}
	masks := make([]policy.Mask, len(table.Columns))
	for i, column := range table.Columns {
		masks[i] = judge.MaskOf(relations[at], i)
		shown.Columns = append(shown.Columns, proposal.Column{Name: column.Name, Key: slices.Contains(table.PrimaryKey, i), Masked: masks[i] != ""})
	}
	for _, change := range changes[:min(len(changes), mostShownRows)] {
		row := proposal.Row{Old: a.cells(table, masks, change.Old), New: a.cells(table, masks, change.New)}
		for i := range min(len(row.Old), len(row.New)) {
			differs := !bytes.Equal(change.Old[i], change.New[i]) || row.Old[i].Null != row.New[i].Null
			row.Old[i].Changed, row.New[i].Changed = differs, differs
		}
		shown.Rows = append(shown.Rows, row)
	}
	return shown
}

func (a *attempt) cells(table *policy.Relation, masks []policy.Mask, row engine.Row) (cells []proposal.Cell) {
	for i, value := range row {
		if value != nil && masks[i] != "" {
			// A type with no stand-in is NULL on the wire, which a reviewer would take at its word.
			masked, null := a.guard.masker.Apply(nil, masks[i], table.Columns[i].Class, value)
			if value = masked; null {
				value, _ = a.guard.masker.Apply(nil, policy.Redact, policy.ClassText, nil)
			}
		}
		text := proposal.TextOrHex(value)
		if len(text) > mostShownBytes {
			text = fmt.Sprintf("%s… (%d bytes in all)", strings.ToValidUTF8(text[:mostShownBytes], ""), len(value))
		}
		cells = append(cells, proposal.Cell{Text: text, Null: value == nil})
	}
	return cells
}
