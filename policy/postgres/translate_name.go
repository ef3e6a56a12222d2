package postgres

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/sqlward/sqlward/policy/form"
)

// A naming is the name that the server gives an expression without an alias. It has to be exact,
// since it decides whether a name elsewhere means this column or another.
type naming struct {
	name string
	// weak names give way to the type of a cast.
	weak bool
	// subquery, if set, lends the name of its first column.
	subquery *form.Subquery
}

var unnamed = naming{name: "?column?", weak: true}

// nameOf follows the server's FigureColname down a node and its translation together.
func nameOf(node *pg.Node, e form.Expr) naming {
	switch n := node.GetNode().(type) {
	case *pg.Node_ColumnRef:
		return lastName(n.ColumnRef.Fields)
	case *pg.Node_FuncCall:
		return lastName(n.FuncCall.Funcname)
	case *pg.Node_AIndirection:
		if field := lastName(n.AIndirection.Indirection); !field.weak {
			return field
		}
		for range n.AIndirection.Indirection {
			e = operand(e)
		}
		return nameOf(n.AIndirection.Arg, e)
	case *pg.Node_CollateClause:
		return nameOf(n.CollateClause.Arg, operand(e))
	case *pg.Node_TypeCast:
		return nameOf(n.TypeCast.Arg, operand(e)).or(lastName(n.TypeCast.TypeName.Names).name)
	case *pg.Node_CaseExpr:
		return nameOf(n.CaseExpr.Defresult, operand(e)).or("case")
	case *pg.Node_SubLink:
		if sub, ok := e.(*form.Subquery); ok && !sub.Exists {
			return naming{subquery: sub}
		}
	}
	if name := syntaxName(node); name != "" {
		return naming{name: name}
	}
	return unnamed
}

func (n naming) or(fallback string) naming {
	if n.weak {
		return naming{name: fallback, weak: true}
	}
	return n
}

func lastName(parts []*pg.Node) naming {
	for _, part := range slices.Backward(parts) {
		if name := part.GetString_(); name != nil {
			return naming{name: name.Sval}
		}
	}
	return unnamed
}

// operand gives the expression that a cast, field, subscript or choice takes its name from.
func operand(e form.Expr) form.Expr {
	switch e := e.(type) {
	case *form.Cast:
		return e.Value
	case *form.Field:
		return e.Of
	case *form.Operation:
		if len(e.Args) > 0 {
			return e.Args[0]
		}
	}
	return nil
}

// syntaxName gives the keyword of syntax that reads like a function, or nothing.
func syntaxName(node *pg.Node) string {
	switch n := node.GetNode().(type) {
	case *pg.Node_AExpr:
		if n.AExpr.Kind == pg.A_Expr_Kind_AEXPR_NULLIF {
			return "nullif"
		}
	case *pg.Node_SubLink:
		if kind := n.SubLink.SubLinkType; kind == pg.SubLinkType_EXISTS_SUBLINK || kind == pg.SubLinkType_ARRAY_SUBLINK {
			return keywordOf(kind.String(), "", "_SUBLINK")
		}
	case *pg.Node_XmlExpr:
		if n.XmlExpr.Op != pg.XmlExprOp_IS_DOCUMENT {
			return keywordOf(n.XmlExpr.Op.String(), "IS_", "")
		}
	case *pg.Node_MinMaxExpr:
		return keywordOf(n.MinMaxExpr.Op.String(), "IS_", "")
	case *pg.Node_JsonFuncExpr:
		return keywordOf(n.JsonFuncExpr.Op.String(), "", "_OP")
	case *pg.Node_SqlvalueFunction:
		return sqlValues[n.SqlvalueFunction.Op].keyword
	case *pg.Node_GroupingFunc:
		return "grouping"
	case *pg.Node_MergeSupportFunc:
		return "merge_action"
	case *pg.Node_AArrayExpr:
		return "array"
	case *pg.Node_RowExpr:
		return "row"
	case *pg.Node_CoalesceExpr:
		return "coalesce"
	case *pg.Node_XmlSerialize:
		return "xmlserialize"
	case *pg.Node_JsonParseExpr:
		return "json"
	case *pg.Node_JsonScalarExpr:
		return "json_scalar"
	case *pg.Node_JsonSerializeExpr:
		return "json_serialize"
	case *pg.Node_JsonObjectConstructor:
		return "json_object"
	case *pg.Node_JsonArrayConstructor, *pg.Node_JsonArrayQueryConstructor:
		return "json_array"
	case *pg.Node_JsonObjectAgg:
		return "json_objectagg"
	case *pg.Node_JsonArrayAgg:
		return "json_arrayagg"
	}
	return ""
}

// keywordOf takes the keyword out of the name of one of the parser's constants.
func keywordOf(constant, prefix, suffix string) string {
	return strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(constant, prefix), suffix))
}
