package policy

import (
	"cmp"
	"slices"

	"github.com/sqlward/sqlward/policy/form"
)

// A fromClause gathers what is judged once a whole FROM is bound.
type fromClause struct {
	tables  []*item
	filters []filter
	// merges says that it has a join with USING or NATURAL.
	merges    bool
	functions []boundFunctions
}

type boundFunctions struct {
	source *form.Functions
	item   *item
}

// from binds a FROM list, and gives the scope of the query that it belongs to.
func (b *binder) from(sources []form.Source, outer *scope, from *fromClause) *scope {
	var all namespace
	for _, source := range sources {
		all = all.plus(b.source(source, outer, &scope{parent: outer, namespace: all}, from))
	}
	if from.merges && b.schema.traits.FunctionsSeeAhead {
		b.lookAhead(from.functions, &scope{parent: outer, namespace: all})
	}
	return &scope{parent: outer, namespace: all}
}

// lookAhead binds the arguments of functions again, with the whole FROM in sight.
func (b *binder) lookAhead(all []boundFunctions, sc *scope) {
	for _, functions := range slices.Backward(all) {
		sc.circular = append(sc.circular, functions.item.namespace().visible...)
		b.functions(functions.source, sc)
	}
}

// source binds one source. Those that are lateral see the earlier ones, and the rest only the outer query.
func (b *binder) source(source form.Source, outer, lateral *scope, from *fromClause) namespace {
	var it *item
	switch s := source.(type) {
	case *form.Join:
		return b.join(s, outer, lateral, from)
	case *form.Table:
		b.useAll(s.Sampling, outer, "in TABLESAMPLE")
		if columns, ok := b.findCTE(s.Name, outer); ok {
			it = &item{name: cmp.Or(s.Alias.Name, s.Name.Name), columns: b.renamed(columns, s.Alias.Columns)}
		} else {
			it = b.table(s)
			from.tables = append(from.tables, it)
		}
	case *form.Derived:
		if s.Lateral {
			outer = lateral
		}
		it = &item{name: s.Alias.Name, columns: b.renamed(b.settled(b.query(s.Query, outer)), s.Alias.Columns)}
	case *form.Functions:
		it = b.functions(s, lateral)
		from.functions = append(from.functions, boundFunctions{s, it})
	}
	if !b.spend(len(it.columns) * valueWork / 4) {
		return namespace{}
	}
	return it.namespace()
}

func (b *binder) functions(s *form.Functions, sc *scope) *item {
	var columns []column
	mentions := len(b.mentioned)
	computed := b.computing(func() {
		for _, call := range s.Calls {
			name := call.Name
			if len(s.Calls) == 1 {
				name = cmp.Or(s.Alias.Name, name)
			}
			columns = append(columns, b.tableCall(call, name, sc)...)
		}
	})
	if s.Ordinality {
		columns = append(columns, column{name: "ordinality"})
	}
	columns = b.renamed(columns, s.Alias.Columns)
	for i := range columns {
		columns[i].secret = computed
		b.noteInputs(&columns[i].value, mentions)
		// A view's definition names every column of a function.
		columns[i].open = columns[i].open && b.judge != nil
	}
	return &item{name: cmp.Or(s.Alias.Name, s.Calls[0].Name), columns: columns}
}

// tableCall gives the columns of a function in FROM. One that gives a single value takes the name.
func (b *binder) tableCall(call form.TableCall, name string, sc *scope) []column {
	const where = "as a function's argument"
	var result value
	var resolved Resolution
	if c, ok := call.Value.(*form.Call); ok {
		result, resolved = b.call(c, sc)
	} else {
		result = b.expr(call.Value, sc, where)
		b.read(result, where)
	}
	if call.Columns != nil {
		return b.declared(call.Columns)
	}
	if len(resolved.Columns) > 0 && !b.isComposite(result.typ) {
		return catalogFields(resolved.Columns)
	}
	if resolved.Single || b.isScalar(result.typ) {
		return []column{{name: name, value: value{typ: result.typ}}}
	}
	fields := b.fieldsOf(result, where)
	if len(fields) == 1 && fields[0].guessed {
		fields[0].name = name
	}
	return fields
}

