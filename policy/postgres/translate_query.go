package postgres

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/form"
)

// query translates anything that can stand in a CTE.
func (t *translator) query(node *pg.Node) *form.Query {
	switch n := node.GetNode().(type) {
	case *pg.Node_SelectStmt:
		return t.selectStmt(n.SelectStmt)
	case *pg.Node_InsertStmt:
		return t.with(n.InsertStmt.WithClause, t.insert(n.InsertStmt))
	case *pg.Node_UpdateStmt:
		return t.with(n.UpdateStmt.WithClause, t.update(n.UpdateStmt))
	case *pg.Node_DeleteStmt:
		return t.with(n.DeleteStmt.WithClause, t.delete(n.DeleteStmt))
	case *pg.Node_MergeStmt:
		return t.with(n.MergeStmt.WithClause, t.merge(n.MergeStmt))
	}
	t.refuse(policy.StatementDenied, "only SELECT, INSERT, UPDATE, DELETE or MERGE can stand inside this statement")
	return nil
}

func (t *translator) selectStmt(s *pg.SelectStmt) *form.Query {
	if s.IntoClause != nil {
		t.refuse(policy.StatementDenied, "SELECT INTO cannot stand inside another statement; use CREATE TABLE AS")
	}
	var body form.Body
	switch {
	case s.Op != pg.SetOperation_SETOP_NONE:
		body = &form.SetOperation{Left: t.selectStmt(s.Larg), Right: t.selectStmt(s.Rarg), Compares: s.Op != pg.SetOperation_SETOP_UNION || !s.All}
	case len(s.ValuesLists) > 0:
		values := &form.Values{}
		for _, row := range s.ValuesLists {
			values.Rows = append(values.Rows, t.exprs(row.GetList().GetItems()...))
		}
		body = values
	default:
		body = t.selectBody(s)
	}
	q := t.with(s.WithClause, body)
	q.OrderBy, q.Limits, q.Locks = t.sorts(s.SortClause), t.exprs(s.LimitCount, s.LimitOffset), len(s.LockingClause) > 0
	return q
}

func (t *translator) selectBody(s *pg.SelectStmt) *form.Select {
	body := &form.Select{
		Outputs: t.outputs(s.TargetList), From: t.sources(s.FromClause),
		Where: t.expr(s.WhereClause), Having: t.expr(s.HavingClause), DistinctOn: t.exprs(s.DistinctClause...),
	}
	// A plain DISTINCT is a list of one empty node.
	body.Distinct = len(s.DistinctClause) > 0 && len(body.DistinctOn) == 0
	t.groupBy(s.GroupClause, body)
	for _, node := range s.WindowClause {
		t.window(&body.Windows, node.GetWindowDef())
	}
	return body
}

// groupBy flattens grouping sets, and the parenthesised lists that the server also takes apart.
func (t *translator) groupBy(nodes []*pg.Node, body *form.Select) {
	for _, node := range nodes {
		if set := node.GetGroupingSet(); set != nil {
			body.GroupingSets = true
			t.groupBy(set.Content, body)
		} else if row := node.GetRowExpr(); row.GetRowFormat() == pg.CoercionForm_COERCE_IMPLICIT_CAST {
			t.groupBy(row.Args, body)
		} else {
			body.GroupBy = append(body.GroupBy, t.expr(node))
		}
	}
}

func (t *translator) target(node *pg.Node) *pg.ResTarget {
	if node.GetResTarget() == nil {
		t.unknown(node)
	}
	return node.GetResTarget()
}

func (t *translator) outputs(nodes []*pg.Node) []form.Output {
	outputs := make([]form.Output, len(nodes))
	for i, node := range nodes {
		target := t.target(node)
		outputs[i] = form.Output{Value: t.expr(target.GetVal()), Name: target.GetName()}
		if outputs[i].Name == "" {
			naming := nameOf(target.GetVal(), outputs[i].Value)
			outputs[i].Name, outputs[i].NamedBy = naming.name, naming.subquery
		}
	}
	return outputs
}

