package policy

import (
	"slices"

	"github.com/sqlward/sqlward/policy/form"
)

func (b *binder) join(j *form.Join, outer, lateral *scope, from *fromClause) namespace {
	turned := j.KeepsRight && b.schema.traits.TurnsRightJoins
	if turned {
		leftJoin := *j
		leftJoin.Left, leftJoin.Right, leftJoin.KeepsLeft, leftJoin.KeepsRight = j.Right, j.Left, true, false
		j = &leftJoin
	}
	b.conduct.joinsOuter = b.conduct.joinsOuter || outer == nil && (j.KeepsLeft || j.KeepsRight)
	first := len(from.tables)
	left := b.source(j.Left, outer, lateral, from)
	middle := len(from.tables)
	right := b.source(j.Right, outer, lateralScope(j.Right, lateral, left), from)

	// A join's condition narrows only the tables of a side whose unmatched rows are dropped.
	last := len(from.tables)
	if j.KeepsLeft {
		first = middle
	}
	if j.KeepsRight {
		last = middle
	}
	narrowed := filter{tables: from.tables[first:last]}

	if !b.spend(len(right.offers) * valueWork / 4) {
		return namespace{}
	}
	var joined namespace
	if j.Natural || len(j.Using) > 0 {
		joined, narrowed.pairs = b.joinUsing(j, left, right)
		from.merges = true
	} else {
		if turned { // * still follows the text
			left, right = right, left
		}
		joined = left.plus(right)
		narrowed.condition, narrowed.scope = j.On, &scope{parent: outer, namespace: joined}
		b.use(b.expr(j.On, narrowed.scope, "in a join"), "in a join")
	}
	from.filters = append(from.filters, narrowed)

	if j.Alias.Name == "" || !b.spend(len(joined.offers)*valueWork) {
		return joined
	}
	return (&item{name: j.Alias.Name, columns: b.renamed(joined.columns(), j.Alias.Columns)}).namespace()
}

// joinUsing merges the columns that both sides name, and gives the pairs that it equates.
func (b *binder) joinUsing(j *form.Join, left, right namespace) (namespace, [][2]ref) {
	names := j.Using
	if j.Natural {
		names = b.sharedNames(&left, &right)
	} else if b.schema.traits.UsingFollowsTable {
		names = b.inOrderOf(&left, names)
	}
	merged := &item{name: j.UsingAlias}
	var pairs [][2]ref
	for _, name := range names {
		if !b.spend(valueWork) {
			break
		}
		l, r := b.usingColumn(name, &left), b.usingColumn(name, &right)
		b.compare(form.Name{Name: "="}, l, r, "in a join")
		merged.columns = append(merged.columns, column{name: name, value: b.common(l, r)})
		pairs = append(pairs, [2]ref{l.at, r.at})
	}
	if b.refusal != nil {
		return namespace{}, nil
	}
	both := left.plus(right)
	var replaced []int
	for _, name := range names {
		b.eachOffer(&both, name, func(place int, _ bool) {
			if c := both.offers[place].column(); b.schema.sameColumn(name, c.name) {
				last := &merged.columns[len(names)-1]
				replaced, last.open = append(replaced, place), last.open || c.open
			}
		})
	}
	return both.withMerged(merged, replaced), pairs
}

func (b *binder) usingColumn(name string, side *namespace) value {
	var s search
	b.searchColumns(&s, side, name)
	if s.found == 0 && !s.open {
		b.unknownColumn(form.Name{Name: name}, &scope{namespace: *side})
	}
	if !s.open && (s.found > 1 || !s.sure || s.value.at.column().invisible) {
		b.refuse(Unparsable, "it is not certain which columns the join would merge as %q; use ON", name)
	}
	return s.value
}

// sharedNames gives those that a natural join merges.
func (b *binder) sharedNames(left, right *namespace) []string {
	if left.guessed || right.guessed {
		b.refuse(Unparsable, "a natural join needs an alias for each computed column; give it one, or use ON")
	}
	if (left.open || right.open) && b.spend(len(left.offers)*valueWork) {
		if hasSecret(left.columns()) || hasSecret(right.columns()) {
			b.refuse(SensitiveUse, "a natural join with a source whose columns are not known could compare a sensitive column; use ON")
		}
		b.apply(form.Name{Name: "="}, 0, 0)
	}
	var places []int
	for _, o := range right.visible() {
		if o.column().invisible || !b.spend(1) {
			continue
		}
		b.eachOffer(left, o.column().name, func(place int, _ bool) {
			if !left.offers[place].column().invisible {
				places = append(places, place)
			}
		})
	}
	slices.SortFunc(places, left.comparePlaces)
	var names []string
	for _, place := range slices.Compact(places) {
		names = append(names, left.offers[place].column().name)
	}
	return names
}

// inOrderOf sorts the names of USING as * would give one side's columns.
func (b *binder) inOrderOf(side *namespace, names []string) []string {
	if len(side.offers) == 0 {
		return names
	}
	places := make(map[string]int, len(names))
	for _, name := range names {
		if !b.spend(1) {
			return nil
		}
		b.eachOffer(side, name, func(place int, _ bool) { places[name] = place })
	}
	sorted := slices.SortedStableFunc(slices.Values(names), func(x, y string) int { return side.comparePlaces(places[x], places[y]) })
	return slices.CompactFunc(sorted, b.schema.sameColumn)
}
