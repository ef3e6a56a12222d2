package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/engine"
)

// A roleReview looks for what one role could learn beyond its grant.
type roleReview struct {
	*database
	judge *policy.Judge
	role  string
}

func (d *database) reviewRoles() {
	for _, j := range d.judges {
		if !j.MayConnect() {
			continue
		}
		r := roleReview{d, j, j.Role().Name}
		d.report.Reach = append(d.report.Reach, r.reach())
		changed := map[*policy.Relation]bool{}
		for _, relation := range d.granted(j) {
			changed[relation.Root()] = true
			if relation.IsView() && !relation.System {
				r.reviewView(relation)
			}
			for _, table := range append([]*policy.Relation{relation}, r.beneath(relation)...) {
				changed[table.Root()] = true
				r.reviewIndexes(table)
			}
		}
		for _, function := range j.Functions() {
			r.reviewFunction(function, "")
		}
		for _, routine := range d.Routines {
			if routine.Table != nil {
				r.reviewTrigger(routine, changed[routine.Table.Root()] && rightsOf(j.Role())&engine.ChangeRows != 0)
			}
		}
	}
}

func (r roleReview) beneath(relation *policy.Relation) []*policy.Relation {
	if relation.Kind != policy.View {
		return nil
	}
	return r.schema.Review(relation).Beneath
}

func (r roleReview) reach() *Reach {
	role := r.judge.Role()
	reach := &Reach{
		Role: role.Name, Connection: r.connection.Name, Database: r.catalog.Database, Mode: role.Mode, Catalog: role.Catalog && role.Mode != policy.Strict,
		Changes: map[policy.Decision][]policy.Action{}, Tables: []string{}, Masked: []string{}, Revealed: []string{}, Functions: []string{},
	}
	for _, action := range actions {
		if decision := role.Decide(action.Action); decision != policy.Deny {
			reach.Changes[decision] = append(reach.Changes[decision], action.Action)
		}
	}
	for _, relation := range r.judge.Relations() {
		if relation.PartitionOf != nil && r.judge.Granted(relation.PartitionOf) {
			continue
		}
		reach.Tables = append(reach.Tables, relation.QualifiedName())
		for i, column := range relation.Columns {
			if name, mask := relation.QualifiedName()+"."+column.Name, r.judge.MaskOf(relation, i); mask != "" {
				reach.Masked = append(reach.Masked, fmt.Sprintf("%s (%s)", name, mask))
			} else if r.schema.IsSensitive(relation, i) {
				reach.Revealed = append(reach.Revealed, name)
			}
		}
	}
	for _, function := range r.judge.Functions() {
		reach.Functions = append(reach.Functions, function.Schema+"."+function.Name)
	}
	slices.Sort(reach.Functions)
	reach.Functions = slices.Compact(reach.Functions)
	return reach
}

func (r roleReview) reviewView(view *policy.Relation) {
	review := r.schema.Review(view)
	if review.Closed != "" {
		r.add(closedView, r.role, r.name(view)+": "+review.Closed)
		return
	}
	if columns := r.judge.Steering(view); len(columns) > 0 {
		r.add(steeredView, r.role, r.name(view)+" goes by "+strings.Join(columns, ", "))
	}
	for _, inner := range append([]*policy.Relation{view}, review.Beneath...) {
		if inner.IsView() {
			for _, function := range r.schema.Review(inner).Calls {
				r.reviewFunction(function, ", which "+r.name(inner)+" calls,")
			}
		}
	}
	r.reviewBarrier(view, map[*policy.Relation]bool{})
}

// reviewBarrier goes down through the views that a role's conditions can be pushed into.
func (r roleReview) reviewBarrier(view *policy.Relation, seen map[*policy.Relation]bool) {
	if view.Kind != policy.View || r.Barriers[view] || seen[view] {
		return
	}
	seen[view] = true
	review := r.schema.Review(view)
	hidden := slices.IndexFunc(review.Beneath, func(table *policy.Relation) bool { return !table.IsView() && r.hides(table) })
	if review.Filters && hidden >= 0 {
		topic := noBarrier
		if !r.HasBarriers {
			topic = noBarriersHere
		}
		r.add(topic, r.role, r.name(view)+" filters "+r.name(review.Beneath[hidden]))
	}
	for _, named := range review.Named {
		r.reviewBarrier(named, seen)
	}
}

