package policy

import (
	"slices"
	"strconv"

	"github.com/sqlward/sqlward/policy/form"
)

// key binds a key of ORDER BY or DISTINCT ON, where a number or a bare name means an output first.
func (b *binder) key(e form.Expr, outputs []column, sc *scope, where string) value {
	if !b.spend(valueWork) {
		return value{}
	}
	var s search
	switch e := e.(type) {
	case *form.Literal:
		if position, err := strconv.Atoi(e.Text); e.Kind == form.Integer && err == nil && position >= 1 && position <= len(outputs) {
			return outputs[position-1].value
		}
		// The server refuses any other constant. It is not bound, so that it is never taken for inert.
		return value{}
	case *form.Param:
		for i := 0; i < len(outputs) && b.schema.traits.TypedParams && b.spend(valueWork); i++ {
			s.add(outputs[i].value, false)
		}
	case *form.Column:
		if e.Table.Name == "" {
			b.searchOutputs(&s, outputs, &sc.outputNames, e.Name, true)
		}
	}
	if !s.sure {
		s.add(b.expr(e, sc, where), true)
	}
	return s.value
}

// groupKey is key for GROUP BY, where a bare name means a column of FROM first.
func (b *binder) groupKey(e form.Expr, outputs []column, sc *scope) value {
	c, named := e.(*form.Column)
	if !named || c.Table.Name != "" || !b.spend(1) {
		return b.key(e, outputs, sc, "in GROUP BY")
	}
	var s search
	b.searchColumns(&s, &sc.namespace, c.Name)
	if !s.sure {
		b.searchSystemColumns(&s, sc.items, c.Name)
	}
	if !s.sure || b.schema.traits.AliasesInExpressions {
		// An alias of the column itself is the same key, and must not hide whose column it is.
		if alias := b.key(e, outputs, sc, "in GROUP BY"); s.found != 1 || alias.at != s.value.at {
			s.add(alias, true)
		}
	}
	return s.value
}

// groupBy lets a secret follow the primary key of its own item, where it can change neither the groups nor their order.
// The item must be of this query: PostgreSQL hashes an outer query's secret with the other keys, and the order would show the hash.
func (b *binder) groupBy(s *form.Select, outputs []column, sc *scope) {
	if len(s.GroupBy) == 0 {
		return
	}
	grouped := map[ref]bool{}
	for _, e := range s.GroupBy {
		key := b.groupKey(e, outputs, sc)
		if key.secret != nil && (s.GroupingSets || !slices.Contains(sc.items, key.at.item) || !b.keyedBy(key.at.item, grouped)) {
			b.match(key, "in GROUP BY before its table's primary key")
		}
		grouped[key.at] = true
		if key.secret != nil {
			sc.groupsSecret, sc.windows.hidden = true, new(key)
		}
	}
}

func (b *binder) having(condition form.Expr, sc *scope) {
	if condition == nil {
		return
	}
	sc.inHaving = b.schema.traits.AliasesInExpressions
	level := sc
	if sc.inHaving && !sc.groupsSecret { // a key of GROUP BY would come before an alias
		level = &scope{parent: sc, aliases: sc.aliases, aliasesHere: true, aliasesDecide: true}
	}
	b.use(b.expr(condition, level, "in HAVING"), "in HAVING")
	sc.inHaving = false
}

func (b *binder) keyedBy(it *item, grouped map[ref]bool) bool {
	if it.relation == nil || len(it.relation.PrimaryKey) == 0 || it.relation.KeyDeferrable || !b.schema.keysHold(it.relation) {
		return false
	}
	return !slices.ContainsFunc(it.relation.PrimaryKey, func(i int) bool { return !grouped[ref{it, i}] })
}

// noteAggregate binds a call's arguments, and sees whether they make it an aggregate of an outer query.
func (b *binder) noteAggregate(c *form.Call, sc *scope, bindArgs func()) {
	if !c.Distinct || sc == nil || !b.schema.traits.LosesOuterAggregates {
		bindArgs()
		return
	}
	foundOutside := func() (count int) {
		for level := sc.parent; level != nil && b.spend(1); level = level.parent {
			count += level.found
		}
		return count
	}
	here, outside := sc.found, foundOutside()
	if bindArgs(); sc.found == here && foundOutside() > outside {
		sc.aggregatesOutwards = true
	}
}
