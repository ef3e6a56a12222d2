package policy

import (
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy/form"
)

// joinedWrite binds an UPDATE or DELETE whose targets are among its sources, and gives the scope of its ORDER BY.
func (b *binder) joinedWrite(w *form.JoinedWrite, outer *scope) *scope {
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
	return sc
}

// searchOutwards looks for table.column in every item of that name, from the innermost level outwards.
func (b *binder) searchOutwards(c *form.Column, sc *scope) search {
	var s search
	for level := sc; level != nil && !s.sure && b.spend(1+len(level.items)); level = s.leave(level) {
		for _, it := range level.items {
			if !b.schema.sameTable(it.name, c.Table.Name) {
				continue
			}
			// Servers differ on whether a subquery is in any schema.
			sure := c.Table.Schema == "" || b.inSchema(it, c.Table.Schema)
			if found := b.searchItems(c.Name, []*item{it}); found.found > 0 && (sure || it.relation == nil || it.relation.IsView()) {
				s.add(found.value, found.sure && sure)
			}
		}
	}
	return s
}

// inOrderOf sorts the names of USING as one side has its columns.
func (b *binder) inOrderOf(side namespace, names []string) []string {
	if !b.spend(len(names) * len(side.visible)) {
		return nil
	}
	places := make(map[string]int, len(names))
	for _, name := range names {
		places[name] = slices.IndexFunc(side.visible, func(r ref) bool { return b.schema.sameColumn(r.column().name, name) })
	}
	sorted := slices.SortedStableFunc(slices.Values(names), func(x, y string) int { return places[x] - places[y] })
	return slices.CompactFunc(sorted, b.schema.sameColumn)
}

// shown leaves out the invisible columns.
func (n namespace) shown() namespace {
	n.visible = slices.DeleteFunc(slices.Clone(n.visible), func(r ref) bool { return r.column().invisible })
	return n
}

// steer judges the indexes and partitions that a table is read by. They order and filter its rows by their keys.
func (b *binder) steer(t *form.Table, it *item) {
	relation := it.relation
	if t.Partitioned {
		for _, key := range relation.PartitionKey {
			b.read(it.columns[key].value, "to choose a partition")
		}
	}
	if t.Hinted && b.judge != nil && b.isLarge(relation) {
		b.needsPlan = true
	}
	for _, name := range t.Indexes {
		b.spend(len(relation.Indexes) * valueWork)
		for _, index := range relation.Indexes {
			// The start of a name is enough for the server.
			if strings.HasPrefix(FoldName(index.Name), FoldName(name)) {
				b.readIndex(index, it)
			}
		}
	}
}

func (b *binder) readIndex(index Index, it *item) {
	for _, key := range index.Keys {
		columns := it.columns // an expression could read any of them
		if i := b.schema.columnIndex(it.relation, key); i >= 0 {
			columns = columns[i : i+1]
		}
		for i := range columns {
			b.read(columns[i].value, "in an index that a hint names")
		}
	}
}