func (t *translator) with(with *pg.WithClause, body form.Body) *form.Query {
	q := &form.Query{Body: body, Recursive: with.GetRecursive()}
	for _, node := range with.GetCtes() {
		c := node.GetCommonTableExpr()
		cte := form.CTE{Name: c.GetCtename(), Columns: t.identifiers(c.GetAliascolnames()), Query: t.query(c.GetCtequery())}
		if search := c.GetSearchClause(); search != nil {
			cte.Added, cte.Tracked = []string{search.SearchSeqColumn}, t.identifiers(search.SearchColList)
		}
		if cycle := c.GetCycleClause(); cycle != nil {
			cte.Added = append(cte.Added, cycle.CycleMarkColumn, cycle.CyclePathColumn)
			cte.Tracked = append(cte.Tracked, t.identifiers(cycle.CycleColList)...)
			cte.Marks = t.exprs(cycle.CycleMarkValue, cycle.CycleMarkDefault)
		}
		q.With = append(q.With, cte)
	}
	return q
}

func (t *translator) sources(nodes []*pg.Node) []form.Source {
	sources := make([]form.Source, len(nodes))
	for i, node := range nodes {
		sources[i] = t.source(node)
	}
	return sources
}

func (t *translator) source(node *pg.Node) form.Source {
	switch n := node.GetNode().(type) {
	case *pg.Node_RangeVar:
		return t.table(n.RangeVar)
	case *pg.Node_JoinExpr:
		return t.join(n.JoinExpr)
	case *pg.Node_RangeSubselect:
		s := n.RangeSubselect
		return &form.Derived{Query: t.query(s.Subquery), Alias: t.alias(s.Alias), Lateral: s.Lateral}
	case *pg.Node_RangeFunction:
		return t.functions(n.RangeFunction)
	case *pg.Node_RangeTableSample:
		s := n.RangeTableSample
		table := t.table(s.Relation.GetRangeVar())
		table.Sampling = []form.Expr{&form.Call{Name: t.name(s.Method), Args: t.exprs(s.Args...), Loose: true}}
		table.Sampling = append(table.Sampling, t.exprs(s.Repeatable)...)
		return table
	case *pg.Node_JsonTable:
		return t.jsonTable(n.JsonTable)
	case *pg.Node_RangeTableFunc:
		return t.xmlTable(n.RangeTableFunc)
	}
	t.unknown(node)
	return nil
}

func (t *translator) table(r *pg.RangeVar) *form.Table {
	return &form.Table{Name: relationName(r), Alias: t.alias(r.Alias)}
}

func (t *translator) alias(a *pg.Alias) form.Alias {
	return form.Alias{Name: a.GetAliasname(), Columns: t.identifiers(a.GetColnames())}
}

func (t *translator) join(j *pg.JoinExpr) form.Source {
	full := j.Jointype == pg.JoinType_JOIN_FULL
	return &form.Join{
		Left: t.source(j.Larg), Right: t.source(j.Rarg),
		KeepsLeft: full || j.Jointype == pg.JoinType_JOIN_LEFT, KeepsRight: full || j.Jointype == pg.JoinType_JOIN_RIGHT,
		On: t.expr(j.Quals), Using: t.identifiers(j.UsingClause), Natural: j.IsNatural,
		UsingAlias: j.JoinUsingAlias.GetAliasname(), Alias: t.alias(j.Alias),
	}
}

func (t *translator) functions(f *pg.RangeFunction) form.Source {
	source := &form.Functions{Alias: t.alias(f.Alias), Ordinality: f.Ordinality}
	for _, node := range f.Functions {
		// Each is a pair of the call and its own column definitions.
		pair := node.GetList().GetItems()
		call := form.TableCall{Value: t.expr(pair[0])}
		call.Name = nameOf(pair[0], call.Value).name
		for _, definitions := range [][]*pg.Node{pair[1].GetList().GetItems(), f.Coldeflist} {
			for _, definition := range definitions {
				call.Columns = append(call.Columns, t.columnDefinition(definition.GetColumnDef().GetColname(), definition.GetColumnDef().GetTypeName()))
			}
		}
		source.Calls = append(source.Calls, splitUnnest(call)...)
	}
	return source
}

// splitUnnest turns unnest(a, b) into unnest(a) beside unnest(b), as the server does in FROM.
func splitUnnest(call form.TableCall) []form.TableCall {
	c, ok := call.Value.(*form.Call)
	if !ok || c.Name != (form.Name{Name: "unnest"}) || len(c.Args) < 2 || c.Loose || call.Columns != nil ||
		len(c.Uses)+len(c.Order)+len(c.Partition) > 0 {
		return []form.TableCall{call}
	}
	calls := make([]form.TableCall, len(c.Args))
	for i := range calls {
		calls[i] = form.TableCall{Name: call.Name, Value: &form.Call{Name: form.Name{Schema: systemSchema, Name: "unnest"}, Args: c.Args[i : i+1]}}
	}
	return calls
}
