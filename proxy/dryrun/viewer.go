package dryrun

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
	"github.com/sqlward/sqlward/proxy/proposal"
)

// A dry run keeps this much to show.
const (
	mostShownRows  = 1000
	mostShownBytes = 4000
)

// A Viewer sees rows as a role does. With no Judge, that is a role which can read nothing.
type Viewer struct {
	Judge  *policy.Judge
	Masker *policy.Masker
}

// maskOf gives the masks of a table's columns by their names, or nil if the role can't read it.
// It goes by names because the viewer's catalog may be a later one than the dry run's.
func (v Viewer) maskOf(table string) func(column string) policy.Mask {
	if v.Judge == nil {
		return nil
	}
	relations := v.Judge.Relations()
	at := slices.IndexFunc(relations, func(r *policy.Relation) bool { return r.QualifiedName() == table })
	if at < 0 {
		return nil
	}
	return func(column string) policy.Mask {
		index := slices.IndexFunc(relations[at].Columns, func(c policy.Column) bool { return c.Name == column })
		if index < 0 {
			return policy.Redact // it may be sensitive under another name
		}
		return v.Judge.MaskOf(relations[at], index)
	}
}

func (v Viewer) show(table changedTable) proposal.Table {
	shown := proposal.Table{Name: table.QualifiedName(), Changed: len(table.changes)}
	maskOf := v.maskOf(shown.Name)
	if shown.Hidden = maskOf == nil; shown.Hidden {
		return shown
	}
	for i, column := range table.Columns {
		shown.Columns = append(shown.Columns, proposal.Column{Name: column.Name, Key: slices.Contains(table.PrimaryKey, i), Mask: maskOf(column.Name)})
	}
	cells := func(row engine.Row) []proposal.Cell {
		cells := slices.Grow([]proposal.Cell(nil), len(row))
		for i, value := range row {
			cells = append(cells, v.cell(value, shown.Columns[i].Mask, table.Columns[i].Class))
		}
		return cells
	}
	for _, change := range table.changes[:min(len(table.changes), mostShownRows)] {
		row := proposal.Row{Old: cells(change.Old), New: cells(change.New)}
		for i := range min(len(row.Old), len(row.New)) {
			differs := !bytes.Equal(change.Old[i], change.New[i]) || row.Old[i].Null != row.New[i].Null
			row.Old[i].Changed, row.New[i].Changed = differs, differs
		}
		shown.Rows = append(shown.Rows, row)
	}
	return shown
}

func (v Viewer) cell(value []byte, mask policy.Mask, class policy.Class) proposal.Cell {
	if value == nil {
		return proposal.Cell{Null: true}
	}
	if mask != "" {
		// A type with no stand-in is NULL on the wire, which a reviewer would take at its word.
		masked, null := v.Masker.Apply(nil, mask, class, value)
		if value = masked; null {
			value = []byte(policy.RedactedText)
		}
	}
	text := proposal.TextOrHex(value)
	if len(text) > mostShownBytes {
		text = fmt.Sprintf("%s… (%d bytes in all)", strings.ToValidUTF8(text[:mostShownBytes], ""), len(value))
	}
	return proposal.Cell{Text: text}
}

// MaskAgain takes out of a stored dry run whatever the role could no longer read.
func (v Viewer) MaskAgain(d *proposal.DryRun) {
	for i := range d.Tables {
		table := &d.Tables[i]
		maskOf := v.maskOf(table.Name)
		if maskOf == nil {
			table.Hidden, table.Columns, table.Rows = true, nil, nil
			continue
		}
		for position, column := range table.Columns {
			if now := maskOf(column.Name); now != "" && now != column.Mask {
				table.Redact(position)
			}
		}
	}
}
