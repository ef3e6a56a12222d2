package postgres

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/sqlward/sqlward/policy/form"
)

// expr gives nil for a node that was left out.
func (t *translator) expr(node *pg.Node) form.Expr {
	switch n := node.GetNode().(type) {
	case nil:
		return nil
	case *pg.Node_ColumnRef:
		return t.columnRef(n.ColumnRef)
	case *pg.Node_AConst:
		return literal(n.AConst)
	case *pg.Node_ParamRef:
		return &form.Param{Number: int(n.ParamRef.Number)}
	case *pg.Node_AExpr:
		return t.operator(n.AExpr)
	case *pg.Node_FuncCall:
		return t.call(n.FuncCall)
	case *pg.Node_TypeCast:
		return &form.Cast{Value: t.expr(n.TypeCast.Arg), Type: t.typeName(n.TypeCast.TypeName)}
	case *pg.Node_SubLink:
		return t.subLink(n.SubLink)
	case *pg.Node_CaseExpr:
		return t.caseExpr(n.CaseExpr)
	case *pg.Node_AIndirection:
		return t.indirection(n.AIndirection)
	case *pg.Node_SqlvalueFunction:
		return sqlValue(n.SqlvalueFunction)
	case *pg.Node_SetToDefault:
		return &form.Literal{Kind: form.Default, At: -1}
	}
	return t.operation(node)
}

// operation translates the syntax that names no function or operator.
func (t *translator) operation(node *pg.Node) form.Expr {
	switch n := node.Node.(type) {
	case *pg.Node_BoolExpr:
		if n.BoolExpr.Boolop == pg.BoolExprType_AND_EXPR {
			return t.operate(form.And, n.BoolExpr.Args...)
		}
		return t.operate(form.Test, n.BoolExpr.Args...)
	case *pg.Node_NullTest:
		return t.operate(form.NullTest, n.NullTest.Arg)
	case *pg.Node_BooleanTest:
		return t.operate(form.Test, n.BooleanTest.Arg)
	case *pg.Node_CoalesceExpr:
		return t.operate(form.Choice, n.CoalesceExpr.Args...)
	case *pg.Node_MinMaxExpr:
		return t.operate(form.Choice, n.MinMaxExpr.Args...)
	case *pg.Node_CollateClause:
		return t.operate(form.Choice, n.CollateClause.Arg)
	case *pg.Node_AArrayExpr:
		return t.operate(form.Array, n.AArrayExpr.Elements...)
	case *pg.Node_RowExpr:
		return t.operate(form.Row, n.RowExpr.Args...)
	case *pg.Node_GroupingFunc:
		return t.operate(form.Opaque, n.GroupingFunc.Args...)
	case *pg.Node_CurrentOfExpr:
		return t.operate(form.Test)
	}
	return t.document(node)
}

func (t *translator) operate(kind form.OperationKind, args ...*pg.Node) *form.Operation {
	return &form.Operation{Kind: kind, Args: t.exprs(args...)}
}

// exprs skips the nodes that were left out.
func (t *translator) exprs(nodes ...*pg.Node) []form.Expr {
	var exprs []form.Expr
	for i, node := range nodes {
		if e := t.expr(node); e != nil {
			exprs = append(slices.Grow(exprs, len(nodes)-i), e)
		}
	}
	return exprs
}

func (t *translator) columnRef(c *pg.ColumnRef) form.Expr {
	last := len(c.Fields) - 1
	table := t.name(c.Fields[:last])
	if c.Fields[last].GetAStar() != nil {
		return &form.Star{Table: table}
	}
	return &form.Column{Table: table, Name: t.identifier(c.Fields[last])}
}

