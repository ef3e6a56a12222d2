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
		all = all.plus(b.source(source, outer, lateralScope(source, outer, all), from))
	}
	if from.merges && b.schema.traits.FunctionsSeeAhead {
		b.lookAhead(from.functions, &scope{parent: outer, namespace: all})
	}
	return &scope{parent: outer, namespace: all}
}

// lateralScope is where a source sees those before it. A plain table sees none.
func lateralScope(source form.Source, parent *scope, before namespace) *scope {
	if _, plain := source.(*form.Table); plain {
		return nil
	}
	return &scope{parent: parent, namespace: before}
}

// lookAhead binds the arguments of functions again, with the whole FROM in sight.
func (b *binder) lookAhead(all []boundFunctions, sc *scope) {
	var circular namespace
	sc.circular = &circular
	for _, functions := range slices.Backward(all) {
		circular = circular.plus(functions.item.namespace())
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
