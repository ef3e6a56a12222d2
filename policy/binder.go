package policy

import (
	"fmt"
	"slices"

	"github.com/sqlward/sqlward/policy/form"
)

const (
	// mostWork bounds the effort spent on one statement, counted in names compared. Stars and recursive
	// CTEs let a short text stand for an enormous one.
	mostWork = 20_000_000
	// workPerByte is allowed on top of that, so that no statement is refused merely for its length.
	workPerByte = 100
	// mostColumns is more than any server allows in a row.
	mostColumns = 4096
	// valueWork is the effort of binding one expression or copying one column.
	valueWork = 40
	queryWork = 10 * valueWork
)

// A binder resolves the names of one statement and notes what it does. After its first refusal it only unwinds.
//
// Without a judge it is following a view's definition. It then refuses no use of a secret,
// but passes the secret on to whatever is computed from it.
type binder struct {
	schema  *Schema
	judge   *Judge
	request Request
	path    []string

	refusal *Refusal
	// unlessApproved is a refusal that a person's approval lifts.
	unlessApproved *Refusal
	work           int
	// executes says that the parameters are a prepared statement's, whose types only the server knows.
	executes bool
	// depth counts the queries being bound, one inside another.
	depth int
	// used gathers the secrets that the view column being bound is computed from.
	used          *secret
	subqueryNames map[*form.Subquery]string
	changed       map[change]bool
	// mentioned gathers the base columns behind the names in the outputs being bound.
	mentioned []string
	conduct   conduct

	// named are the relations in the text, and touched adds those beneath its views.
	named, touched relationSet
	// defined are the other names to which DDL gives a new meaning.
	defined    []string
	actions    []Action
	step       Step
	unanalysed string
	// uncounted says why the limit on changed rows could not be kept.
	uncounted string
	// literals are the offsets of those bound as values, and examined those whose value was looked at.
	literals []int
	examined map[int]bool
	ranges   []KeyRange
	// naming are the literals in outputs that the server names after their text. They matter once such a name has been tried.
	naming           []int
	triedGuessedName bool
	params           map[int]paramUse

	looksUpTypes, changesSetting, locks                                bool
	needsPlan, needsParams, runsUserCode, changesIndirectly, secretive bool
}

// A value is what is known of an expression.
type value struct {
	typ    TypeID
	class  Class
	secret *secret
	// null says that it is always NULL.
	null bool
	// origin is the column of a named relation that it is, unchanged, and sources are the base columns behind it.
	origin  origin
	sources []string
	// inputs are the base columns that it is computed from. They are followed only in views, and on request.
	inputs []string
	// at is the column of a FROM item that it refers to directly.
	at ref
	// fields are set for a row whose fields are known. None of them is secret.
	fields []column
}

// A column is a named value in a row.
type column struct {
	name string
	value
	// open says that the server may have more or fewer columns here, and guessed that it may not have this name.
	open, guessed bool
	invisible     bool
}

// either gives a value that could be a or b.
func either(a, b value) value {
	if a.null {
		a, b = b, a
	}
	merged := value{typ: a.typ, class: a.class, secret: a.secret.join(b.secret), null: a.null, sources: union(a.sources, b.sources)}
	if a.inputs != nil || b.inputs != nil {
		merged.inputs = union(a.lineage(), b.lineage())
	}
	if a.typ != b.typ {
		merged.typ = 0
	}
	if a.class != b.class && !b.null {
		merged.class = ClassOther
	}
	return merged
}

func (b *binder) fail(refusal *Refusal) {
	if b.refusal == nil {
		b.refusal = refusal
	}
}

func (b *binder) refuse(code Code, format string, args ...any) {
	if b.refusal == nil {
		b.refusal = Refuse(code, format, args...)
	}
}

func (b *binder) needApproval(format string, args ...any) {
	if b.unlessApproved == nil {
		b.unlessApproved = Refuse(SensitiveUse, format, args...)
	}
}

func (b *binder) unknown(object Object, format string, args ...any) {
	b.fail(&Refusal{Code: UnknownName, Reason: fmt.Sprintf(format, args...), Missing: object})
}

// spend accounts for some work, and reports whether binding should go on.
func (b *binder) spend(work int) bool {
	if b.work += work; b.work > mostWork+workPerByte*len(b.request.SQL) {
		b.refuse(Unparsable, "the statement is too complex to analyse; split it up, or name columns in place of *")
	}
	return b.refusal == nil
}

