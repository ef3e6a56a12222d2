package policy

import (
	"slices"

	"github.com/sqlward/sqlward/policy/form"
)

// query binds a query and gives its columns.
func (b *binder) query(q *form.Query, outer *scope) []column { return b.recursiveQuery(q, outer, nil) }

// recursiveQuery is query, for one that may refer to itself as self.
func (b *binder) recursiveQuery(q *form.Query, outer *scope, self *cte) []column {
	if !b.spend(queryWork) {
		return nil
	}
	b.depth++
	defer func() { b.depth-- }()
	if q.Locks {
		b.locks = true
		b.act(Update)
	}
	outer = b.with(q, outer)

	var columns []column
	var sc *scope
	switch body := q.Body.(type) {
	case *form.Select:
		columns, sc = b.selectRows(body, outer)
	case *form.SetOperation:
		columns = b.setOperation(body, outer, self)
	case *form.Values:
		columns = b.values(body, outer)
	case *form.Write:
		columns, sc = b.write(body, outer)
	case *form.JoinedWrite:
		sc = b.joinedWrite(body, q.OrderBy, outer)
	}
	if sc == nil && len(q.OrderBy) > 0 {
		sc = &scope{parent: outer, namespace: (&item{columns: columns}).namespace()}
	}
	for _, sort := range q.OrderBy {
		b.sort(b.key(sort.Key, columns, sc, "in ORDER BY"), sort)
	}
	if len(q.OrderBy) > 0 && sc.aggregatesOutwards {
		b.refuse(Unparsable, "beside ORDER BY, an aggregate with DISTINCT of only an outer query's columns can crash MySQL; compute it in that query")
	}
	if s, ok := q.Body.(*form.Select); ok {
		b.guardKeylessWindows(s, columns, sc)
	}
	if sc == nil {
		sc = outer
	}
	b.useAll(q.Limits, sc, "in LIMIT or OFFSET")
	return columns
}

func (b *binder) selectRows(s *form.Select, outer *scope) ([]column, *scope) {
	var from fromClause
	sc := b.from(s.From, outer, &from)
	harmless := b.where(s.Where, sc)
	b.guardScans(&from, s.Where, sc)

	var outputs []column
	b.unhiding(harmless, func() { outputs = b.outputs(s.Outputs, sc) })
	sc.aliasesHere = true

	b.groupBy(s, outputs, sc)
	b.having(s.Having, sc)
	b.clauses(s.Windows, sc)
	for _, e := range s.DistinctOn {
		b.match(b.key(e, outputs, sc, "in DISTINCT ON"), "in DISTINCT ON")
	}
	if s.Distinct {
		for i := range outputs {
			b.match(outputs[i].value, "with DISTINCT")
		}
	}
	return outputs, sc
}

// outputs binds a select list, expanding its stars.
func (b *binder) outputs(list []form.Output, sc *scope) []column {
	columns := make([]column, 0, len(list))
	for _, output := range list {
		first, mentions, literals := len(columns), len(b.mentioned), len(b.literals)
		computed := b.computing(func() { columns = b.appendExpanded(columns, output.Value, sc, "in an expression") })
		for i := first; i < len(columns); i++ {
			columns[i].secret = columns[i].secret.join(computed)
			b.noteInputs(&columns[i].value, mentions)
		}
		if output.Guessed && b.spend(len(b.literals)-literals) {
			b.naming = append(b.naming, b.literals[literals:]...)
		}
		if !isStar(output.Value) {
			columns[first].name, columns[first].guessed = output.Name, output.Guessed
			if output.NamedBy != nil {
				columns[first].name = b.subqueryNames[output.NamedBy]
			}
		}
		if b.schema.traits.AliasesInExpressions {
			sc.aliases = columns
		}
	}
	b.checkPositions(columns)
	return columns
}

func isStar(e form.Expr) bool {
	switch e := e.(type) {
	case *form.Star:
		return true
	case *form.Field:
		return e.Name == ""
	}
	return false
}

// appendExpanded binds one entry of a list in which a star stands for several columns.
func (b *binder) appendExpanded(columns []column, e form.Expr, sc *scope, where string) []column {
	if !isStar(e) {
		return append(columns, column{value: b.expr(e, sc, where)})
	}
	var expanded []column
	switch e := e.(type) {
	case *form.Star:
		expanded = b.star(e, sc)
	case *form.Field:
		if table, ok := b.rowName(e.Of, sc); ok {
			expanded = b.star(&form.Star{Table: table}, sc)
		} else {
			expanded = b.fieldsOf(b.expr(e.Of, sc, where), where)
		}
	}
	if len(columns)+len(expanded) > mostColumns {
		b.refuse(Unparsable, "a row has more than %d columns; name the ones that are needed", mostColumns)
	}
	if !b.spend(len(expanded) * valueWork) {
		return columns
	}
	return append(columns, expanded...)
}

func (b *binder) star(star *form.Star, sc *scope) []column {
	if sc == nil || b.refusal != nil {
		return nil
	}
	names := sc.namespace
	if star.Table.Name != "" {
		names = namespace{}
		for _, it := range b.requireItems(star.Table, sc) {
			names = names.plus(it.namespace())
		}
	}
	columns := slices.DeleteFunc(names.columns(), func(c column) bool { return c.invisible })
	if star.Stored {
		return slices.DeleteFunc(columns, func(c column) bool { return c.origin.relation.Columns[c.origin.column].Generated })
	}
	return columns
}
