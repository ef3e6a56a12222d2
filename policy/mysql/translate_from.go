package mysql

import (
	"cmp"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/form"
	"github.com/sqlward/sqlward/policy/lexical"
)

const (
	informationSchema = "information_schema"
	// unnameable is for a source that the form needs a name for, and that no statement can refer to.
	unnameable = "\x00"
)

// qualifier names a source. The name of information_schema ignores case on every server.
func qualifier(schema, table string) form.Name {
	if lexical.Same(schema, informationSchema) {
		schema = informationSchema
	}
	return form.Name{Schema: schema, Name: table}
}

// relationName spells the name of a table as the catalog would.
func relationName(schema, table string) form.Name {
	name := qualifier(schema, table)
	if name.Schema == informationSchema {
		name.Name = strings.ToUpper(table)
	}
	return name
}

func tableName(table *ast.TableName) form.Name { return relationName(table.Schema.O, table.Name.O) }

func readTableName(c *cursor) form.Name {
	first := c.name()
	if c.take(".") {
		return relationName(first, c.name())
	}
	return form.Name{Name: first}
}

func (t *translator) from(clause *ast.TableRefsClause) []form.Source {
	if clause == nil {
		return nil
	}
	return []form.Source{t.source(clause.TableRefs)}
}

func (t *translator) source(node ast.ResultSetNode) form.Source {
	switch s := node.(type) {
	case *ast.Join:
		if s.Right == nil {
			return t.source(s.Left)
		}
		return t.join(s)
	case *ast.TableName:
		return t.table(s, "")
	case *ast.TableSource:
		if table, ok := s.Source.(*ast.TableName); ok {
			return t.table(table, s.AsName.O)
		}
		return t.derived(s)
	}
	t.refuseIf(true, "this kind of table")
	return &form.Table{}
}

func (t *translator) derived(s *ast.TableSource) form.Source {
	if s.AsName.O == "" {
		t.refuse(policy.Unparsable, "a subquery in FROM needs an alias")
	}
	t.noteSource(s.AsName.O)
	query, columns := t.query(s.Source), t.columnList(s.ColumnNames)
	if !t.syntax.jsonTables[s] {
		return &form.Derived{Query: query, Alias: form.Alias{Name: s.AsName.O, Columns: columns}, Lateral: s.Lateral}
	}
	document := form.TableCall{Value: &form.Operation{Args: []form.Expr{&form.Subquery{Query: query}}}}
	for _, name := range columns {
		document.Columns = append(document.Columns, form.ColumnDefinition{Name: name})
	}
	return &form.Functions{Calls: []form.TableCall{document}, Alias: form.Alias{Name: s.AsName.O}}
}

func (t *translator) table(s *ast.TableName, alias string) *form.Table {
	t.refuseIf(s.TableSample != nil, "TABLESAMPLE")
	t.refuseIf(s.AsOf != nil, "AS OF")
	table := &form.Table{Name: tableName(s), Alias: form.Alias{Name: alias}, Hinted: len(s.IndexHints) > 0, Partitioned: len(s.PartitionNames) > 0}
	if table.Name.Name != s.Name.O {
		table.Alias.Name = cmp.Or(alias, s.Name.O)
	}
	t.noteSource(cmp.Or(alias, s.Name.O))
	if s.Schema.O == "" && alias != "" {
		t.noteSource(s.Name.O)
	}
	if s.Schema.O == "" && t.later[s.Name.O] > 0 {
		t.refuse(policy.Unparsable, "servers differ on whether %q is a table or the later CTE of that name; put the CTE before its first use", s.Name.O)
	}
	for _, hint := range s.IndexHints {
		for _, index := range hint.IndexNames {
			if hint.HintType != ast.HintIgnore {
				table.Indexes = append(table.Indexes, index.O)
			}
		}
	}
	return table
}

func (t *translator) join(s *ast.Join) form.Source {
	if isRegrouped(s) {
		t.refuse(policy.Unparsable, "sqlward's parser could group these joins differently from the server; give each JOIN an ON")
	}
	join := &form.Join{
		Left: t.source(s.Left), Right: t.source(s.Right), Natural: s.NaturalJoin,
		KeepsLeft: s.Tp == ast.LeftJoin, KeepsRight: s.Tp == ast.RightJoin,
	}
	if s.On != nil {
		join.On = t.expr(s.On.Expr)
	}
	for _, column := range s.Using {
		join.Using = append(join.Using, column.Name.O)
	}
	return join
}

// mergesRightJoin reports whether a join with USING or NATURAL has a RIGHT JOIN … ON among its operands.
func mergesRightJoin(source form.Source) bool { return hasRightJoin(source, false) }

func hasRightJoin(source form.Source, merged bool) bool {
	join, ok := source.(*form.Join)
	if !ok {
		return false
	}
	merges := join.Natural || len(join.Using) > 0
	return merged && join.KeepsRight && !merges || hasRightJoin(join.Left, merged || merges) || hasRightJoin(join.Right, merged || merges)
}

// isRegrouped reports whether the parser may have moved a join without a condition into brackets that follow it,
// which changes the order of the columns and what USING and ON can see.
func isRegrouped(brackets *ast.Join) bool {
	if !brackets.ExplicitParens || !hasCondition(brackets) {
		return false
	}
	for join, _ := brackets.Left.(*ast.Join); join != nil && !join.ExplicitParens; join, _ = join.Left.(*ast.Join) {
		if !hasCondition(join) {
			return true
		}
	}
	return false
}

func hasCondition(join *ast.Join) bool {
	return join.On != nil || len(join.Using) > 0 || join.NaturalJoin
}