func (b *binder) declared(definitions []form.ColumnDefinition) []column {
	columns := make([]column, len(definitions))
	for i, definition := range definitions {
		columns[i].name = definition.Name
		if definition.Type.Name.Name != "" {
			columns[i].typ = b.cast(&form.Cast{Type: definition.Type}, nil, "").typ
		}
	}
	return columns
}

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
	right := b.source(j.Right, outer, &scope{parent: lateral, namespace: left}, from)

	// A join's condition narrows only the tables of a side whose unmatched rows are dropped.
	last := len(from.tables)
	if j.KeepsLeft {
		first = middle
	}
	if j.KeepsRight {
		last = middle
	}
	narrowed := filter{tables: from.tables[first:last]}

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

	if j.Alias.Name == "" || !b.spend(len(joined.visible)*valueWork) {
		return joined
	}
	return (&item{name: j.Alias.Name, columns: b.renamed(joined.columns(), j.Alias.Columns)}).namespace()
}

// joinUsing merges the columns that both sides name, and puts them first.
func (b *binder) joinUsing(j *form.Join, left, right namespace) (namespace, [][2]ref) {
	names := j.Using
	if b.schema.traits.UsingFollowsTable {
		names = b.inOrderOf(left, names)
	}
	if j.Natural {
		names = b.sharedNames(left.shown(), right.shown())
	}
	merged := &item{name: j.UsingAlias}
	var pairs [][2]ref
	for _, name := range names {
		l, r := b.usingColumn(name, left), b.usingColumn(name, right)
		b.compare(form.Name{Name: "="}, l, r, "in a join")
		merged.columns = append(merged.columns, column{name: name, value: b.common(l, r)})
		pairs = append(pairs, [2]ref{l.at, r.at})
	}
	if !b.spend((len(left.visible) + len(right.visible)) * (len(names) + 1)) {
		return namespace{}, nil
	}
	rest := left.plus(right)
	joined := merged.namespace()
	joined.items = rest.plus(namespace{items: joined.items}).items
	for _, r := range rest.visible {
		c := r.column()
		if !slices.ContainsFunc(names, func(name string) bool { return b.schema.sameColumn(name, c.name) }) {
			joined.visible = append(joined.visible, r)
		} else if c.open {
			merged.columns[len(names)-1].open = true
		}
	}
	return joined, pairs
}

func (b *binder) usingColumn(name string, side namespace) value {
	var s search
	b.searchColumns(&s, side.visible, name)
	if s.found == 0 && !s.open {
		b.unknownColumn(form.Name{Name: name}, &scope{namespace: side})
	}
	if !s.open && (s.found > 1 || !s.sure || s.value.at.column().invisible) {
		b.refuse(Unparsable, "it is not certain which columns the join would merge as %q; use ON", name)
	}
	return s.value
}

func (b *binder) sharedNames(left, right namespace) []string {
	var names []string
	open, secret := false, false
	for _, r := range slices.Concat(left.visible, right.visible) {
		if c := r.column(); c.guessed && !c.open {
			b.refuse(Unparsable, "a natural join needs an alias for each computed column; give it one, or use ON")
		}
		open, secret = open || r.column().open, secret || r.column().secret != nil
	}
	if open && secret {
		b.refuse(SensitiveUse, "a natural join with a source whose columns are not known could compare a sensitive column; use ON")
	}
	if open {
		b.apply(form.Name{Name: "="}, 0, 0)
	}
	for _, l := range left.visible {
		var s search
		if b.searchColumns(&s, right.visible, l.column().name); s.found > 0 {
			names = append(names, l.column().name)
		}
		if b.refusal != nil {
			return nil
		}
	}
	return names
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
