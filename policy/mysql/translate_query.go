package mysql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/form"
)

func (t *translator) query(node ast.Node) *form.Query {
	switch s := node.(type) {
	case *ast.SelectStmt:
		t.refuseLostWith(s.WithBeforeBraces)
		return t.selectQuery(s)
	case *ast.SetOprStmt:
		t.refuseLostWith(s.IsInBraces && s.With != nil)
		list := s.SelectList
		t.refuseIf(list.With != nil || list.OrderBy != nil || list.Limit != nil, "a clause in this place")
		return t.compound(s.With, list.Selects, s.OrderBy, s.Limit)
	case *ast.SetOprSelectList:
		with := s.With
		if first, ok := s.Selects[0].(*ast.SelectStmt); ok && first.With == with {
			with = nil // the parser gives it twice
		}
		return t.compound(with, s.Selects, s.OrderBy, s.Limit)
	case *ast.SubqueryExpr:
		return t.query(s.Query)
	}
	t.refuseIf(true, "this kind of query")
	return &form.Query{}
}

// refuseLostWith is for WITH … (WITH … SELECT …), of which the parser keeps only the first clause.
func (t *translator) refuseLostWith(beforeBrackets bool) {
	if beforeBrackets && t.withs > 1 {
		t.refuse(policy.Unparsable, "sqlward's parser cannot read a query in brackets between two WITH clauses; leave out the brackets")
	}
}

// with starts a query with its CTEs.
func (t *translator) with(with *ast.WithClause) *form.Query {
	q := &form.Query{}
	if with == nil {
		return q
	}
	q.Recursive = with.IsRecursive
	t.countLater(with, with.CTEs, 1)
	for i, cte := range with.CTEs {
		t.countLater(with, with.CTEs[i:i+1], -1)
		t.noteSource(cte.Name.O)
		q.With = append(q.With, form.CTE{Name: cte.Name.O, Columns: t.columnList(cte.ColNameList), Query: t.query(cte.Query)})
	}
	return q
}

func (t *translator) countLater(with *ast.WithClause, ctes []*ast.CommonTableExpression, by int) {
	if !with.IsRecursive {
		return
	}
	if t.later == nil {
		t.later = map[string]int{}
	}
	for _, cte := range ctes {
		t.later[cte.Name.O] += by
	}
}

// columnList refuses a name that the server would change.
func (t *translator) columnList(names []ast.CIStr) []string {
	var list []string
	for _, name := range names {
		if kept, sure := aliasName(name.O); !sure || kept != name.O {
			t.refuse(policy.Unparsable, "%.70q is not a valid name for a column", name.O)
		}
		list = append(list, name.O)
	}
	return list
}

// compound translates set operations from left to right. INTERSECT binds tighter, which only means that it compares less.
func (t *translator) compound(with *ast.WithClause, branches []ast.Node, order *ast.OrderByClause, limit *ast.Limit) *form.Query {
	q := t.with(with)
	left := t.query(branches[0])
	for _, branch := range branches[1:] {
		left = &form.Query{Body: &form.SetOperation{Left: left, Right: t.query(branch), Compares: operatorBefore(branch) != ast.UnionAll}}
	}
	if len(branches) == 1 && with == nil && order == nil && limit == nil {
		return left
	}
	outer, subqueries := t.windows, t.subqueries
	t.windows = nil // these keys are in no SELECT
	q.Body, q.OrderBy, q.Limits = left.Body, t.orderBy(order), t.limit(limit)
	t.windows = outer
	if len(branches) > 1 {
		return q
	}
	if order != nil && isWrapped(left) {
		t.refuse(policy.Unparsable, "servers differ on what an ORDER BY sees through several pairs of brackets; select from a derived table instead")
	}
	if t.subqueries > subqueries || order != nil && t.openSubqueries > 0 {
		t.refuse(policy.Unparsable, "an ORDER BY after a bracketed query can crash MariaDB, if it holds a subquery or is in one; select from a derived table instead")
	}
	// Servers differ on whether the keys see the tables inside the brackets, or only the outputs.
	left.OrderBy = append(left.OrderBy, q.OrderBy...)
	q.Body = everythingIn(&form.Derived{Query: left})
	return q
}

// isWrapped reports whether compound has put a query around another. No other subquery in FROM lacks an alias.
func isWrapped(q *form.Query) bool {
	if s, ok := q.Body.(*form.Select); ok && len(s.From) == 1 {
		derived, ok := s.From[0].(*form.Derived)
		return ok && derived.Alias.Name == ""
	}
	return false
}

func operatorBefore(branch ast.Node) ast.SetOprType {
	var operator *ast.SetOprType
	switch s := branch.(type) {
	case *ast.SelectStmt:
		operator = s.AfterSetOperator
	case *ast.SetOprSelectList:
		operator = s.AfterSetOperator
	}
	if operator == nil {
		return ast.Union
	}
	return *operator
}

func everythingIn(sources ...form.Source) *form.Select {
	return &form.Select{Outputs: []form.Output{{Value: &form.Star{}}}, From: sources}
}

