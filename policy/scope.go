package policy

import (
	"cmp"
	"slices"

	"github.com/sqlward/sqlward/policy/form"
)

// An item is one thing in FROM. Its columns may be shared, and are never changed in place.
type item struct {
	name    string
	columns []column
	// relation is set if the item is one, and aliased if it then goes by another name.
	relation *Relation
	aliased  bool
	// harmless is set while its hidden columns are shown.
	harmless bool
}

// A ref is one column of an item.
type ref struct {
	item  *item
	index int
}

func (r ref) column() *column { return &r.item.columns[r.index] }

// inTable reports whether it is a stored table's own column.
func (r ref) inTable() bool {
	return r.item != nil && r.item.relation != nil && !r.item.relation.IsView() && !r.item.relation.System
}

func (r ref) value() value {
	v := r.column().value
	v.at = r
	return v
}

// A namespace is what some FROM items offer: items to qualified names, and columns, in the order of *, to bare ones.
type namespace struct {
	items   []*item
	visible []ref
}

func (it *item) namespace() namespace {
	visible := make([]ref, len(it.columns))
	for i := range visible {
		visible[i] = ref{it, i}
	}
	return namespace{items: []*item{it}, visible: visible}
}

// plus may extend n in place, so only its result may be extended again.
func (n namespace) plus(other namespace) namespace {
	return namespace{items: append(n.items, other.items...), visible: append(n.visible, other.visible...)}
}

func (n namespace) columns() []column {
	columns := make([]column, len(n.visible))
	for i, r := range n.visible {
		columns[i] = *r.column()
		columns[i].at = r
	}
	return columns
}

// A scope is one level of name resolution. The nil scope is empty.
type scope struct {
	parent *scope
	namespace
	ctes map[string]*cte
	// aliases are the select list so far, for an engine whose subqueries see it. With aliasesHere, so does this level.
	aliases     []column
	aliasesHere bool
	// aliasesDecide marks the level that HAVING itself adds, in which a name that is selected means nothing else.
	aliasesDecide bool
	// inHaving says that the server may pass over this level's columns, as it does those that are not selected or grouped.
	inHaving bool
	// groupsSecret says that a key of its GROUP BY is one.
	groupsSecret bool
	windows      windowTable
}

// nested gives the scope of an aggregate's arguments or a subquery, which see more than HAVING itself does.
func (sc *scope) nested() *scope {
	if sc != nil && sc.aliasesDecide {
		return sc.parent
	}
	return sc
}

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

func (b *binder) searchColumns(s *search, visible []ref, name string) {
	b.spend(len(visible))
	for _, r := range visible {
		c := r.column()
		s.open = s.open || c.open
		if may, sure := b.mayName(c, name); may {
			s.add(r.value(), sure)
		}
	}
}

// searchBare looks for an unqualified column, from the innermost level outwards.
func (b *binder) searchBare(name string, sc *scope) search {
	var s search
	passedOpen := false
	for level := sc; level != nil && !s.sure && b.spend(1); level = s.leave(level) {
		passedOpen = s.open
		b.searchColumns(&s, level.visible, name)
		if level != sc || level.aliasesHere {
			b.searchOutputs(&s, level.aliases, name, level.aliasesDecide)
		}
		if !s.sure {
			b.searchSystemColumns(&s, level.items, name)
		}
	}
	if passedOpen && s.sure {
		s.add(value{}, false)
	}
	return s
}

func (b *binder) searchOutputs(s *search, outputs []column, name string, decisive bool) {
	b.spend(len(outputs))
	for i := range outputs {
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

func columnNames(columns []column) []string {
	names := make([]string, len(columns))
	for i := range columns {
		names[i] = columns[i].name
	}
	return names
}

// wholeRow binds a reference to all the columns of an item as one value.
func (b *binder) wholeRow(items []*item) value {
	var row value
	for _, it := range items {
		if !b.spend(len(it.columns) * valueWork) {
			break
		}
		row.fields = b.asFields(it.columns, "in a whole row; name the other columns instead")
		if it.relation != nil {
			row.typ = it.relation.RowType
		}
	}
	return row
}

// asFields reads columns, and gives what may be known of them once they are packed into a row.
func (b *binder) asFields(columns []column, where string) []column {
	fields := make([]column, len(columns))
	for i, c := range columns {
		b.use(c.value, where)
		fields[i] = column{name: c.name, value: value{typ: c.typ, fields: c.fields}, open: c.open, guessed: c.guessed}
	}
	return fields
}

func isOpen(columns []column) bool {
	return slices.ContainsFunc(columns, func(c column) bool { return c.open })
}

// checkPositions refuses a row in which the place of a secret is not certain.
func (b *binder) checkPositions(columns []column) {
	if first := slices.IndexFunc(columns, func(c column) bool { return c.open }); first >= 0 && hasSecret(columns[first:]) {
		b.refuse(SensitiveUse, "a sensitive column follows a * whose columns are not known, so it could not be masked; name the columns, or put it first")
	}
}

// renamed applies the column names of an alias.
func (b *binder) renamed(columns []column, names []string) []column {
	if len(names) == 0 || !b.spend(len(columns)*valueWork) {
		return columns
	}
	b.checkPositions(columns)
	columns = slices.Clone(columns)
	open := false
	for i, name := range names {
		if i == len(columns) {
			// Either the columns are open, or the server will refuse the alias.
			columns = append(columns, column{open: true})
		}
		if open = open || columns[i].open; open {
			columns[i].value = value{}
		}
		columns[i].name, columns[i].guessed = name, false
	}
	return columns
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
