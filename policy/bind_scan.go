package policy

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/sqlward/sqlward/policy/form"
)

// fewRows is how many rows of a large table the planner is sure to fetch by its key.
const fewRows = 1000

// A filter is a condition that every row read from some tables must meet.
type filter struct {
	tables    []*item
	condition form.Expr
	scope     *scope
	// pairs are the columns that USING equates.
	pairs [][2]ref
}

// keyBounds is what the conditions say of one column.
type keyBounds struct {
	// choices is how many constants it must be one of, or zero.
	choices   int
	equals    []ref
	low, high *form.Literal
}

// guardScans asks for a plan unless each table is small, or read by its key.
func (b *binder) guardScans(from *fromClause, where form.Expr, sc *scope) {
	b.conduct.filters = b.conduct.filters || where != nil || len(from.filters) > 0
	if b.judge == nil || b.refusal != nil || b.needsPlan {
		return
	}
	var large []*item
	for _, it := range from.tables {
		if slices.ContainsFunc(b.trace(it.relation).beneath, b.isLarge) {
			b.needsPlan = true
			return
		}
		if b.isLarge(it.relation) {
			large = append(large, it)
		}
	}
	if len(large) == 0 {
		return
	}
	known := map[ref]*keyBounds{}
	for _, f := range append(from.filters, filter{tables: from.tables, condition: where, scope: sc}) {
		b.learn(f, known)
	}
	single := b.singleRows(from.tables, known)
	b.needsPlan = b.needsPlan || slices.ContainsFunc(large, func(it *item) bool { return !single[it] && !b.readsFewRows(it, known) })
}

// isLarge leaves a margin for an estimate that is out of date, and for a table that is read twice.
func (b *binder) isLarge(relation *Relation) bool {
	limit := b.judge.role.Limits.ScanRows
	if limit <= 0 || relation.System || relation.Kind == View {
		return false
	}
	rows := relation.Rows
	if !b.schema.keysHold(relation) {
		for _, child := range b.schema.withDescendants(relation)[1:] {
			rows += child.Rows
		}
	}
	return rows > float64(limit)/2 || relation.Kind == ForeignTable
}

func (b *binder) learn(f filter, known map[ref]*keyBounds) {
	of := func(at ref) *keyBounds {
		b.spend(len(f.tables))
		if !slices.Contains(f.tables, at.item) {
			return &keyBounds{}
		}
		if known[at] == nil {
			known[at] = &keyBounds{}
		}
		return known[at]
	}
	pairs := f.pairs
	for _, term := range appendConjuncts(nil, f.condition) {
		op, ok := term.(*form.Operator)
		if !ok || op.Left == nil || b.refusal != nil {
			continue
		}
		left, right := b.directRef(op.Left, f.scope), ref{}
		if op.Logic == form.Direct && op.Rights[0].Operator.Name == "=" {
			right = b.directRef(op.Rights[0].Value, f.scope)
		}
		switch {
		case left.item != nil && right.item != nil:
			pairs = append(pairs, [2]ref{left, right})
		case left.item != nil:
			b.narrow(of(left), op, left.column())
		case right.item != nil && b.isKeyValue(op.Left, right.column()):
			of(right).choices = 1
		}
	}
	for _, pair := range pairs {
		if l, r := pair[0], pair[1]; l.item != nil && r.item != nil && comparesByIndex(l.column(), r.column()) {
			of(l).equals = append(of(l).equals, r)
			of(r).equals = append(of(r).equals, l)
		}
	}
}

func (b *binder) narrow(k *keyBounds, op *form.Operator, c *column) {
	choices := 0
	for _, right := range op.Rights {
		if right.Elements || !b.isKeyValue(right.Value, c) {
			return
		}
		literal, _ := right.Value.(*form.Literal)
		required := op.Logic == form.Direct || op.Logic == form.AllTrue
		switch name := right.Operator.Name; {
		case name == "=":
			choices++
		case required && (name == ">" || name == ">="):
			k.low = literal
		case required && (name == "<" || name == "<="):
			k.high = literal
		}
	}
	if choices == len(op.Rights) && (op.Logic == form.Direct || op.Logic == form.AnyTrue) && (k.choices == 0 || choices < k.choices) {
		k.choices = choices
	}
}

