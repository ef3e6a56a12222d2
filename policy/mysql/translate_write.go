package mysql

import (
	"cmp"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/form"
)

func (t *translator) insert(s *ast.InsertStmt) *form.Query {
	t.refuseIf(len(s.TableHints) > 0, "a hint")
	target, ok := t.source(s.Table.TableRefs).(*form.Table)
	if t.refuseIf(!ok, "this target"); !ok {
		return nil
	}
	target.Partitioned = len(s.PartitionNames) > 0
	insert := form.Change{Kind: form.Insert, Rows: t.insertedRows(s), SeesOwnRow: s.Select == nil}
	for _, name := range s.Columns {
		insert.Columns = append(insert.Columns, name.Name.O)
	}
	write := &form.Write{Target: target, Changes: []form.Change{insert}}
	if s.IsReplace {
		write.Changes = append(write.Changes, form.Change{Kind: form.Delete, Proposed: unnameable})
	}
	if len(s.OnDuplicate) > 0 {
		write.Changes = append(write.Changes, t.upsert(s.OnDuplicate))
		// The assignments also see the tables of a plain SELECT.
		if rows, plain := insert.Rows.Body.(*form.Select); plain && len(insert.Rows.With) == 0 {
			write.From = rows.From
		}
	}
	t.returning(write)
	return &form.Query{Body: write}
}

// returning adds MariaDB's RETURNING, which sees only the target.
func (t *translator) returning(write *form.Write) {
	subqueries := t.subqueries
	t.inUpsert = false
	for _, field := range t.syntax.returning {
		output := t.output(field)
		if star, ok := output.Value.(*form.Star); ok && star.Table.Name == "" {
			star.Table = writtenName(write.Target)
		}
		write.Returning, write.Uncounted = append(write.Returning, output), true
	}
	if t.subqueries > subqueries {
		t.refuse(policy.Unparsable, "RETURNING cannot hold a subquery; SELECT its value in the same transaction")
	}
}

func writtenName(table *form.Table) form.Name {
	return form.Name{Name: cmp.Or(table.Alias.Name, table.Name.Name)}
}

func (t *translator) insertedRows(s *ast.InsertStmt) *form.Query {
	if s.Select != nil {
		return t.query(s.Select)
	}
	values := &form.Values{Rows: make([][]form.Expr, len(s.Lists))}
	for i, row := range s.Lists {
		values.Rows[i] = t.exprs(row...)
	}
	return &form.Query{Body: values}
}

func (t *translator) upsert(assignments []*ast.Assignment) form.Change {
	t.inUpsert = true
	change := form.Change{Kind: form.Update, Proposed: unnameable}
	if alias := t.syntax.rowAlias; alias != "" {
		t.noteSource(alias)
		change.Proposed = alias
	}
	var row []form.Expr
	for _, a := range assignments {
		change.Columns, row = append(change.Columns, a.Column.Name.O), append(row, t.expr(a.Expr))
	}
	change.Rows = &form.Query{Body: &form.Values{Rows: [][]form.Expr{row}}}
	return change
}

func (t *translator) update(s *ast.UpdateStmt) *form.Query {
	t.refuseIf(len(s.TableHints) > 0, "a hint")
	q := t.with(s.With)
	write := &form.JoinedWrite{From: t.from(s.TableRefs), Where: t.expr(s.Where)}
	for _, a := range s.List {
		write.Sets = append(write.Sets, form.Set{Column: column(a.Column), Value: t.expr(a.Expr)})
	}
	return t.ordered(q, write, s.Order, s.Limit)
}

func (t *translator) delete(s *ast.DeleteStmt) *form.Query {
	t.refuseIf(len(s.TableHints) > 0, "a hint")
	q := t.with(s.With)
	write := &form.JoinedWrite{From: t.from(s.TableRefs), Where: t.expr(s.Where)}
	table, single := write.From[0].(*form.Table)
	if single = single && !s.IsMultiTable; single {
		write.Deletes = []form.Name{writtenName(table)}
	} else if s.Tables != nil {
		for _, target := range s.Tables.Tables {
			write.Deletes = append(write.Deletes, qualifier(target.Schema.O, target.Name.O))
		}
	}
	t.refuseIf(len(write.Deletes) == 0, "this target")
	if t.ordered(q, write, s.Order, s.Limit); t.syntax.returning == nil {
		return q
	}
	if t.refuseIf(!single, "RETURNING from several tables"); !single {
		return nil
	}
	// The keys choose the rows, and do not see the list that is returned.
	change := form.Change{Kind: form.Delete}
	for _, sort := range q.OrderBy {
		change.Uses = append(change.Uses, sort.Key)
	}
	returns := &form.Write{Target: table, Where: write.Where, Changes: []form.Change{change}}
	t.returning(returns)
	q.Body, q.OrderBy = returns, nil
	return q
}

func (t *translator) ordered(q *form.Query, write *form.JoinedWrite, order *ast.OrderByClause, limit *ast.Limit) *form.Query {
	q.Body, q.OrderBy, q.Limits = write, t.orderBy(order), t.limit(limit)
	return q
}