func (t *translator) selectQuery(s *ast.SelectStmt) *form.Query {
	t.refuseIf(len(s.TableHints) > 0, "a hint")
	if s.SelectIntoOpt != nil {
		t.refuse(policy.StatementDenied, "SELECT … INTO writes a file on the server; leave out INTO")
	}
	q := t.with(s.With)
	q.Locks = s.LockInfo != nil && s.LockInfo.LockType != ast.SelectLockNone

	outer := t.windows
	t.windows = &windows{named: s.WindowSpecs}
	defer func() { t.windows = outer }()

	var body *form.Select
	switch s.Kind {
	case ast.SelectStmtKindValues:
		body = everythingIn(t.valuesTable(s.Lists))
	case ast.SelectStmtKindTable:
		body = everythingIn(t.from(s.From)...)
	default:
		body = t.selectBody(s)
	}
	q.Body, q.OrderBy, q.Limits = body, t.orderBy(s.OrderBy), t.limit(s.Limit)
	body.Windows = t.allWindows()
	return q
}

func (t *translator) valuesTable(rows []*ast.RowExpr) form.Source {
	values := &form.Values{}
	for _, row := range rows {
		values.Rows = append(values.Rows, t.exprs(row.Values...))
	}
	table := &form.Derived{Query: &form.Query{Body: values}, Alias: form.Alias{Name: unnameable}}
	for i := range values.Rows[0] {
		table.Alias.Columns = append(table.Alias.Columns, "column_"+strconv.Itoa(i))
	}
	return table
}

func (t *translator) selectBody(s *ast.SelectStmt) *form.Select {
	body := &form.Select{From: t.from(s.From), Where: t.expr(s.Where), Distinct: s.Distinct}
	body.Outputs = make([]form.Output, 0, len(s.Fields.Fields))
	unordered := slices.ContainsFunc(body.From, mergesRightJoin)
	for _, field := range s.Fields.Fields {
		if star := field.WildCard; star != nil && star.Table.O == "" && unordered {
			t.refuse(policy.Unparsable, "servers differ on the order of * where USING or NATURAL takes in a RIGHT JOIN; name the columns, or use LEFT JOIN")
		}
		body.Outputs = append(body.Outputs, t.output(field))
	}
	if s.GroupBy != nil {
		body.GroupingSets = s.GroupBy.Rollup
		for _, item := range s.GroupBy.Items {
			body.GroupBy = append(body.GroupBy, t.key(item.Expr))
		}
	}
	if s.Having != nil {
		body.Having = t.expr(s.Having.Expr)
	}
	return body
}

func (t *translator) output(field *ast.SelectField) form.Output {
	if star := field.WildCard; star != nil {
		return form.Output{Value: &form.Star{Table: qualifier(star.Schema.O, star.Table.O)}}
	}
	output := form.Output{Value: t.expr(field.Expr), Name: field.OriginalText(), Guessed: true}
	if field.AsName.O != "" {
		var sure bool
		output.Name, sure = aliasName(field.AsName.O)
		output.Guessed = !sure
		return output
	}
	switch e := output.Value.(type) {
	case *form.Column:
		output.Name, output.Guessed = e.Name, !isBareColumn(cursor{t.sql, max(t.place(field.Offset), 0)})
	case *form.Literal:
		if e.Kind == form.String {
			output.Name = e.Text
		}
	}
	return output
}

// aliasName gives the name that the server makes of an alias, and whether it keeps that name everywhere.
func aliasName(alias string) (name string, sure bool) {
	const longest, lastStored = 64, 0xffff
	name = strings.TrimLeftFunc(alias, func(r rune) bool { return r <= ' ' || r == 0x7f })
	return name, name != "" && len(name) <= longest && name[len(name)-1] > ' ' &&
		!strings.ContainsFunc(name, func(r rune) bool { return r > lastStored })
}

// isBareColumn reports whether an output that is a column has neither a sign nor an empty alias, which the parser drops.
func isBareColumn(c cursor) bool {
	for c.take("(") {
	}
	for more := true; more; more = c.take(".") {
		if c.name() == "" {
			return false
		}
	}
	for c.take(")") {
	}
	c.take("as")
	return !c.takeAny("''", `""`, "``")
}

func (t *translator) orderBy(order *ast.OrderByClause) []form.Sort {
	if order == nil {
		return nil
	}
	keys := make([]form.Sort, len(order.Items))
	for i, item := range order.Items {
		keys[i].Key = t.key(item.Expr)
	}
	return keys
}

// key translates a key of ORDER BY or GROUP BY. The servers find a position under brackets and signs, and in TRUE.
func (t *translator) key(node ast.ExprNode) form.Expr {
	inner := node
	for peeled := true; peeled; {
		switch e := inner.(type) {
		case *ast.ParenthesesExpr:
			inner = e.Expr
		case *ast.UnaryOperationExpr:
			if peeled = e.Op == opcode.Plus || e.Op == opcode.Minus; peeled {
				inner = e.V
			}
		default:
			peeled = false
		}
	}
	if _, constant := inner.(ast.ValueExpr); constant {
		node = inner
	}
	key := t.expr(node)
	if literal, ok := key.(*form.Literal); ok && literal.Kind == form.Integer {
		// MariaDB keeps only the low bits of a position.
		if _, err := strconv.ParseInt(literal.Text, 10, 32); err != nil {
			t.refuse(policy.Unparsable, "%s is not the position of a column", literal.Text)
		}
	}
	return key
}

func (t *translator) limit(limit *ast.Limit) []form.Expr {
	if limit == nil {
		return nil
	}
	return t.exprs(limit.Count, limit.Offset)
}
