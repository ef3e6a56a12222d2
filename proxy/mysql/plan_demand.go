package mysql

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"

	"github.com/sqlward/sqlward/policy"
)

// A demand is what a query block asks of its tables.
type demand struct {
	// limit is the number of rows after which it stops, if each row that is read meets its conditions.
	limit float64
	// borrowed says that the limit is an outer block's, which holds only if the server merges the two.
	borrowed bool
	// conditions are those that rows must meet.
	conditions []condition
	// filtersLate says that rows are dropped after the plan's steps, by HAVING.
	filtersLate bool
}

var everyRow = demand{limit: math.Inf(1)}

// A condition compares a column with constants. One of any other form has no column.
type condition struct {
	column  string
	isRange bool
}

// filtered adds a block's conditions, but not those that only join its tables.
func (d demand) filtered(where ast.ExprNode, from *ast.TableRefsClause) demand {
	terms := conjuncts(where)
	var own sources
	if from != nil {
		inspect(from, func(node ast.Node) bool {
			if join, ok := node.(*ast.Join); ok && join.On != nil && join.Tp == ast.CrossJoin {
				terms = append(terms, conjuncts(join.On.Expr)...)
			}
			source, isSource := node.(*ast.TableSource)
			if isSource {
				own = append(own, aliasOf(source))
			}
			return !isSource
		})
	}
	d.conditions = slices.Clone(d.conditions)
	for _, term := range terms {
		if !own.joinedBy(term) {
			d.conditions = append(d.conditions, own.conditionOf(term))
		}
	}
	return d
}

func conjuncts(expr ast.ExprNode) []ast.ExprNode {
	switch e := expr.(type) {
	case nil:
		return nil
	case *ast.ParenthesesExpr:
		return conjuncts(e.Expr)
	case *ast.BinaryOperationExpr:
		if e.Op == opcode.LogicAnd {
			return append(conjuncts(e.L), conjuncts(e.R)...)
		}
	}
	return []ast.ExprNode{expr}
}

// sources are the aliases in one block's FROM clause.
type sources []string

func aliasOf(source *ast.TableSource) string {
	if name, named := source.Source.(*ast.TableName); named {
		return cmp.Or(source.AsName.L, name.Name.L)
	}
	return source.AsName.L
}

// column gives nil for anything but a column of the block itself. An outer block's is a constant for each pass.
func (own sources) column(node ast.Node) *ast.ColumnName {
	if column, ok := node.(*ast.ColumnNameExpr); ok && (column.Name.Table.L == "" || slices.Contains(own, column.Name.Table.L)) {
		return column.Name
	}
	return nil
}

func (own sources) joinedBy(term ast.ExprNode) bool {
	equality, ok := term.(*ast.BinaryOperationExpr)
	if !ok || equality.Op != opcode.EQ || len(own) < 2 {
		return false
	}
	left, right := own.column(equality.L), own.column(equality.R)
	return left != nil && right != nil && left.Table.L != right.Table.L
}

func (own sources) conditionOf(term ast.ExprNode) condition {
	switch e := term.(type) {
	case *ast.BinaryOperationExpr:
		if slices.Contains([]opcode.Op{opcode.EQ, opcode.LT, opcode.LE, opcode.GT, opcode.GE}, e.Op) {
			if reversed := own.column(e.R) != nil; reversed {
				return own.comparison(e.R, e.Op != opcode.EQ, e.L)
			}
			return own.comparison(e.L, e.Op != opcode.EQ, e.R)
		}
	case *ast.BetweenExpr:
		return own.comparison(e.Expr, true, e.Left, e.Right)
	case *ast.PatternInExpr:
		if e.Sel == nil {
			return own.comparison(e.Expr, e.Not, e.List...)
		}
	case *ast.IsNullExpr:
		return own.comparison(e.Expr, e.Not)
	}
	return condition{}
}

func (own sources) comparison(subject ast.ExprNode, isRange bool, operands ...ast.ExprNode) condition {
	varies := func(operand ast.ExprNode) bool {
		return contains(operand, func(node ast.Node) bool { return own.column(node) != nil })
	}
	column := own.column(subject)
	if column == nil || slices.ContainsFunc(operands, varies) {
		return condition{}
	}
	return condition{column.Name.L, isRange}
}

// contains looks for a node, outside any subquery.
func contains(root ast.Node, wanted func(ast.Node) bool) (found bool) {
	inspect(root, func(node ast.Node) bool {
		_, isSubquery := node.(*ast.SubqueryExpr)
		found = found || wanted(node)
		return !isSubquery
	})
	return found
}

// needsEveryRow reports whether a block's LIMIT counts something other than the rows that it reads.
func needsEveryRow(query *ast.SelectStmt) bool {
	if query.Distinct || query.GroupBy != nil || query.Having != nil || query.SelectStmtOpts != nil && query.CalcFoundRows {
		return true
	}
	return query.Fields != nil && contains(query.Fields, spansRows)
}

func spansRows(node ast.Node) bool {
	switch node.(type) {
	case *ast.AggregateFuncExpr, *ast.WindowFuncExpr:
		return true
	}
	return false
}

// servedBy reports whether the index that a plan's row uses finds only rows that meet every condition.
func (d demand) servedBy(row *planRow, table *policy.Relation) bool {
	if len(d.conditions) == 0 {
		return true
	}
	if table == nil || row.Access != "range" && !row.isLookup() {
		return false
	}
	at := slices.IndexFunc(table.Indexes, func(index policy.Index) bool { return strings.EqualFold(index.Name, row.Index) })
	if at < 0 {
		return false
	}
	keys := table.Indexes[at].Keys
	if row.isLookup() {
		keys = keys[:min(len(keys), strings.Count(row.Ref, ",")+1)]
	}
	left := slices.Clone(d.conditions)
	for _, key := range keys {
		onKey := func(c condition) bool { return strings.EqualFold(c.column, key) }
		last := !slices.ContainsFunc(left, func(c condition) bool { return onKey(c) && !c.isRange })
		if left = slices.DeleteFunc(left, onKey); last {
			break
		}
	}
	return len(left) == 0
}
