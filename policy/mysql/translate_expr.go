package mysql

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"
	driver "github.com/pingcap/tidb/pkg/parser/test_driver" // despite its name, the only one outside TiDB's server

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/form"
)

// exprs leaves out those that are missing.
func (t *translator) exprs(nodes ...ast.ExprNode) []form.Expr {
	list := make([]form.Expr, 0, len(nodes))
	for _, node := range nodes {
		if node != nil {
			list = append(list, t.expr(node))
		}
	}
	return list
}

func (t *translator) operation(kind form.OperationKind, args ...ast.ExprNode) form.Expr {
	return &form.Operation{Kind: kind, Args: t.exprs(args...)}
}

func (t *translator) expr(node ast.ExprNode) form.Expr {
	switch e := node.(type) {
	case nil:
		return nil
	case *ast.ColumnNameExpr:
		return column(e.Name)
	case *driver.ParamMarkerExpr:
		place, _ := slices.BinarySearch(t.params, t.place(e.Offset))
		return &form.Param{Number: place + 1}
	case *driver.ValueExpr:
		return t.literal(e)
	case *ast.PositionExpr:
		return &form.Literal{Kind: form.Integer, Text: strconv.Itoa(e.N), At: -1}
	case *ast.ParenthesesExpr:
		return t.expr(e.Expr)
	case *ast.SubqueryExpr:
		return t.subquery(e)
	case *ast.FuncCallExpr:
		return t.function(e)
	case *ast.AggregateFuncExpr:
		return t.aggregate(e)
	case *ast.WindowFuncExpr:
		return t.windowFunction(e)
	case *ast.VariableExpr:
		return t.variable(e)
	case *ast.DefaultExpr:
		if e.Name == nil {
			return &form.Literal{Kind: form.Default, At: -1}
		}
		return &form.Operation{Args: []form.Expr{column(e.Name)}}
	case *ast.ValuesExpr:
		if t.inUpsert {
			return &form.Operation{} // the statement's own value, which has been judged already
		}
		return t.operation(form.Opaque, e.Column)
	}
	return t.computed(node)
}

// computed translates the syntax that makes a new value of others.
func (t *translator) computed(node ast.ExprNode) form.Expr {
	switch e := node.(type) {
	case *ast.BinaryOperationExpr:
		return t.binary(e)
	case *ast.UnaryOperationExpr:
		if e.Op == opcode.Plus {
			return t.expr(e.V) // the servers drop it, so it hides neither a column nor an alias
		}
		return t.operation(form.Opaque, e.V)
	case *ast.FuncCastExpr:
		return t.operation(form.Opaque, e.Expr)
	case *ast.SetCollationExpr:
		return t.operation(form.Opaque, e.Expr)
	case *ast.RowExpr:
		return t.operation(form.Opaque, e.Values...)
	case *ast.CaseExpr:
		parts := []ast.ExprNode{e.Value, e.ElseClause}
		for _, when := range e.WhenClauses {
			parts = append(parts, when.Expr, when.Result)
		}
		return t.operation(form.Opaque, parts...)
	case *ast.MatchAgainst:
		match := &form.Operation{Args: t.exprs(e.Against)}
		for _, name := range e.ColumnNames {
			match.Args = append(match.Args, column(name))
		}
		return match
	case *ast.TimeUnitExpr, *ast.TrimDirectionExpr, *ast.GetFormatSelectorExpr:
		return &form.Operation{}
	}
	return t.predicate(node)
}