// isKeyValue reports whether comparing a column with an expression leaves the column unconverted, so that its index serves.
func (b *binder) isKeyValue(e form.Expr, c *column) bool {
	switch e := e.(type) {
	case *form.Param:
		if types := b.request.ParamTypes; e.Number >= 1 && e.Number <= len(types) && types[e.Number-1] != 0 {
			declared := TypeID(types[e.Number-1])
			return declared == c.typ || !slices.Contains(b.schema.traits.WideTypes, declared)
		}
		return !b.executes && (isInteger(c.class) || !b.schema.traits.TypedParams) && b.takesKeysType(e)
	case *form.Literal:
		return e.Kind == form.String || e.Kind == form.Integer && isInteger(c.class)
	case *form.Cast:
		return c.typ != 0 && b.typeNamed(e.Type) == c.typ && b.isKeyValue(e.Value, c)
	}
	return false
}

// A paramUse is what has been seen of one parameter.
type paramUse struct {
	first *form.Param
	// repeated says that it stands in another place too, and isKey that a scan was taken to be bounded by it.
	repeated, isKey bool
}

// noteParam asks for a plan if a key's parameter turns up again, since the server may take its type from there.
func (b *binder) noteParam(e *form.Param) {
	if b.params == nil {
		b.params = map[int]paramUse{}
	}
	use := b.params[e.Number]
	use.first = cmp.Or(use.first, e)
	use.repeated = use.repeated || use.first != e
	b.params[e.Number], b.needsPlan = use, b.needsPlan || use.isKey && use.repeated
}

// takesKeysType reports whether a parameter has, so far, nowhere but its comparison with a key to get a type from.
func (b *binder) takesKeysType(e *form.Param) bool {
	b.noteParam(e)
	use := b.params[e.Number]
	use.isKey = true
	b.params[e.Number] = use
	return !use.repeated
}

func isInteger(class Class) bool { return class >= ClassInt8 && class <= ClassInt64 }

func comparesByIndex(a, b *column) bool {
	return isInteger(a.class) && isInteger(b.class) || a.typ != 0 && a.typ == b.typ
}

func (b *binder) uniqueKeys(relation *Relation) [][]int {
	if !b.schema.keysHold(relation) {
		return nil
	}
	if len(relation.PrimaryKey) == 0 {
		return relation.UniqueKeys
	}
	return append([][]int{relation.PrimaryKey}, relation.UniqueKeys...)
}

// singleRows finds the tables with a whole unique key that equals constants, or columns of other such tables.
func (b *binder) singleRows(tables []*item, known map[ref]*keyBounds) map[*item]bool {
	single := map[*item]bool{}
	for found := true; found && b.spend(len(tables)*valueWork); {
		found = false
		for _, it := range tables {
			loose := func(index int) bool {
				k := known[ref{it, index}]
				return k == nil || k.choices != 1 && !slices.ContainsFunc(k.equals, func(r ref) bool { return single[r.item] })
			}
			fixed := func(key []int) bool { return !slices.ContainsFunc(key, loose) }
			if !single[it] && slices.ContainsFunc(b.uniqueKeys(it.relation), fixed) {
				single[it], found = true, true
			}
		}
	}
	return single
}

// readsFewRows looks for a short list, or a short range, of a unique column.
func (b *binder) readsFewRows(it *item, known map[ref]*keyBounds) bool {
	most := min(fewRows, b.judge.role.Limits.ScanRows/100)
	return slices.ContainsFunc(b.uniqueKeys(it.relation), func(key []int) bool {
		k := known[ref{it, key[0]}]
		if len(key) != 1 || k == nil {
			return false
		}
		if k.choices > 0 && int64(k.choices) <= most {
			return true
		}
		if k.low == nil || k.high == nil || !isInteger(it.columns[key[0]].class) {
			return false
		}
		r := KeyRange{Low: k.low.At, High: k.high.At, Most: most}
		b.ranges = append(b.ranges, r)
		return r.isShort(k.low.Text, k.high.Text)
	})
}

// A KeyRange is a pair of literals, by byte offset, that bound a unique integer column.
type KeyRange struct {
	Low, High int
	// Most is how many rows the range may span and still need no plan.
	Most int64
}

func (r KeyRange) isShort(lowText, highText string) bool {
	low, lowErr := strconv.ParseInt(lowText, 10, 62)
	high, highErr := strconv.ParseInt(highText, 10, 62)
	return lowErr == nil && highErr == nil && high-low < r.Most
}
