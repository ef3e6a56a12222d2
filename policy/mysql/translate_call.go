package mysql

import (
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/sqlward/sqlward/policy/form"
	"github.com/sqlward/sqlward/policy/lexical"
)

// syntaxNames are the names that the parser gives to syntax such as ->, + INTERVAL and DATE '…'.
var syntaxNames = []string{
	ast.CharFunc, ast.InsertFunc, ast.JSONExtract, ast.JSONUnquote, ast.JSONMemberOf, "date_add", "date_sub",
	ast.DateLiteral, ast.TimeLiteral, ast.TimestampLiteral,
}

// grammarFunctions are part of every server's grammar. Without quotes and right before their bracket,
// they are never a stored function.
var grammarFunctions = strings.Fields(`
	adddate ascii avg bit_and bit_or bit_xor char convert count curdate current_user curtime date date_add date_sub day
	extract group_concat hour if left max mid min minute month now position repeat replace right second std stddev
	stddev_pop stddev_samp subdate substr substring sum sysdate time timestamp timestampadd timestampdiff trim user
	var_pop var_samp variance year`)

func (t *translator) function(e *ast.FuncCallExpr) form.Expr {
	name := lexical.Lower(e.FnName.O)
	if _, written := t.calls[name]; !written && e.Schema.O == "" && slices.Contains(syntaxNames, name) {
		return t.operation(form.Opaque, e.Args...)
	}
	return t.call(e.Schema.O, e.FnName.O, e.Args)
}

func (t *translator) call(schema, name string, args []ast.ExprNode) *form.Call {
	call := &form.Call{Name: form.Name{Schema: schema, Name: name}, Args: t.exprs(args...)}
	if word := lexical.Lower(name); schema == "" {
		call.Keyword = t.calls[word] && slices.Contains(grammarFunctions, word)
		if word == "count" {
			call.Purpose = form.Counts
		}
	}
	return call
}

func (t *translator) aggregate(e *ast.AggregateFuncExpr) form.Expr {
	call := t.call("", e.F, e.Args)
	if call.Distinct = e.Distinct; e.Order != nil {
		call.Uses = t.keys(e.Order.Items)
	}
	return call
}

func (t *translator) keys(items []*ast.ByItem) []form.Expr {
	keys := make([]form.Expr, len(items))
	for i, item := range items {
		keys[i] = t.expr(item.Expr)
	}
	return keys
}