func (r roleReview) hides(table *policy.Relation) bool {
	return !table.System && !r.judge.Granted(table) && !r.judge.Granted(table.Root())
}

func (r roleReview) reviewIndexes(table *policy.Relation) {
	if table.PartitionOf != nil && r.judge.Granted(table.PartitionOf) {
		return
	}
	for _, index := range table.Indexes {
		if !strings.EqualFold(index.Method, "btree") {
			continue
		}
		for _, key := range index.Keys {
			if column := r.maskedIn(table, key); column != "" {
				r.add(secretIndex, r.role, fmt.Sprintf("%s on %s.%s", index.Name, r.name(table), column))
			}
		}
	}
}

// hashes turn a value into one whose order says nothing.
var hashes = []string{"md5", "sha1", "sha2", "sha224", "sha256", "sha384", "sha512", "digest", "hmac"}

// maskedIn names the masked column, if any, that an index's key is or keeps the order of.
func (r roleReview) maskedIn(table *policy.Relation, key string) string {
	tokens := tokensOf(key)
	if len(tokens) > 1 && slices.Contains(hashes, tokens[0].word) {
		return ""
	}
	for i, column := range table.Columns {
		if r.judge.MaskOf(table, i) != "" && (key == column.Name || len(tokens) > 1 && slices.Contains(tokens, token{word: strings.ToLower(column.Name)})) {
			return column.Name
		}
	}
	return ""
}

// An exposure is what a routine, with those that it calls, names of the things that are hidden from a role.
type exposure struct {
	columns, tables []string
	// fillsGranted says that it writes to a table that the role can read.
	fillsGranted bool
}

func (r roleReview) exposureOf(routine *engine.Routine) exposure {
	var e exposure
	for _, one := range r.code.reach(routine) {
		body := r.code.read(one)
		for table, rights := range body.tables {
			if r.hides(table) {
				e.tables = append(e.tables, r.name(table))
			}
			e.fillsGranted = e.fillsGranted || r.judge.Granted(table) && rights&(engine.Insert|engine.Update) != 0
			if rights&engine.Insert == 0 {
				e.columns = append(e.columns, r.maskedNamed(table, body)...)
			}
		}
		if one.Table != nil {
			e.columns = append(e.columns, r.maskedNamed(one.Table, body)...)
		}
	}
	e.columns, e.tables = slices.Compact(slices.Sorted(slices.Values(e.columns))), slices.Compact(slices.Sorted(slices.Values(e.tables)))
	return e
}

func (r roleReview) maskedNamed(table *policy.Relation, body *body) (names []string) {
	for i, column := range table.Columns {
		if !table.System && (body.wholeRows || body.words[strings.ToLower(column.Name)]) && r.judge.MaskOf(table, i) != "" {
			names = append(names, r.name(table)+"."+column.Name)
		}
	}
	return names
}

// reviewFunction takes a phrase that says how the role gets to run it, if not by its own call.
func (r roleReview) reviewFunction(function *policy.Function, how string) {
	name := function.Schema + "." + function.Name + "()"
	for _, routine := range r.code.named(function.Schema, function.Name) {
		e := r.exposureOf(routine)
		if hidden := slices.Concat(e.columns, e.tables); len(hidden) > 0 {
			r.add(revealingFunction, r.role, name+how+" names "+strings.Join(hidden, ", "))
		} else if routine.Body == "" {
			r.add(opaqueFunction, r.role, name)
		}
	}
}

// reviewTrigger is told whether the role's own writes run it. Anyone's writes can make it copy a secret.
func (r roleReview) reviewTrigger(trigger *engine.Routine, fires bool) {
	e, name := r.exposureOf(trigger), trigger.Name+" on "+r.name(trigger.Table)
	if len(e.columns) > 0 && (fires || e.fillsGranted) {
		r.add(revealingTrigger, r.role, name+" uses "+strings.Join(e.columns, ", "))
	} else if len(e.tables) > 0 && fires {
		r.add(reachingTrigger, r.role, name+" names "+strings.Join(e.tables, ", "))
	}
}
