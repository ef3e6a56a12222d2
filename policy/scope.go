package policy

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

// A scope is one level of name resolution. The nil scope is empty.
type scope struct {
	parent *scope
	namespace
	with *withClause
	// aliases are the select list so far, for an engine whose subqueries see it. With aliasesHere, so does this level.
	aliases     []column
	aliasesHere bool
	// outputNames indexes the select list.
	outputNames nameIndex
	// aliasesDecide marks the level that HAVING itself adds, in which a name that is selected means nothing else.
	aliasesDecide bool
	// inHaving says that the server may pass over this level's columns, as it does those that are not selected or grouped.
	inHaving bool
	// circular are the columns of a function and of those after it, while its arguments are bound.
	circular *namespace
	// groupsSecret says that a key of its GROUP BY is one.
	groupsSecret bool
	windows      windowTable
	// found counts the names that have been found at this level.
	found int
	// aggregatesOutwards says that it has an aggregate with DISTINCT of nothing but an outer level's columns.
	aggregatesOutwards bool
}

// nested gives the scope of an aggregate's arguments or a subquery, which see more than HAVING itself does.
func (sc *scope) nested() *scope {
	if sc != nil && sc.aliasesDecide {
		return sc.parent
	}
	return sc
}
