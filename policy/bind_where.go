package policy

import (
	"slices"

	"github.com/sqlward/sqlward/policy/form"
)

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
