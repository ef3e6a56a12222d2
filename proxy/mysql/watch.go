package mysql

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
	dialect "github.com/sqlward/sqlward/policy/mysql"
	"github.com/sqlward/sqlward/proxy/engine"
	"github.com/sqlward/sqlward/proxy/proposal"
	protocol "github.com/sqlward/sqlward/wire/mysql"
)

const (
	// mostWatchedRows bounds the rows of one table that are read and locked.
	mostWatchedRows = 10_000
	mostWatches     = 100
	forUpdate       = " FOR UPDATE"
)

// A watch has the rows of a table that the statement could change.
type watch struct {
	table  *policy.Relation
	before []engine.Row
	after  func() ([]engine.Row, error)
	// partial says that the table has other rows too.
	partial bool
	// deleted and updated say what could happen to the rows.
	deleted bool
	updated []int
}

func (w *writer) watchTargets(target dialect.Target) (watches []watch, err error) {
	tables, err := w.targets(target)
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		next := watch{table: table, deleted: target.Deletes}
		for i, column := range table.Columns {
			if slices.ContainsFunc(target.Columns, func(name string) bool { return strings.EqualFold(name, column.Name) }) {
				next.updated = append(next.updated, i)
			}
		}
		switch {
		case target.Chooses && next.keepsKey() && !w.script.Verdict.RunsUserCode:
			source := nameOf(table) + " AS " + protocol.QuoteName(cmp.Or(target.Alias, target.Table.Name))
			err = w.watchChosen(&next, source+" "+target.Choice, w.script.Params[min(target.FirstParam, len(w.script.Params)):])
		case !target.Deletes && !target.Updates:
			err = w.watchInserts(&next)
		default:
			err = w.watchAll(&next, forUpdate)
		}
		if err != nil {
			return nil, err
		}
		watches = append(watches, next)
	}
	return watches, nil
}

// keepsKey reports whether the rows can be found again by their primary key.
func (t *watch) keepsKey() bool {
	return len(t.table.PrimaryKey) > 0 && !overlaps(t.table.PrimaryKey, t.updated)
}

func overlaps(a, b []int) bool {
	return slices.ContainsFunc(a, func(column int) bool { return slices.Contains(b, column) })
}

// watchChosen follows the rows of a FROM clause by their keys.
func (w *writer) watchChosen(t *watch, from string, params []proposal.Param) (err error) {
	if t.before, err = w.read(selectAll(t.table)+" FROM "+from+forUpdate, params...); err != nil {
		return err
	}
	if len(t.before) > mostWatchedRows {
		return engine.NoDryRun(fmt.Sprintf("it could change more than %d rows of %s", mostWatchedRows, t.table.QualifiedName()))
	}
	key := t.table.PrimaryKey
	again := selectAll(t.table) + " FROM " + rowsMatching(t.table, key, t.before, key) + forUpdate
	t.partial, t.after = true, func() ([]engine.Row, error) { return w.read(again) }
	return nil
}

// watchInserts needs no locks, since no row is there to be changed. In a large table it looks only past the last key.
func (w *writer) watchInserts(t *watch) error {
	key := t.table.PrimaryKey
	if len(key) == 0 || t.table.Rows < mostWatchedRows/2 {
		return w.watchAll(t, "")
	}
	last, err := w.read(fmt.Sprintf("%s FROM %s ORDER BY %s DESC LIMIT 1", selectAll(t.table), nameOf(t.table), strings.Join(columnNames(t.table, key), " DESC, ")))
	if err != nil {
		return err
	}
	if len(last) == 0 {
		return w.watchAll(t, "")
	}
	later := fmt.Sprintf("%s FROM %s WHERE (%s) > %s", selectAll(t.table), nameOf(t.table), strings.Join(columnNames(t.table, key), ", "), tuple(t.table, key, last[0], key))
	t.partial, t.after = true, func() ([]engine.Row, error) { return w.read(later) }
	return nil
}

func (w *writer) watchAll(t *watch, lock string) (err error) {
	all := selectAll(t.table) + " FROM " + nameOf(t.table)
	// The table is counted first, so that a large one is never locked.
	beyond, err := w.read(fmt.Sprintf("SELECT '' FROM %s LIMIT %d, 1", nameOf(t.table), mostWatchedRows))
	if err != nil {
		return err
	}
	if len(beyond) > 0 {
		return engine.NoDryRun(fmt.Sprintf("finding the rows that this kind of statement changes takes a comparison of all of %s, which has more than %d rows",
			t.table.QualifiedName(), mostWatchedRows))
	}
	t.after = func() ([]engine.Row, error) { return w.read(all + lock) }
	t.before, err = t.after()
	return err
}