func literal(c *pg.A_Const) *form.Literal {
	l := &form.Literal{Kind: form.Null, At: int(c.Location)}
	switch v := c.Val.(type) {
	case *pg.A_Const_Ival:
		l.Kind, l.Text = form.Integer, strconv.Itoa(int(v.Ival.Ival))
	case *pg.A_Const_Fval:
		// The parser keeps an integer of more than 32 bits as text.
		l.Kind, l.Text = form.Decimal, v.Fval.Fval
		if _, err := strconv.ParseUint(strings.TrimPrefix(l.Text, "-"), 10, 63); err == nil {
			l.Kind = form.Integer
		}
	case *pg.A_Const_Sval:
		l.Kind, l.Text = form.String, v.Sval.Sval
	case *pg.A_Const_Boolval:
		l.Kind, l.Text = form.Boolean, strconv.FormatBool(v.Boolval.Boolval)
	case *pg.A_Const_Bsval:
		l.Kind, l.Text = form.Bits, v.Bsval.Bsval
	}
	return l
}

func (t *translator) operator(e *pg.A_Expr) form.Expr {
	op := &form.Operator{Left: t.expr(e.Lexpr), Logic: form.SomeTest}
	name := t.name(e.Name)
	single := func(logic form.Logic, elements bool) {
		op.Logic, op.Rights = logic, []form.Operand{{Operator: name, Value: t.expr(e.Rexpr), Elements: elements}}
	}
	switch e.Kind {
	case pg.A_Expr_Kind_AEXPR_OP, pg.A_Expr_Kind_AEXPR_LIKE, pg.A_Expr_Kind_AEXPR_ILIKE, pg.A_Expr_Kind_AEXPR_SIMILAR:
		single(form.Direct, false)
	case pg.A_Expr_Kind_AEXPR_OP_ANY, pg.A_Expr_Kind_AEXPR_OP_ALL:
		single(form.SomeTest, true)
	case pg.A_Expr_Kind_AEXPR_DISTINCT, pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		single(form.SomeTest, false)
	case pg.A_Expr_Kind_AEXPR_NULLIF:
		single(form.LeftOrNull, false)
	case pg.A_Expr_Kind_AEXPR_IN:
		if name.Name == "=" {
			op.Logic = form.AnyTrue
		}
		items := e.Rexpr.GetList().GetItems()
		op.Rights = make([]form.Operand, len(items))
		for i, item := range items {
			op.Rights[i] = form.Operand{Operator: name, Value: t.expr(item)}
		}
	case pg.A_Expr_Kind_AEXPR_BETWEEN:
		op.Logic, op.Rights = form.AllTrue, t.between(e, ">=", "<=")
	case pg.A_Expr_Kind_AEXPR_NOT_BETWEEN:
		op.Rights = t.between(e, "<", ">")
	case pg.A_Expr_Kind_AEXPR_BETWEEN_SYM:
		op.Rights = t.between(e, ">=", "<=")
		op.Swaps = true
	case pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		op.Rights = t.between(e, "<", ">")
		op.Swaps = true
	default:
		t.unsupported(e.Kind.String())
	}
	return op
}

func (t *translator) between(e *pg.A_Expr, low, high string) []form.Operand {
	ends := e.Rexpr.GetList().GetItems()
	return []form.Operand{
		{Operator: form.Name{Name: low}, Value: t.expr(ends[0])},
		{Operator: form.Name{Name: high}, Value: t.expr(ends[1])},
	}
}

func (t *translator) subLink(s *pg.SubLink) form.Expr {
	sub := &form.Subquery{Query: t.query(s.Subselect)}
	switch s.SubLinkType {
	case pg.SubLinkType_EXPR_SUBLINK:
	case pg.SubLinkType_EXISTS_SUBLINK:
		sub.Exists = true
	case pg.SubLinkType_ARRAY_SUBLINK:
		return &form.Operation{Kind: form.Array, Args: []form.Expr{sub}}
	case pg.SubLinkType_ANY_SUBLINK, pg.SubLinkType_ALL_SUBLINK:
		name := form.Name{Name: "="}
		if len(s.OperName) > 0 {
			name = t.name(s.OperName)
		}
		return &form.Operator{Left: t.expr(s.Testexpr), Rights: []form.Operand{{Operator: name, Value: sub}}, Logic: form.SomeTest}
	default:
		t.unsupported(s.SubLinkType.String())
	}
	return sub
}

