package postgres

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/sqlward/sqlward/policy/form"
)

func (t *translator) insert(s *pg.InsertStmt) *form.Write {
	insert := form.Change{Kind: form.Insert}
	t.columns(s.Cols, &insert)
	if s.SelectStmt != nil {
		insert.Rows = t.query(s.SelectStmt)
	}
	changes := []form.Change{insert}
	if s.OnConflictClause != nil {
		changes = append(changes, t.onConflict(s.OnConflictClause))
	}
	return &form.Write{Target: t.table(s.Relation), Changes: changes, Returning: t.outputs(s.ReturningList)}
}

func (t *translator) onConflict(c *pg.OnConflictClause) form.Change {
	change := form.Change{Kind: form.Nothing}
	if c.Action == pg.OnConflictAction_ONCONFLICT_UPDATE {
		change = t.assignments(c.TargetList)
	}
	change.Proposed = "excluded"
	change.Uses = append(change.Uses, t.exprs(c.WhereClause, c.Infer.GetWhereClause())...)
	change.Uses = append(change.Uses, t.indexKeys(c.Infer.GetIndexElems())...)
	return change
}

func (t *translator) indexKeys(nodes []*pg.Node) []form.Expr {
	var keys []form.Expr
	for _, node := range nodes {
		if node.GetIndexElem() == nil {
			t.unknown(node)
		}
		keys = append(keys, t.columnOrExpr(node.GetIndexElem().GetName(), node.GetIndexElem().GetExpr()))
	}
	return keys
}

func (t *translator) columnOrExpr(column string, node *pg.Node) form.Expr {
	if column != "" {
		return &form.Column{Name: column}
	}
	return t.expr(node)
}

func (t *translator) update(s *pg.UpdateStmt) *form.Write {
	return &form.Write{
		Target: t.table(s.Relation), From: t.sources(s.FromClause), Where: t.expr(s.WhereClause),
		Changes: []form.Change{t.assignments(s.TargetList)}, Returning: t.outputs(s.ReturningList),
	}
}

func (t *translator) delete(s *pg.DeleteStmt) *form.Write {
	return &form.Write{
		Target: t.table(s.Relation), From: t.sources(s.UsingClause), Where: t.expr(s.WhereClause),
		Changes: []form.Change{{Kind: form.Delete}}, Returning: t.outputs(s.ReturningList),
	}
}

func (t *translator) merge(s *pg.MergeStmt) *form.Write {
	w := &form.Write{
		Target: t.table(s.Relation), From: []form.Source{t.source(s.SourceRelation)}, Where: t.expr(s.JoinCondition),
		Merge: true, Returning: t.outputs(s.ReturningList),
	}
	for _, node := range s.MergeWhenClauses {
		when := node.GetMergeWhenClause()
		var change form.Change
		switch when.GetCommandType() {
		case pg.CmdType_CMD_UPDATE:
			change = t.assignments(when.TargetList)
		case pg.CmdType_CMD_INSERT:
			change = form.Change{Kind: form.Insert, Rows: oneRow(t.exprs(when.Values...))}
			t.columns(when.TargetList, &change)
		case pg.CmdType_CMD_DELETE:
			change.Kind = form.Delete
		case pg.CmdType_CMD_NOTHING:
		default:
			t.unknown(node)
		}
		change.Uses = append(change.Uses, t.exprs(when.GetCondition())...)
		change.WithoutTarget = when.GetMatchKind() == pg.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_TARGET
		change.WithoutFrom = when.GetMatchKind() == pg.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_SOURCE
		w.Changes = append(w.Changes, change)
	}
	return w
}

// columns reads the columns that a change stores into, with any subscripts.
func (t *translator) columns(nodes []*pg.Node, change *form.Change) {
	for _, node := range nodes {
		target := t.target(node)
		change.Columns = append(change.Columns, target.GetName())
		for _, step := range target.GetIndirection() {
			change.Uses = append(change.Uses, t.exprs(step.GetAIndices().GetLidx(), step.GetAIndices().GetUidx())...)
		}
	}
}

func (t *translator) assignments(nodes []*pg.Node) form.Change {
	change := form.Change{Kind: form.Update}
	t.columns(nodes, &change)
	var values []form.Expr
	for _, node := range nodes {
		value := t.target(node).GetVal()
		multiple := value.GetMultiAssignRef()
		if multiple == nil {
			values = append(values, t.expr(value))
			continue
		}
		// The parser repeats the source of (a, b) = … for each column.
		if multiple.Colno == 1 {
			change.Uses = append(change.Uses, t.expr(multiple.Source))
		}
		values = append(values, &form.Operation{Kind: form.Opaque})
	}
	change.Rows = oneRow(values)
	return change
}

func oneRow(values []form.Expr) *form.Query {
	return &form.Query{Body: &form.Values{Rows: [][]form.Expr{values}}}
}
