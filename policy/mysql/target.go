package mysql

import (
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/sqlward/sqlward/policy/form"
	"github.com/sqlward/sqlward/policy/lexical"
)

// A Target says which rows a write can change, as far as its text tells.
type Target struct {
	// Table is the one table that it writes. It is empty if there could be several.
	Table form.Name
	Alias string
	// Inserts, Deletes and Updates are what it can do. Columns are those that it updates.
	Inserts, Deletes, Updates bool
	Columns                   []string
	// Chooses says that it is an UPDATE or DELETE of the rows that Choice would select.
	Chooses bool
	// Choice is its WHERE, ORDER BY and LIMIT, which hold the parameters from FirstParam on.
	Choice     string
	FirstParam int
}

// ReadTarget reads a statement that the dialect has accepted.
func ReadTarget(sql string) (t Target) {
	for span := range lexical.Statements(sql, lex) {
		sql = sql[span.Start:span.End]
		break
	}
	parsed, _ := parseText(sql) // without a tree, the target is not known
	if parsed.returning != nil {
		sql = sql[:parsed.returnsAt]
	}
	switch s := parsed.tree.(type) {
	case *ast.InsertStmt:
		t.Inserts, t.Deletes = true, s.IsReplace
		t.readTable(s.Table)
		t.readAssignments(s.OnDuplicate)
	case *ast.UpdateStmt:
		t.Chooses = t.readTable(s.TableRefs) && s.With == nil
		t.readAssignments(s.List)
	case *ast.DeleteStmt:
		t.Deletes, t.Chooses = true, !s.IsMultiTable && t.readTable(s.TableRefs) && s.With == nil
	default:
		t.Inserts, t.Deletes, t.Updates = true, true, true
	}
	if t.Chooses {
		t.readChoice(sql)
	}
	return t
}

func (t *Target) readTable(from *ast.TableRefsClause) (single bool) {
	source, _ := from.TableRefs.Left.(*ast.TableSource)
	if source == nil || from.TableRefs.Right != nil {
		return false
	}
	table, single := source.Source.(*ast.TableName)
	if single {
		t.Table, t.Alias = form.Name{Schema: table.Schema.O, Name: table.Name.O}, source.AsName.O
	}
	return single
}

func (t *Target) readAssignments(assignments []*ast.Assignment) {
	for _, a := range assignments {
		t.Updates, t.Columns = true, append(t.Columns, a.Column.Name.O)
	}
}

func (t *Target) readChoice(sql string) {
	start := lexical.FindKeyword(sql, lex, "where", "order", "limit").Start
	t.Choice, t.FirstParam = sql[start:], countParams(sql[:start])
}

func countParams(sql string) (params int) {
	for c := (cursor{sql: sql}); !c.done(); {
		if c.next() == "?" {
			params++
		}
	}
	return params
}

// StandIn gives a statement that has as many parameters as sql, and names nothing.
func StandIn(sql string) string {
	return "DO 0 IN (0" + strings.Repeat(", ?", countParams(sql)) + ")"
}

// MayChangeRows reports whether a statement that could not be analysed starts as one that a transaction can hold.
func MayChangeRows(sql string) bool {
	return (&cursor{sql: sql}).takeAny("call", "insert", "replace", "update", "delete", "with", "select", "(")
}