// caseExpr puts the ELSE first among the results, which is where nameOf looks for it.
func (t *translator) caseExpr(c *pg.CaseExpr) form.Expr {
	choice := &form.Operation{Kind: form.Choice, Args: t.exprs(c.Defresult)}
	for _, node := range c.Args {
		when := node.GetCaseWhen()
		choice.Uses = append(choice.Uses, t.expr(when.GetExpr()))
		choice.Args = append(choice.Args, t.expr(when.GetResult()))
	}
	if c.Arg != nil {
		equals := &form.Operator{Left: t.expr(c.Arg), Logic: form.SomeTest}
		for _, value := range choice.Uses {
			equals.Rights = append(equals.Rights, form.Operand{Operator: form.Name{Name: "="}, Value: value})
		}
		choice.Uses = []form.Expr{equals}
	}
	return choice
}

func (t *translator) indirection(in *pg.A_Indirection) form.Expr {
	e := t.expr(in.Arg)
	for _, node := range in.Indirection {
		switch step := node.Node.(type) {
		case *pg.Node_String_:
			e = &form.Field{Of: e, Name: step.String_.Sval}
		case *pg.Node_AStar:
			e = &form.Field{Of: e}
		case *pg.Node_AIndices:
			kind := form.Opaque
			if len(in.Indirection) == 1 && !step.AIndices.IsSlice {
				kind = form.Element
			}
			e = &form.Operation{Kind: kind, Args: []form.Expr{e}, Uses: t.exprs(step.AIndices.Lidx, step.AIndices.Uidx)}
		default:
			t.unknown(node)
		}
	}
	return e
}

// sqlValues gives the keyword of each value, which is also its column's name, and its type.
var sqlValues = map[pg.SQLValueFunctionOp]struct{ keyword, typeName string }{
	pg.SQLValueFunctionOp_SVFOP_CURRENT_DATE:        {"current_date", "date"},
	pg.SQLValueFunctionOp_SVFOP_CURRENT_TIME:        {"current_time", "timetz"},
	pg.SQLValueFunctionOp_SVFOP_CURRENT_TIME_N:      {"current_time", "timetz"},
	pg.SQLValueFunctionOp_SVFOP_CURRENT_TIMESTAMP:   {"current_timestamp", "timestamptz"},
	pg.SQLValueFunctionOp_SVFOP_CURRENT_TIMESTAMP_N: {"current_timestamp", "timestamptz"},
	pg.SQLValueFunctionOp_SVFOP_LOCALTIME:           {"localtime", "time"},
	pg.SQLValueFunctionOp_SVFOP_LOCALTIME_N:         {"localtime", "time"},
	pg.SQLValueFunctionOp_SVFOP_LOCALTIMESTAMP:      {"localtimestamp", "timestamp"},
	pg.SQLValueFunctionOp_SVFOP_LOCALTIMESTAMP_N:    {"localtimestamp", "timestamp"},
	pg.SQLValueFunctionOp_SVFOP_CURRENT_ROLE:        {"current_role", "name"},
	pg.SQLValueFunctionOp_SVFOP_CURRENT_USER:        {"current_user", "name"},
	pg.SQLValueFunctionOp_SVFOP_USER:                {"user", "name"},
	pg.SQLValueFunctionOp_SVFOP_SESSION_USER:        {"session_user", "name"},
	pg.SQLValueFunctionOp_SVFOP_CURRENT_CATALOG:     {"current_catalog", "name"},
	pg.SQLValueFunctionOp_SVFOP_CURRENT_SCHEMA:      {"current_schema", "name"},
}

func sqlValue(f *pg.SQLValueFunction) form.Expr {
	return &form.Cast{
		Value: &form.Literal{Kind: form.String, At: -1},
		Type:  form.TypeName{Name: form.Name{Schema: systemSchema, Name: sqlValues[f.Op].typeName}},
	}
}
