package mysql

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sqlward/sqlward/policy"
	protocol "github.com/sqlward/sqlward/wire/mysql"
)

// A catalogIndexKey is one column or expression of an index.
type catalogIndexKey struct {
	index, column, expression, method string
	position                          int
	unique, usable                    bool
}

// A catalogForeignColumn is one pair of columns of a foreign key.
type catalogForeignColumn struct {
	key, column, targetColumn string
	position                  int
	target                    *catalogTable
}

type keyActions struct{ onDelete, onUpdate policy.KeyAction }

func (l *catalogLoader) addIndexKey(row textRow) {
	table := l.table(row)
	table.indexKeys = append(table.indexKeys, catalogIndexKey{
		index: row[2], position: numberOf(row[3]), column: row[4], unique: row[5] == "0",
		method: strings.ToLower(row[6]), usable: row[7] == "1", expression: row[8],
	})
}

func (l *catalogLoader) addForeignColumn(row textRow) {
	table := l.table(row)
	table.foreign = append(table.foreign, catalogForeignColumn{
		key: row[2], position: numberOf(row[3]), column: row[4], target: l.table(row[5:]), targetColumn: row[7],
	})
}

func (l *catalogLoader) addForeignActions(row textRow) {
	l.table(row).actions[row[2]] = keyActions{policy.KeyAction(strings.ToLower(row[3])), policy.KeyAction(strings.ToLower(row[4]))}
}

func (l *catalogLoader) addCheck(row textRow) {
	table := l.table(row)
	table.checks = append(table.checks, row[2])
}

func (l *catalogLoader) addPartitionKey(row textRow) {
	table := l.table(row)
	table.partitioning = append(table.partitioning, row[2])
	if subpartitioned := row[4] != ""; subpartitioned {
		table.partitioning = append(table.partitioning, row[3])
	}
}

func (t *catalogTable) columnIndex(name string) int {
	return slices.IndexFunc(t.Columns, func(c policy.Column) bool { return strings.EqualFold(c.Name, name) })
}

// columnsIn gives the columns that an expression, as the server prints it, could read.
func (t *catalogTable) columnsIn(expression string) []int {
	var found []int
	expression = strings.ToLower(expression)
	for i, column := range t.Columns {
		// MySQL encodes some expressions twice, so a name outside ASCII cannot be looked for.
		garbled := !isASCII(column.Name) && !isASCII(expression)
		if garbled || strings.Contains(expression, foldedQuote(column.Name)) || strings.Contains(expression, foldedQuote(catalogEscaper.Replace(column.Name))) {
			found = append(found, i)
		}
	}
	return found
}

// catalogEscaper does what MySQL does to the whole text of an expression.
var catalogEscaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`)

func foldedQuote(name string) string { return protocol.QuoteName(strings.ToLower(name)) }

func isASCII(text string) bool { return utf8.RuneCountInString(text) == len(text) }

func (t *catalogTable) tieIndexes() {
	slices.SortFunc(t.indexKeys, func(a, b catalogIndexKey) int {
		return cmp.Or(strings.Compare(a.index, b.index), a.position-b.position)
	})
	for keys := range runsOf(t.indexKeys, func(k catalogIndexKey) string { return k.index }) {
		first := keys[0]
		index := policy.Index{Name: first.index, Method: first.method, Unique: first.unique}
		var columns, read []int
		for _, key := range keys {
			index.Keys = append(index.Keys, cmp.Or(key.column, key.expression))
			if i := t.columnIndex(key.column); i >= 0 {
				columns = append(columns, i)
			}
			read = append(read, t.columnsIn(key.expression)...)
		}
		t.Indexes = append(t.Indexes, index)
		switch {
		case len(read) > 0:
			t.addCheck(append(read, columns...))
		case len(columns) < len(keys):
		case first.index == "PRIMARY":
			t.PrimaryKey = columns
		// The planner finds no row by an invisible index, nor by MariaDB's hash of long values.
		case first.unique && first.usable && first.method == "btree":
			t.UniqueKeys = append(t.UniqueKeys, columns)
		}
	}
}

func (t *catalogTable) addCheck(columns []int) {
	t.Checks = append(t.Checks, policy.Check{Columns: columns, Tells: columns})
}

func (t *catalogTable) tieExpressions() {
	for i := range t.Columns {
		if expression, computed := t.computed[t.Columns[i].Name]; computed {
			t.Columns[i].GeneratedFrom = slices.DeleteFunc(t.columnsIn(expression), func(input int) bool { return input == i })
		}
	}
	for _, check := range t.checks {
		t.addCheck(t.columnsIn(check))
	}
	for _, expression := range t.partitioning {
		columns := t.columnsIn(expression)
		if len(columns) == 0 {
			// PARTITION BY KEY() takes the primary key or, failing that, a unique one.
			columns = slices.Concat(t.PrimaryKey, slices.Concat(t.UniqueKeys...))
		}
		t.PartitionKey = append(t.PartitionKey, columns...)
	}
}

func (t *catalogTable) tieForeignKeys() {
	slices.SortFunc(t.foreign, func(a, b catalogForeignColumn) int {
		return cmp.Or(strings.Compare(a.key, b.key), a.position-b.position)
	})
	for pairs := range runsOf(t.foreign, func(c catalogForeignColumn) string { return c.key }) {
		target, actions := pairs[0].target, t.actions[pairs[0].key]
		// MariaDB shows the actions only to an account that may change the table.
		key := policy.ForeignKey{
			Name: pairs[0].key, Target: target.Relation,
			OnDelete: cmp.Or(actions.onDelete, policy.Cascade), OnUpdate: cmp.Or(actions.onUpdate, policy.Cascade),
		}
		for _, pair := range pairs {
			key.Columns = append(key.Columns, t.columnIndex(pair.column))
			key.TargetColumns = append(key.TargetColumns, target.columnIndex(pair.targetColumn))
		}
		if !slices.Contains(key.Columns, -1) && !slices.Contains(key.TargetColumns, -1) {
			t.ForeignKeys = append(t.ForeignKeys, key)
		}
	}
}

// runsOf yields each run of neighbours that have the same name.
func runsOf[T any](items []T, name func(T) string) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for start, end := 0, 0; start < len(items); start = end {
			for end < len(items) && name(items[end]) == name(items[start]) {
				end++
			}
			if !yield(items[start:end]) {
				return
			}
		}
	}
}