func (t *translator) predicate(node ast.ExprNode) form.Expr {
	switch e := node.(type) {
	case *ast.IsNullExpr:
		return t.operation(form.NullTest, e.Expr)
	case *ast.IsTruthExpr:
		return t.operation(form.Test, e.Expr)
	case *ast.PatternLikeOrIlikeExpr:
		t.refuseIf(!e.IsLike, "ILIKE")
		return t.operation(form.Test, e.Expr, e.Pattern)
	case *ast.PatternRegexpExpr:
		return t.operation(form.Test, e.Expr, e.Pattern)
	case *ast.ExistsSubqueryExpr:
		return &form.Subquery{Query: t.subquery(e.Sel).Query, Exists: true}
	case *ast.BetweenExpr:
		bounds := []form.Operand{operand(">=", t.expr(e.Left)), operand("<=", t.expr(e.Right))}
		return &form.Operator{Left: t.expr(e.Expr), Rights: bounds, Logic: unlessNegated(e.Not, form.AllTrue)}
	case *ast.PatternInExpr:
		in := &form.Operator{Left: t.expr(e.Expr), Rights: make([]form.Operand, 0, len(e.List)+1), Logic: unlessNegated(e.Not, form.AnyTrue)}
		for _, value := range e.List {
			in.Rights = append(in.Rights, operand("=", t.expr(value)))
		}
		if e.Sel != nil {
			in.Rights = append(in.Rights, operand("=", t.subquery(e.Sel)))
		}
		return in
	case *ast.CompareSubqueryExpr:
		rows := operand(comparisons[e.Op], t.subquery(e.R))
		return &form.Operator{Left: t.expr(e.L), Rights: []form.Operand{rows}, Logic: form.SomeTest}
	case *ast.TableNameExpr:
		t.refuse(policy.FunctionDenied, "a sequence cannot be read or changed; let a column's default do that")
	}
	t.refuseIf(true, "part of an expression")
	return &form.Operation{}
}

var comparisons = map[opcode.Op]string{
	opcode.EQ: "=", opcode.NE: "<>", opcode.LT: "<", opcode.LE: "<=", opcode.GT: ">", opcode.GE: ">=", opcode.NullEQ: "<=>",
}

func operand(operator string, value form.Expr) form.Operand {
	return form.Operand{Operator: form.Name{Name: operator}, Value: value}
}

func unlessNegated(negated bool, logic form.Logic) form.Logic {
	if negated {
		return form.SomeTest
	}
	return logic
}

// binary flattens a run of one operator, which for AND and OR can be very long.
func (t *translator) binary(e *ast.BinaryOperationExpr) form.Expr {
	if name, compares := comparisons[e.Op]; compares {
		return &form.Operator{Left: t.expr(e.L), Rights: []form.Operand{operand(name, t.expr(e.R))}}
	}
	var args []ast.ExprNode
	var left ast.ExprNode
	for link := e; link != nil && link.Op == e.Op; link, _ = left.(*ast.BinaryOperationExpr) {
		args, left = append(args, link.R), link.L
	}
	args = append(args, left)
	slices.Reverse(args)
	if e.Op == opcode.LogicAnd {
		return t.operation(form.And, args...)
	}
	return t.operation(form.Opaque, args...)
}

func column(name *ast.ColumnName) *form.Column {
	return &form.Column{Table: qualifier(name.Schema.O, name.Table.O), Name: name.Name.O}
}

func (t *translator) subquery(node ast.ExprNode) *form.Subquery {
	upsert := t.inUpsert
	t.subqueries, t.openSubqueries, t.inUpsert = t.subqueries+1, t.openSubqueries+1, false
	defer func() { t.openSubqueries, t.inUpsert = t.openSubqueries-1, upsert }()
	return &form.Subquery{Query: t.query(node)}
}

func (t *translator) literal(e *driver.ValueExpr) *form.Literal {
	// The parser gives no place to the values of LIMIT, nor to those that it makes up.
	literal := &form.Literal{Kind: form.Bits, At: -1}
	if at := e.OriginTextPosition(); at > 0 {
		literal.At = t.place(at)
	}
	switch value := e.GetValue().(type) {
	case nil:
		literal.Kind = form.Null
	case int64:
		literal.Kind, literal.Text = form.Integer, strconv.FormatInt(value, 10)
	case uint64:
		literal.Kind, literal.Text = form.Integer, strconv.FormatUint(value, 10)
	case float64, *driver.MyDecimal:
		literal.Kind, literal.Text = form.Decimal, fmt.Sprint(value)
	case string:
		// An introducer can change what the bytes mean, and keep an index from serving.
		if literal.At < 0 || t.sql[literal.At] != '_' {
			literal.Kind, literal.Text = form.String, value
		}
	}
	return literal
}

func (t *translator) variable(e *ast.VariableExpr) form.Expr {
	if e.Value != nil {
		t.refuse(policy.StatementDenied, "a query cannot assign to @%.64s; use SET, or a window function such as ROW_NUMBER()", e.Name)
	}
	if !e.IsSystem {
		return &form.Operation{}
	}
	t.refuseIf(e.IsInstance, "@@instance")
	name := &form.Literal{Kind: form.String, Text: e.Name, At: -1}
	return &form.Call{Name: form.Name{Name: "@@"}, Args: []form.Expr{name}, Purpose: form.ReadsSetting}
}
