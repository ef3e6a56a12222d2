// Package dryrun turns what a change did into what a reviewer may see, and a digest by which a later run is compared with it.
package dryrun

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
	"github.com/sqlward/sqlward/proxy/proposal"
)

// A changedTable has at least one change.
type changedTable struct {
	*policy.Relation
	changes []engine.RowChange
}

func (t changedTable) hasOldRows() bool {
	return slices.ContainsFunc(t.changes, func(row engine.RowChange) bool { return row.Old != nil })
}

func (t changedTable) hasNewRows() bool {
	return slices.ContainsFunc(t.changes, func(row engine.RowChange) bool { return row.New != nil })
}

// Describe gives a dry run that shows only what the viewer's role could read itself. Its digest covers everything.
func Describe(change engine.Change, effect *engine.Effect, viewer Viewer, digestKey []byte) *proposal.DryRun {
	result := &proposal.DryRun{Notes: effect.Notes}
	var tables []changedTable
	var relations []*policy.Relation
	for _, table := range effect.ByTable() {
		if changes := table.Changes(); len(changes) > 0 {
			tables, relations = append(tables, changedTable{table.Table, changes}), append(relations, table.Table)
		}
	}
	comparesNew := slices.ContainsFunc(tables, changedTable.hasNewRows) && copiesValues(change)
	if comparesNew && !isSteady(change, relations) {
		comparesNew, result.Notes = false, append(result.Notes, newValuesNotCompared)
	}
	digest := hmac.New(sha256.New, digestKey)
	for _, table := range tables {
		var compared []int
		if comparesNew {
			compared = steadyColumns(table.Relation, change.Catalog, table.hasOldRows())
		}
		old, fresh := table.encode(compared)
		fmt.Fprintf(digest, "%q %q %q\n", table.QualifiedName(), old, fresh)
		result.Tables = append(result.Tables, viewer.show(table))
	}
	result.Notes = append(result.Notes, cascadeNotes(relations)...)
	result.Digest = hex.EncodeToString(digest.Sum(nil))
	return result
}

// encode takes all of each old row and some columns of each new one, in an order that does not depend on the server's.
func (t changedTable) encode(compared []int) (old, fresh []string) {
	for _, change := range t.changes {
		if change.Old != nil {
			old = append(old, change.Old.Encode())
		}
		if change.New != nil {
			fresh = append(fresh, change.New.Pick(compared).Encode())
		}
	}
	slices.Sort(old)
	slices.Sort(fresh)
	return old, fresh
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
