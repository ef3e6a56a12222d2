package mysql

import (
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
	if from != nil {
		inspect(from, func(node ast.Node) bool {
			if join, ok := node.(*ast.Join); ok && join.On != nil && join.Tp == ast.CrossJoin {
				terms = append(terms, conjuncts(join.On.Expr)...)
			}
			_, isSource := node.(*ast.TableSource)
			return !isSource
		})
	}
	d.conditions = slices.Clone(d.conditions)
	for _, term := range terms {
		if !joinsTables(term) {
			d.conditions = append(d.conditions, conditionOf(term))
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

func joinsTables(term ast.ExprNode) bool {
	equality, ok := term.(*ast.BinaryOperationExpr)
	if !ok || equality.Op != opcode.EQ {
		return false
	}
	left, leftOK := equality.L.(*ast.ColumnNameExpr)
	right, rightOK := equality.R.(*ast.ColumnNameExpr)
	return leftOK && rightOK && left.Name.Table.L != right.Name.Table.L
}

func conditionOf(term ast.ExprNode) condition {
	switch e := term.(type) {
	case *ast.BinaryOperationExpr:
		if slices.Contains([]opcode.Op{opcode.EQ, opcode.LT, opcode.LE, opcode.GT, opcode.GE}, e.Op) {
			if _, reversed := e.R.(*ast.ColumnNameExpr); reversed {
				return comparison(e.R, e.Op != opcode.EQ, e.L)
			}
			return comparison(e.L, e.Op != opcode.EQ, e.R)
		}
	case *ast.BetweenExpr:
		return comparison(e.Expr, true, e.Left, e.Right)
	case *ast.PatternInExpr:
		if e.Sel == nil {
			return comparison(e.Expr, e.Not, e.List...)
		}
	case *ast.IsNullExpr:
		return comparison(e.Expr, e.Not)
	}
	return condition{}
}

func comparison(subject ast.ExprNode, isRange bool, operands ...ast.ExprNode) condition {
	column, ok := subject.(*ast.ColumnNameExpr)
	if !ok || slices.ContainsFunc(operands, func(operand ast.ExprNode) bool { return contains[*ast.ColumnNameExpr](operand) }) {
		return condition{}
	}
	return condition{column.Name.Name.L, isRange}
}

// contains looks for a kind of node, outside any subquery.
func contains[Kind ast.Node](root ast.Node) (found bool) {
	inspect(root, func(node ast.Node) bool {
		_, is := node.(Kind)
		_, isSubquery := node.(*ast.SubqueryExpr)
		found = found || is
		return !isSubquery
	})
	return found
}

// needsEveryRow reports whether a block's LIMIT counts something other than the rows that it reads.
func needsEveryRow(query *ast.SelectStmt) bool {
	if query.Distinct || query.GroupBy != nil || query.Having != nil || query.SelectStmtOpts != nil && query.CalcFoundRows {
		return true
	}
	return query.Fields != nil && (contains[*ast.AggregateFuncExpr](query.Fields) || contains[*ast.WindowFuncExpr](query.Fields))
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
