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
	// inspected are the types of the fields of whole rows.
	inspected []TypeID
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