func (b *binder) act(action Action) {
	if !slices.Contains(b.actions, action) {
		b.actions = append(b.actions, action)
	}
}

// read notes that the statement depends on what a value is. The phrase where completes "cannot be used".
func (b *binder) read(v value, where string) {
	if v.secret == nil {
		return
	}
	if b.judge == nil {
		b.used = b.used.join(v.secret)
		b.conduct.read(v.secret)
		return
	}
	advice := "it can only be selected as it is, which masks it, or counted"
	if v.secret.matchable {
		advice = "it can be selected as it is, counted, grouped, tested for NULL, or equated with another column under match"
	}
	b.refuse(SensitiveUse, "%s is sensitive and cannot be used %s; %s", b.secretName(v), where, advice)
}

// match is read, for a use that tells only whether values are equal or NULL.
func (b *binder) match(v value, where string) {
	switch {
	case v.secret == nil:
	case v.secret.matchable:
		b.secretive = true // the value can decide which row an error is about
	case b.judge != nil && v.secret.mask() == Pseudonym:
		b.refuse(SensitiveUse, "%s is sensitive and cannot be used %s unless the role lists it under match; it can be selected as it is, which masks it, or counted", b.secretName(v), where)
	default:
		b.read(v, where)
	}
}

// use is read, for a place where the server may also convert the value.
func (b *binder) use(v value, where string) {
	b.read(v, where)
	b.coerce(v.typ)
}

func (b *binder) useAll(exprs []form.Expr, sc *scope, where string) {
	for _, e := range exprs {
		b.use(b.expr(e, sc, where), where)
	}
}

// secretName names a secret by a column that the role knows of.
func (b *binder) secretName(v value) string {
	at := v.origin
	if at.relation == nil {
		at = v.secret.labels[0].origin
	}
	if !b.judge.granted[at.relation] && !at.relation.System && !b.judge.seesCatalog() {
		return "a masked column"
	}
	return b.judge.shortName(at.relation) + "." + at.name()
}

// computing runs bind, and gives the secret of what it computes. That is nil outside a view.
func (b *binder) computing(bind func()) *secret {
	outer := b.used
	b.used = nil
	b.conduct.computing++
	bind()
	b.conduct.computing--
	inner := b.used
	b.used = outer.join(inner)
	return inner.derived()
}

// constant gives the value of an expression, if the text or the parameters hold it.
func (b *binder) constant(e form.Expr) Constant {
	switch e := e.(type) {
	case *form.Literal:
		if b.examined == nil {
			b.examined = map[int]bool{}
		}
		b.examined[e.At] = true
		return Constant{Known: true, Param: Param{Value: []byte(e.Text), Null: e.Kind == form.Null}}
	case *form.Param:
		b.needsParams = true
		if !b.request.Bound {
			return Constant{Pending: true}
		}
		if e.Number >= 1 && e.Number <= len(b.request.Params) {
			return Constant{Known: true, Param: b.request.Params[e.Number-1]}
		}
	case *form.Cast:
		// Only a cast from text to text is sure to keep the value.
		if name := e.Type.Name; (name.Name == "text" || name.Name == "varchar") && !e.Type.Sized && !e.Type.Array && b.builtInType(e.Type) {
			if inner := b.constant(e.Value); !inner.Binary {
				return inner
			}
		}
	}
	return Constant{}
}

func (b *binder) builtInType(name form.TypeName) bool {
	t := b.schema.types[b.typeNamed(name)]
	return t != nil && t.Provenance == BuiltIn
}

func (b *binder) typeNamed(name form.TypeName) TypeID {
	return b.schema.resolver.Cast(b.castSite(nil, 0), name).Type
}

// idleLiterals gives the offsets of the literals that any other of their kind could replace,
// and the ranges whose ends could move as long as they stay as short, or as long.
func (b *binder) idleLiterals() (inert []int, ranges []KeyRange) {
	ends := map[int]bool{}
	for _, r := range b.ranges {
		ends[r.Low], ends[r.High] = true, true
	}
	slices.Sort(b.naming)
	inert = slices.DeleteFunc(b.literals, func(at int) bool {
		_, names := slices.BinarySearch(b.naming, at)
		return at < 0 || b.examined[at] || names && b.triedGuessedName
	})
	slices.Sort(inert)
	for at := range ends {
		if _, idle := slices.BinarySearch(inert, at); !idle {
			b.ranges = nil // their ends then all count as examined
		}
	}
	return slices.DeleteFunc(slices.Compact(inert), func(at int) bool { return ends[at] }), b.ranges
}
