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
	var changed []*policy.Relation
	var changes [][]engine.RowChange
	for _, table := range effect.ByTable() {
		if rows := table.Changes(); len(rows) > 0 {
			changed, changes = append(changed, table.Table), append(changes, rows)
		}
	}
	writes := slices.ContainsFunc(changes, func(rows []engine.RowChange) bool {
		return slices.ContainsFunc(rows, func(row engine.RowChange) bool { return row.New != nil })
	})
	comparesNew := writes && copiesValues(a.script.Change)
	if comparesNew && !isSteady(a.script.Change, changed) {
		comparesNew, result.Notes = false, append(result.Notes, newValuesNotCompared)
	}
	digest := hmac.New(sha256.New, a.digestKey)
	for i, table := range changed {
		var compared []int
		if comparesNew {
			compared = steadyColumns(table, a.script.Catalog, slices.ContainsFunc(changes[i], func(row engine.RowChange) bool { return row.Old != nil }))
		}
		addToDigest(digest, table, changes[i], compared)
		result.Tables = append(result.Tables, a.show(table, changes[i]))
	}
	result.Notes = append(result.Notes, cascadeNotes(changed)...)
	result.Digest = hex.EncodeToString(digest.Sum(nil))
	return result
}

// addToDigest takes all of each old row, and some columns of each new one.
func addToDigest(digest hash.Hash, table *policy.Relation, changes []engine.RowChange, compared []int) {
	var old, fresh []string
	for _, change := range changes {
		if change.Old != nil {
			old = append(old, change.Old.Encode())
		}
		if change.New != nil {
			fresh = append(fresh, change.New.Pick(compared).Encode())
		}
	}
	slices.Sort(old)
	slices.Sort(fresh)
	fmt.Fprintf(digest, "%q %q %q\n", table.QualifiedName(), old, fresh)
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
		shown.Columns = append(shown.Columns, proposal.Column{Name: column.Name, Key: slices.Contains(table.PrimaryKey, i), Mask: masks[i]})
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
			masked, null := a.guard.masks.masker.Apply(nil, masks[i], table.Columns[i].Class, value)
			if value = masked; null {
				value = []byte(policy.RedactedText)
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

// maskAgain takes out of a stored dry run whatever the role could no longer read. A nil judge is a role that can read nothing.
func maskAgain(d *proposal.DryRun, j *judge) {
	var relations []*policy.Relation
	if j != nil {
		relations = j.Relations()
	}
	for i := range d.Tables {
		table := &d.Tables[i]
		at := slices.IndexFunc(relations, func(r *policy.Relation) bool { return r.QualifiedName() == table.Name })
		if at < 0 {
			table.Hidden, table.Columns, table.Rows = true, nil, nil
			continue
		}
		for position, column := range table.Columns {
			// A column that is gone may be sensitive under another name.
			now := policy.Redact
			if index := slices.IndexFunc(relations[at].Columns, func(c policy.Column) bool { return c.Name == column.Name }); index >= 0 {
				now = j.MaskOf(relations[at], index)
			}
			if now != "" && now != column.Mask {
				table.Redact(position)
			}
		}
	}
}