// watchCascades adds the rows that foreign keys could carry the change to.
func (w *writer) watchCascades(watches []watch) ([]watch, error) {
	for i := 0; i < len(watches); i++ { // the list grows
		parent := watches[i]
		for _, table := range w.script.Catalog.Relations {
			for _, key := range table.ForeignKeys {
				child, reached := parent.carriedBy(table, key)
				// A watch of a whole table has all its rows already, and passes on the same changes again.
				if !reached || slices.ContainsFunc(watches, child.isWithin) {
					continue
				}
				if len(watches) == mostWatches {
					return nil, engine.NoDryRun("foreign keys carry the change too far to follow")
				}
				var err error
				if child.keepsKey() {
					err = w.watchChosen(&child, rowsMatching(table, key.Columns, parent.before, key.TargetColumns), nil)
				} else {
					err = w.watchAll(&child, forUpdate)
				}
				if err != nil {
					return nil, err
				}
				watches = append(watches, child)
			}
		}
	}
	return watches, nil
}

// carriedBy gives what a table's foreign key would do to that table.
func (t *watch) carriedBy(table *policy.Relation, key policy.ForeignKey) (child watch, reached bool) {
	if key.Target != t.table || len(t.before) == 0 {
		return child, false
	}
	child = watch{table: table, deleted: t.deleted && key.OnDelete == policy.Cascade}
	if t.deleted && !child.deleted && key.OnDelete.Carries() || overlaps(key.TargetColumns, t.updated) && key.OnUpdate.Carries() {
		child.updated = key.Columns
	}
	return child, child.deleted || child.updated != nil
}

func (t *watch) isWithin(other watch) bool {
	return other.table == t.table && !other.partial && (other.deleted || !t.deleted) &&
		!slices.ContainsFunc(t.updated, func(column int) bool { return !slices.Contains(other.updated, column) })
}

// selectAll has the server write each value as text, whichever protocol carries it.
func selectAll(table *policy.Relation) string {
	outputs := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		outputs[i] = "concat(" + protocol.QuoteName(column.Name) + ")"
	}
	return "SELECT " + strings.Join(outputs, ", ")
}

func nameOf(table *policy.Relation) string {
	return protocol.QuoteName(table.Schema) + "." + protocol.QuoteName(table.Name)
}

func columnNames(table *policy.Relation, columns []int) []string {
	names := table.ColumnNames(columns)
	for i, name := range names {
		names[i] = protocol.QuoteName(name)
	}
	return names
}

// rowsMatching is a FROM clause for the rows of a table whose columns equal the cells of any of some rows.
func rowsMatching(table *policy.Relation, columns []int, rows []engine.Row, cells []int) string {
	if len(rows) == 0 {
		return nameOf(table) + " WHERE FALSE"
	}
	tuples := make([]string, len(rows))
	for i, row := range rows {
		tuples[i] = tuple(table, columns, row, cells)
	}
	return fmt.Sprintf("%s WHERE (%s) IN (%s)", nameOf(table), strings.Join(columnNames(table, columns), ", "), strings.Join(tuples, ", "))
}

func tuple(table *policy.Relation, columns []int, row engine.Row, cells []int) string {
	literals := make([]string, len(columns))
	for i, column := range columns {
		literals[i] = literal(table.Columns[column].Type, row[cells[i]])
	}
	return "(" + strings.Join(literals, ", ") + ")"
}

// literal writes a value so that the server compares it exactly with a column of that type.
func literal(columnType string, value []byte) string {
	kind, _, _ := strings.Cut(strings.ReplaceAll(columnType, " ", "("), "(")
	switch {
	case value == nil:
		return "NULL"
	case (strings.HasSuffix(kind, "int") || kind == "decimal") && strings.Trim(string(value), "-.0123456789") == "":
		return string(value)
	case strings.HasSuffix(kind, "binary"), strings.HasSuffix(kind, "blob"):
		return "_binary x'" + hex.EncodeToString(value) + "'"
	}
	return textLiteral(value)
}
