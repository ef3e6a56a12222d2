package policy

import (
	"cmp"
	"slices"

	"github.com/sqlward/sqlward/policy/form"
)

// table binds the name of a relation. After a refusal, the item has no relation.
func (b *binder) table(t *form.Table) *item {
	it := &item{name: cmp.Or(t.Alias.Name, t.Name.Name), aliased: t.Alias.Name != ""}
	if it.relation = b.relation(t.Name); it.relation != nil {
		it.columns = b.renamed(b.columnsOf(it.relation), t.Alias.Columns)
		b.steer(t, it)
	}
	return it
}

func (b *binder) columnsOf(relation *Relation) []column {
	if b.judge == nil {
		return b.trace(relation).columns
	}
	return b.judge.columns(relation)
}

func (b *binder) trace(relation *Relation) *trace {
	if b.judge == nil {
		return b.schema.traceLocked(relation)
	}
	return b.schema.trace(relation)
}

// relation finds a relation that the statement may use, or refuses and gives nil.
func (b *binder) relation(name form.Name) *Relation {
	relation := b.schema.find(name, b.path)
	switch {
	case b.refusal != nil:
	case relation == nil:
		b.unknownTable(name)
	case b.named.has(relation):
		return relation
	case b.judge != nil:
		b.admit(name, relation)
		// The audit log names it even if it is refused.
		b.named.add(relation)
	}
	if b.refusal != nil {
		return nil
	}
	t := b.trace(relation)
	if t.closed != nil {
		b.fail(t.closed)
		return nil
	}
	b.named.add(relation)
	b.touched.add(relation)
	b.runsUserCode = b.runsUserCode || t.runsUserCode
	for _, beneath := range t.beneath {
		b.touched.add(beneath)
		// The server may try the statement's conditions on rows and columns that the view leaves out.
		b.secretive = b.secretive || b.judge != nil && b.judge.hides(beneath)
	}
	return relation
}

func (b *binder) admit(name form.Name, relation *Relation) {
	j := b.judge
	switch {
	case relation.System:
		b.admitSystem(relation)
	case j.granted[relation]:
		if key := j.secretPartitionKey(relation); key != nil {
			b.refuse(SensitiveUse, "which rows %s holds depends on %s, which is sensitive; query the partitioned table instead", name, b.secretName(value{secret: key}))
		}
	case j.seesCatalog():
		b.refuse(TableDenied, "role %s is not granted %s; it may use only those under its tables key", j.role.Name, j.shortName(relation))
	default:
		b.unknownTable(name)
	}
}

func (b *binder) admitSystem(relation *Relation) {
	j := b.judge
	level := b.schema.resolver.System(relation, j.seesCatalog()).Level
	b.looksUpTypes = b.looksUpTypes || level == SystemTypes
	switch {
	case level == SystemDenied:
		b.refuse(TableDenied, "%s can show row values, passwords, files or other sessions, so no role may read it", relation.QualifiedName())
	case j.excluded(relation.Schema, relation.Name):
		b.refuse(TableDenied, "role %s is not granted %s", j.role.Name, relation.QualifiedName())
	case level >= SystemTypes, level == SystemTypeDetail && b.looksUpTypes, j.seesCatalog(), j.granted[relation]:
	default:
		b.needCatalog(TableDenied, relation.QualifiedName())
	}
}

func (b *binder) needCatalog(code Code, what string) {
	b.refuse(code, "%s can name tables that role %s is not granted, so it needs catalog: true, and a mode other than strict", what, b.judge.role.Name)
}

// unknownTable answers alike for a table that does not exist and for one that the role must not learn of.
func (b *binder) unknownTable(name form.Name) {
	if b.judge == nil {
		b.unknown(ObjectTable, "table %q does not exist", name)
		return
	}
	var names []string
	for relation := range b.judge.granted {
		if b.schema.find(form.Name{Name: relation.Name}, b.path) == relation {
			names = append(names, relation.Name)
		} else {
			names = append(names, relation.QualifiedName())
		}
	}
	slices.Sort(names)
	b.unknown(ObjectTable, "table %q does not exist or is not granted to role %s%s", name, b.judge.role.Name,
		cmp.Or(didYouMean(name.Name, names), withPrefix(name.Name, names)))
}

// where binds a WHERE clause. It gives the system relations that the clause narrows to rows which hide nothing.
//
// The server tries conditions in any order, and moves them in and out of subqueries. So hidden columns
// stay hidden from every other condition, and are shown only to the select list of the outermost query.
func (b *binder) where(condition form.Expr, sc *scope) (harmless []*item) {
	guarded := b.judge != nil && slices.ContainsFunc(sc.items, func(it *item) bool { return it.relation != nil && it.relation.System })
	for _, term := range appendConjuncts(nil, condition) {
		var narrowed []*item
		if guarded {
			narrowed = b.narrowedToHarmless(term, sc)
		}
		b.unhiding(narrowed, func() { b.use(b.expr(term, sc, "in WHERE"), "in WHERE") })
		if b.depth == 1 {
			harmless = append(harmless, narrowed...)
		}
	}
	return harmless
}

// appendConjuncts takes a condition apart at its ANDs.
func appendConjuncts(terms []form.Expr, condition form.Expr) []form.Expr {
	if and, ok := condition.(*form.Operation); ok && and.Kind == form.And {
		for _, arg := range and.Args {
			terms = appendConjuncts(terms, arg)
		}
	} else if condition != nil {
		terms = append(terms, condition)
	}
	return terms
}

// narrowedToHarmless gives the item, if any, whose column a condition equates only with harmless constants.
func (b *binder) narrowedToHarmless(term form.Expr, sc *scope) []*item {
	op, ok := term.(*form.Operator)
	if !ok || op.Logic != form.Direct && op.Logic != form.AnyTrue {
		return nil
	}
	at := b.directRef(op.Left, sc)
	if at.item == nil || at.item.relation == nil || !at.item.relation.System || !slices.Contains(sc.items, at.item) {
		return nil
	}
	relation := at.item.relation
	access, name := b.schema.resolver.System(relation, b.judge.seesCatalog()), relation.Columns[at.index].Name
	for _, right := range op.Rights {
		if access.Harmless == nil || right.Operator.Name != "=" || right.Elements {
			return nil
		}
		// Such a call is itself refused unless its type is harmless.
		if call, ok := right.Value.(*form.Call); ok && call.Purpose == form.FindsType && name == access.TypeKey {
			continue
		}
		if c := b.constant(right.Value); !c.Pending && (!c.Known || !access.Harmless(name, c.Param)) {
			return nil
		}
	}
	return []*item{at.item}
}

// directRef gives the one column that an expression is, if it is one.
func (b *binder) directRef(e form.Expr, sc *scope) ref {
	if c, ok := e.(*form.Column); ok {
		if s := b.search(c, sc); s.sure {
			return s.value.at
		}
	}
	return ref{}
}

// unhiding runs bind with the hidden columns of some system relations in plain view.
func (b *binder) unhiding(items []*item, bind func()) {
	for _, it := range items {
		hidden := it.columns
		defer func() { it.columns, it.harmless = hidden, false }()
		it.columns, it.harmless = slices.Clone(hidden), true
		for i := range it.columns {
			it.columns[i].secret = nil
		}
	}
	bind()
}
