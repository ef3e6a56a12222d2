package policy

import (
	"cmp"

	"github.com/sqlward/sqlward/policy/form"
)

// A search gathers everything that a name could mean.
type search struct {
	value value
	found int
	// sure says that the server has found the name too, and looks no further out.
	sure bool
	// open says that it passed a source whose columns are not all known.
	open bool
}

func (s *search) add(v value, sure bool) {
	if s.found++; s.found == 1 {
		s.value = v
	} else {
		mixed := (s.value.secret == nil) != (v.secret == nil)
		if s.value = either(s.value, v); mixed {
			s.value.secret = s.value.secret.orPlain()
		}
	}
	s.sure = s.sure || sure
}

// leave gives the next level out.
func (s *search) leave(level *scope) *scope {
	s.sure = s.sure && !level.inHaving
	return level.parent
}

func (b *binder) searchColumns(s *search, n *namespace, name string) {
	s.open = s.open || n.open
	b.eachOffer(n, name, func(place int, sure bool) { s.add(n.offers[place].value(), sure) })
}

// eachOffer finds the columns of a namespace that a bare name could mean, from the last to the first.
func (b *binder) eachOffer(n *namespace, name string, found func(place int, sure bool)) {
	c := b.candidates(n.names, len(n.offers), func(place int) *column { return n.offers[place].column() }, name)
	for ; c.place >= 0; c.next() {
		b.work++
		o := n.offers[c.place]
		may, sure := b.mayName(o.column(), name)
		if may && !n.isReplaced(o) {
			found(c.place, sure)
			if sure && o.madeBy != 0 {
				return // it stands for every earlier one
			}
		}
	}
}

// searchBare looks for an unqualified column, from the innermost level outwards.
func (b *binder) searchBare(name string, sc *scope) search {
	var s search
	passedOpen := false
	for level := sc; level != nil && !s.sure && b.spend(1); level = s.leave(level) {
		before := s.found
		passedOpen = s.open
		b.refuseCircular(level, name)
		b.searchColumns(&s, &level.namespace, name)
		if level != sc || level.aliasesHere {
			b.searchOutputs(&s, level.aliases, &level.outputNames, name, level.aliasesDecide)
		}
		if !s.sure {
			b.searchSystemColumns(&s, level.items, name)
		}
		level.found += s.found - before
	}
	if passedOpen && s.sure {
		s.add(value{}, false)
	}
	return s
}

func (b *binder) refuseCircular(level *scope, name string) {
	if level.circular == nil {
		return
	}
	var s search
	if b.searchColumns(&s, level.circular, name); s.found > 0 {
		b.refuse(Unparsable, "beside USING or NATURAL, MariaDB could take %q for a column of JSON_TABLE itself, and crash; put its table's name before it", name)
	}
}

func (b *binder) searchOutputs(s *search, outputs []column, names *nameIndex, name string, decisive bool) {
	c := b.candidates(names, len(outputs), func(i int) *column { return &outputs[i] }, name)
	for ; c.place >= 0; c.next() {
		b.work++
		i := c.place
		if may, sure := b.mayName(&outputs[i], name); may {
			s.add(outputs[i].value, decisive && sure)
		}
	}
}

func (b *binder) searchSystemColumns(s *search, items []*item, name string) {
	tellsLayout, exists := b.schema.traits.SystemColumns[name]
	if !exists {
		return
	}
	b.spend(len(items) * valueWork)
	for _, it := range items {
		if it.relation == nil || it.relation.Kind == View {
			continue
		}
		var layout *secret
		if tellsLayout && !it.relation.System {
			for i := range it.columns {
				layout = layout.join(it.columns[i].secret)
			}
		}
		if layout != nil && b.judge != nil {
			b.refuse(SensitiveUse, "%s tells where a row is stored, which depends on the sensitive columns of %s; identify rows by their key", name, it.relation.Name)
		}
		s.add(value{secret: layout.derived()}, false)
	}
}

// searchItems looks for a column in the items that a qualifier names.
func (b *binder) searchItems(name string, items []*item) search {
	var s search
	for _, it := range items {
		b.spend(len(it.columns))
		for i := range it.columns {
			s.open = s.open || it.columns[i].open
			if may, sure := b.mayName(&it.columns[i], name); may {
				s.add(ref{it, i}.value(), sure)
			}
		}
	}
	if s.found == 0 {
		b.searchSystemColumns(&s, items, name)
	}
	return s
}

// findItems gives the items of that name at the innermost level that has any.
func (b *binder) findItems(name form.Name, sc *scope) []*item {
	var found []*item
	for ; sc != nil && found == nil && b.spend(1+len(sc.items)); sc = sc.parent {
		for _, it := range sc.items {
			if b.schema.sameTable(it.name, name.Name) &&
				(name.Schema == "" || b.inSchema(it, name.Schema)) {
				found = append(found, it)
			}
		}
	}
	return found
}

func (b *binder) inSchema(it *item, schema string) bool {
	return it.relation != nil && (!it.aliased || b.schema.traits.LooseQualifiers) && b.schema.sameTable(it.relation.Schema, schema)
}

func (b *binder) requireItems(name form.Name, sc *scope) []*item {
	found := b.findItems(name, sc)
	if found == nil && b.refusal == nil {
		var names []string
		for ; sc != nil; sc = sc.parent {
			for _, it := range sc.items {
				names = append(names, it.name)
				if it.aliased && it.relation != nil && b.schema.sameTable(it.relation.Name, name.Name) {
					b.unknown(ObjectTable, "%q has the alias %q here; use that", name, it.name)
				}
			}
		}
		b.unknown(ObjectTable, "%q is not in the FROM clause%s", name, didYouMean(name.Name, names))
	}
	return found
}

func (b *binder) search(c *form.Column, sc *scope) search {
	if c.Table.Name == "" {
		return b.searchBare(c.Name, sc)
	}
	if b.schema.traits.LooseQualifiers {
		return b.searchOutwards(c, sc)
	}
	return b.searchItems(c.Name, b.requireItems(c.Table, sc))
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
				level.found++
			}
		}
	}
	return s
}

// column binds a name: a column, else a whole row, else a function of the row in attribute notation.
func (b *binder) column(c *form.Column, sc *scope) value {
	s := b.search(c, sc)
	if s.sure || s.found > 0 && b.schema.traits.NoWholeRows {
		return s.value
	}
	if c.Table.Name != "" {
		items := b.requireItems(c.Table, sc)
		if s.found == 0 && !s.open && !b.mayCallOnRow(c.Name, items) {
			b.pointToOwner(c, sc)
			b.unknownColumn(form.Name{Schema: c.Table.Name, Name: c.Name}, &scope{namespace: namespace{items: items}})
		}
		b.attribute(c.Name, func() value { return b.wholeRow(items) })
	} else if items := b.findItems(form.Name{Name: c.Name}, sc); items != nil && !b.schema.traits.NoWholeRows {
		s.add(b.wholeRow(items), true)
	} else if s.found == 0 && !s.open {
		b.unknownColumn(form.Name{Name: c.Name}, sc)
	}
	if s.open {
		s.add(value{}, false)
	}
	return s.value
}

func (b *binder) unknownColumn(name form.Name, sc *scope) {
	if b.refusal != nil {
		return
	}
	var names []string
	for ; sc != nil; sc = sc.parent {
		for _, it := range sc.items {
			names = append(names, columnNames(it.columns)...)
		}
	}
	b.unknown(ObjectColumn, "column %q does not exist%s", name, cmp.Or(didYouMean(name.Name, names), choices(names)))
}
