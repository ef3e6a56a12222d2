package postgres

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/sqlward/sqlward/policy/form"
)

// document translates the SQL syntax for XML and JSON.
func (t *translator) document(node *pg.Node) form.Expr {
	switch n := node.Node.(type) {
	case *pg.Node_XmlExpr:
		op := t.operate(form.Opaque, n.XmlExpr.Args...)
		op.Args = append(op.Args, t.namedValues(n.XmlExpr.NamedArgs)...)
		return op
	case *pg.Node_XmlSerialize:
		return &form.Cast{Value: t.operate(form.Opaque, n.XmlSerialize.Expr), Type: t.typeName(n.XmlSerialize.TypeName)}
	case *pg.Node_JsonIsPredicate:
		return t.operate(form.Test, n.JsonIsPredicate.Expr)
	case *pg.Node_MergeSupportFunc:
		return t.keywordCall(node, nil, nil)
	case *pg.Node_JsonParseExpr:
		return t.keywordCall(node, n.JsonParseExpr.Output, t.exprs(n.JsonParseExpr.Expr.GetRawExpr()))
	case *pg.Node_JsonScalarExpr:
		return t.keywordCall(node, n.JsonScalarExpr.Output, t.exprs(n.JsonScalarExpr.Expr))
	case *pg.Node_JsonSerializeExpr:
		return t.keywordCall(node, n.JsonSerializeExpr.Output, t.exprs(n.JsonSerializeExpr.Expr.GetRawExpr()))
	case *pg.Node_JsonObjectConstructor:
		return t.keywordCall(node, n.JsonObjectConstructor.Output, t.jsonArguments(n.JsonObjectConstructor.Exprs))
	case *pg.Node_JsonArrayConstructor:
		return t.keywordCall(node, n.JsonArrayConstructor.Output, t.jsonArguments(n.JsonArrayConstructor.Exprs))
	case *pg.Node_JsonArrayQueryConstructor:
		rows := &form.Subquery{Query: t.query(n.JsonArrayQueryConstructor.Query)}
		return t.keywordCall(node, n.JsonArrayQueryConstructor.Output, []form.Expr{rows})
	case *pg.Node_JsonObjectAgg:
		pair := n.JsonObjectAgg.Arg
		return t.jsonAggregate(node, n.JsonObjectAgg.Constructor, t.exprs(pair.GetKey(), pair.GetValue().GetRawExpr()))
	case *pg.Node_JsonArrayAgg:
		return t.jsonAggregate(node, n.JsonArrayAgg.Constructor, t.exprs(n.JsonArrayAgg.Arg.GetRawExpr()))
	case *pg.Node_JsonFuncExpr:
		f := n.JsonFuncExpr
		args := t.exprs(f.ContextItem.GetRawExpr(), f.Pathspec, f.OnEmpty.GetExpr(), f.OnError.GetExpr())
		return t.keywordCall(node, f.Output, append(args, t.jsonArguments(f.Passing)...))
	}
	t.unknown(node)
	return nil
}

// keywordCall is for syntax of PostgreSQL 16 and 17, which an older server reads as a call of any function by that name.
func (t *translator) keywordCall(node *pg.Node, output *pg.JsonOutput, args []form.Expr) *form.Call {
	c := &form.Call{Name: form.Name{Name: syntaxName(node)}, Args: args, Keyword: true, Loose: true}
	if name := output.GetTypeName(); name != nil {
		c.Uses = []form.Expr{&form.Cast{Type: t.typeName(name)}}
	}
	return c
}

func (t *translator) jsonAggregate(node *pg.Node, agg *pg.JsonAggConstructor, args []form.Expr) *form.Call {
	c := t.keywordCall(node, agg.Output, args)
	t.aggregate(&c.Clauses, agg.AggFilter, agg.AggOrder, agg.Over)
	return c
}

func (t *translator) jsonArguments(nodes []*pg.Node) []form.Expr {
	var args []form.Expr
	for _, node := range nodes {
		switch n := node.Node.(type) {
		case *pg.Node_JsonValueExpr:
			args = append(args, t.expr(n.JsonValueExpr.RawExpr))
		case *pg.Node_JsonKeyValue:
			args = append(args, t.exprs(n.JsonKeyValue.Key, n.JsonKeyValue.Value.GetRawExpr())...)
		case *pg.Node_JsonArgument:
			args = append(args, t.expr(n.JsonArgument.Val.GetRawExpr()))
		default:
			t.unknown(node)
		}
	}
	return args
}

func (t *translator) namedValues(nodes []*pg.Node) []form.Expr {
	var values []form.Expr
	for _, node := range nodes {
		values = append(values, t.expr(t.target(node).GetVal()))
	}
	return values
}

func (t *translator) jsonTable(table *pg.JsonTable) form.Source {
	// Paths are constants.
	inputs := t.operate(form.Opaque, table.ContextItem.GetRawExpr(), table.OnError.GetExpr())
	inputs.Args = append(inputs.Args, t.jsonArguments(table.Passing)...)
	call := form.TableCall{Value: inputs, Name: "json_table", Columns: t.jsonColumns(table.Columns, inputs)}
	return &form.Functions{Calls: []form.TableCall{call}, Alias: t.alias(table.Alias)}
}

// jsonColumns gives each level's own columns before its nested ones, as the server does.
func (t *translator) jsonColumns(nodes []*pg.Node, inputs *form.Operation) []form.ColumnDefinition {
	var own, nested []form.ColumnDefinition
	for _, node := range nodes {
		switch c := node.GetJsonTableColumn(); {
		case c == nil:
			t.unknown(node)
		case c.Coltype == pg.JsonTableColumnType_JTC_NESTED:
			nested = append(nested, t.jsonColumns(c.Columns, inputs)...)
		default:
			inputs.Args = append(inputs.Args, t.exprs(c.OnEmpty.GetExpr(), c.OnError.GetExpr())...)
			own = append(own, t.columnDefinition(c.Name, c.TypeName))
		}
	}
	return slices.Concat(own, nested)
}

func (t *translator) xmlTable(table *pg.RangeTableFunc) form.Source {
	inputs := t.operate(form.Opaque, table.Docexpr, table.Rowexpr)
	inputs.Args = append(inputs.Args, t.namedValues(table.Namespaces)...)
	call := form.TableCall{Value: inputs, Name: "xmltable"}
	for _, node := range table.Columns {
		c := node.GetRangeTableFuncCol()
		inputs.Args = append(inputs.Args, t.exprs(c.GetColexpr(), c.GetColdefexpr())...)
		call.Columns = append(call.Columns, t.columnDefinition(c.GetColname(), c.GetTypeName()))
	}
	return &form.Functions{Calls: []form.TableCall{call}, Alias: t.alias(table.Alias)}
}

func (t *translator) columnDefinition(name string, typeName *pg.TypeName) form.ColumnDefinition {
	if typeName == nil {
		return form.ColumnDefinition{Name: name}
	}
	return form.ColumnDefinition{Name: name, Type: t.typeName(typeName)}
}
