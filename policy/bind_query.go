package policy

import (
	"slices"
	"strconv"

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
		b.sort(b.key(sort.Key, columns, sc, "in ORDER BY"), sort.Operator)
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

// key binds a key of ORDER BY or DISTINCT ON, where a number or a bare name means an output first.
func (b *binder) key(e form.Expr, outputs []column, sc *scope, where string) value {
	var s search
	switch e := e.(type) {
	case *form.Literal:
		if position, err := strconv.Atoi(e.Text); e.Kind == form.Integer && err == nil && position >= 1 && position <= len(outputs) {
			return outputs[position-1].value
		}
		// The server refuses any other constant. It is not bound, so that it is never taken for inert.
		return value{}
	case *form.Param:
		for i := 0; i < len(outputs) && b.schema.traits.TypedParams; i++ {
			s.add(outputs[i].value, false)
		}
	case *form.Column:
		if e.Table.Name == "" {
			b.searchOutputs(&s, outputs, e.Name, true)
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
	if !named || c.Table.Name != "" {
		return b.key(e, outputs, sc, "in GROUP BY")
	}
	var s search
	b.searchColumns(&s, sc.visible, c.Name)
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
			sc.groupsSecret, sc.windows.hidden = true, key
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

func (b *binder) values(list *form.Values, sc *scope) []column {
	var columns, row []column
	computed := b.computing(func() {
		for n, exprs := range list.Rows {
			row = row[:0]
			for _, e := range exprs {
				row = b.appendExpanded(row, e, sc, "in VALUES or SET")
			}
			for i, c := range row {
				b.read(c.value, "in VALUES or SET")
				if i == len(columns) {
					columns = append(columns, column{name: "column" + strconv.Itoa(i+1), value: value{typ: c.typ, null: c.null && n == 0}})
				}
				columns[i].value = b.common(columns[i].value, value{typ: c.typ, null: c.null})
				columns[i].open = columns[i].open || c.open
			}
		}
	})
	for i := range columns {
		columns[i].secret = computed
	}
	return columns
}

// common gives a value that could be either of two, which the server converts to one type.
func (b *binder) common(left, right value) value {
	if left.typ != right.typ || left.typ == 0 {
		b.coerce(left.typ)
		b.coerce(right.typ)
	}
	merged := either(left, right)
	// A bare string or NULL takes the other's type.
	if untyped := b.literalType(form.Null); left.typ == untyped {
		merged.typ = right.typ
	} else if right.typ == untyped {
		merged.typ = left.typ
	} else if left.typ != right.typ && merged.class != ClassText {
		merged.class = ClassOther
	}
	numbers := b.schema.traits.NumberTypes
	if i, j := slices.Index(numbers, left.typ), slices.Index(numbers, right.typ); i >= 0 && j >= 0 {
		merged.typ = numbers[max(i, j)]
	}
	return merged
}

// setOperation lets the branches of a recursive query begin with the columns of its first.
func (b *binder) setOperation(op *form.SetOperation, outer *scope, self *cte) []column {
	columns := b.recursiveQuery(op.Left, outer, self)
	if self != nil && self.columns == nil {
		self.columns = b.renamed(b.settled(slices.Clone(columns)), self.Columns)
	}
	columns = b.stack(columns, b.query(op.Right, outer))
	if op.Compares {
		for i := range columns {
			b.match(columns[i].value, "in UNION without ALL, INTERSECT or EXCEPT")
		}
	}
	return columns
}

// stack lines up the columns of two branches.
func (b *binder) stack(left, right []column) []column {
	b.spend(len(left) * valueWork)
	open := isOpen(left) || isOpen(right)
	if (open || len(left) != len(right)) && (hasSecret(left) || hasSecret(right)) {
		b.refuse(SensitiveUse, "the branches of a set operation with a sensitive column must have the same, known number of columns")
	}
	columns := slices.Clone(left)
	for i := range min(len(left), len(right)) {
		l, r := left[i].value, right[i].value
		if open {
			l.typ, r.typ, r.null = 0, 0, false
		}
		columns[i].value = b.common(l, r)
		// The mask of a value that the client chose, or a count of distinct values, would tell it which secrets equal that value.
		if !l.null && !r.null && columns[i].secret != nil && (!l.secret.isSure() || !r.secret.isSure()) {
			b.read(columns[i].value, "in a set operation with values that are neither sensitive nor NULL")
			columns[i].secret = columns[i].secret.derived()
		}
	}
	return columns
}
