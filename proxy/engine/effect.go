package engine

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/sqlward/sqlward/policy"
)

// An Effect is what a change did. Its values are real, and so may be secret.
type Effect struct {
	// Tables may have a table several times.
	Tables []TableEffect
	// Counted is the server's own count of changed rows, where it has one.
	Counted int64
	Notes   []string
}

// A TableEffect has some of a table's rows before and after, in no order.
type TableEffect struct {
	Table    *policy.Relation
	Old, New []Row
	// Rewritten says that every row was written, even one whose values are as they were.
	Rewritten bool
}

// A Row has a value for each of its table's columns, as text. NULL is nil.
type Row [][]byte

// Encode gives the same text only for the same values.
func (r Row) Encode() string {
	var out []byte
	for _, value := range r {
		if value == nil {
			out = append(out, 0)
		} else {
			out = append(binary.AppendUvarint(out, uint64(len(value))+1), value...)
		}
	}
	return string(out)
}

// Pick gives the values of some columns.
func (r Row) Pick(columns []int) Row {
	picked := make(Row, len(columns))
	for i, column := range columns {
		picked[i] = r[column]
	}
	return picked
}

// A RowChange has no Old row for an insert, and no New one for a delete.
type RowChange struct{ Old, New Row }

// Changes pairs the old rows with the new by primary key, and where a lone pair is left over.
func (t TableEffect) Changes() []RowChange {
	old, fresh := t.Old, t.New
	if !t.Rewritten {
		_, old, fresh = match(old, fresh, Row.Encode)
	}
	changes, old, fresh := match(old, fresh, t.identity)
	if len(old) == 1 && len(fresh) == 1 {
		return append(changes, RowChange{old[0], fresh[0]})
	}
	for _, row := range old {
		changes = append(changes, RowChange{Old: row})
	}
	for _, row := range fresh {
		changes = append(changes, RowChange{New: row})
	}
	return changes
}

// identity is a row's primary key, or all its values if there is none.
func (t TableEffect) identity(row Row) string {
	if len(t.Table.PrimaryKey) == 0 {
		return row.Encode()
	}
	return row.Pick(t.Table.PrimaryKey).Encode()
}

func match(old, fresh []Row, by func(Row) string) (pairs []RowChange, oldLeft, freshLeft []Row) {
	free, taken := map[string][]int{}, make([]bool, len(fresh))
	for i, row := range fresh {
		key := by(row)
		free[key] = append(free[key], i)
	}
	for _, row := range old {
		key := by(row)
		if len(free[key]) == 0 {
			oldLeft = append(oldLeft, row)
			continue
		}
		i := free[key][0]
		pairs, free[key], taken[i] = append(pairs, RowChange{row, fresh[i]}), free[key][1:], true
	}
	for i, row := range fresh {
		if !taken[i] {
			freshLeft = append(freshLeft, row)
		}
	}
	return pairs, oldLeft, freshLeft
}

// ByTable joins the effects on each table, in the order of their names. A row that two of them have counts once.
func (e *Effect) ByTable() []TableEffect {
	joined := map[string]TableEffect{}
	for _, next := range e.Tables {
		name := next.Table.QualifiedName()
		if earlier, found := joined[name]; found {
			next.Old, next.New = next.union(earlier.Old, next.Old), next.union(earlier.New, next.New)
		}
		joined[name] = next
	}
	var tables []TableEffect
	for _, name := range slices.Sorted(maps.Keys(joined)) {
		tables = append(tables, joined[name])
	}
	return tables
}

func (t TableEffect) union(a, b []Row) []Row {
	_, _, onlyInB := match(a, b, Row.Encode)
	return slices.Concat(a, onlyInB)
}
