package policy

import (
	"slices"

	"github.com/sqlward/sqlward/policy/form"
)

// joinedWrite binds an UPDATE or DELETE whose targets are among its sources, and gives the scope of its ORDER BY.
func (b *binder) joinedWrite(w *form.JoinedWrite, order []form.Sort, outer *scope) *scope {
	if len(w.Sets) > 0 {
		b.act(Update)
	} else {
		b.act(Delete)
	}
	if w.Where == nil {
		b.act(Destructive)
	}
	var from fromClause
	sc := b.from(w.From, outer, &from)
	b.use(b.expr(w.Where, sc, "in WHERE"), "in WHERE")
	b.guardScans(&from, w.Where, sc)

	for _, set := range w.Sets {
		if at := b.column(set.Column, sc).at; b.writable(at.item) {
			b.refuseOuterJoinView(origin{at.item.relation, at.index})
			row := &form.Query{Body: &form.Values{Rows: [][]form.Expr{{set.Value}}}}
			b.change(form.Change{Kind: form.Update, Columns: []string{at.column().name}, Rows: row}, at.item, sc)
		}
	}
	for _, name := range w.Deletes {
		for _, target := range b.requireItems(name, sc) {
			if b.writable(target) {
				b.changeRows(target.relation, form.Delete)
			}
		}
	}
	if slices.ContainsFunc(order, mayBePosition) {
		for _, c := range sc.columns() {
			b.read(c.value, "in a write that is ordered by a constant, which could be its position")
		}
	}
	return sc
}

// refuseOuterJoinView is for an UPDATE that MySQL refuses too. MariaDB tries to change the rows that found no match, and can crash.
func (b *binder) refuseOuterJoinView(set origin) {
	for at := set; at.relation != nil && at.relation.Kind == View && !at.relation.System; at = b.trace(at.relation).stored[at.column] {
		if b.trace(at.relation).conduct.joinsOuter {
			b.refuse(WriteDenied, "%s cannot be set through a view that has an outer join; update its table", set.name())
			return
		}
	}
}

func mayBePosition(sort form.Sort) bool {
	switch sort.Key.(type) {
	case *form.Literal, *form.Param:
		return true
	}
	return false
}
