package policy

import (
	"slices"

	"github.com/sqlward/sqlward/policy/form"
)

// storeUnderConstraints looks for a constraint that would tell whether a stored value agrees with a secret.
func (b *binder) storeUnderConstraints(at origin, kind form.ChangeKind) {
	table := at.relation
	tied := func(group []int, other *Relation, others []int) {
		if slices.Contains(group, at.column) {
			b.refuseTie(at.name(), other, others)
		}
	}
	for _, check := range table.Checks {
		tied(check.Columns, table, check.Tells)
	}
	tied(table.PartitionKey, table, table.PartitionKey)
	for i := range table.Columns {
		if inputs := table.Columns[i].GeneratedFrom; slices.Contains(inputs, at.column) {
			b.refuseTie(at.name(), table, inputs)
			b.storeUnderConstraints(origin{table, i}, kind)
		}
	}
	for _, key := range table.ForeignKeys {
		tied(key.Columns, table, key.Columns)
		tied(key.Columns, key.Target, key.TargetColumns)
	}
	for _, r := range b.schema.referrers[table] {
		if kind == form.Update && slices.Contains(r.key.TargetColumns, at.column) {
			b.follow(r, r.key.OnUpdate, form.Update)
		}
	}
}

func (b *binder) refuseTie(written string, table *Relation, columns []int) {
	for _, index := range columns {
		if v := b.columnsOf(table)[index].value; v.secret != nil {
			b.needApproval("a constraint ties %s to %s, which is sensitive, so it cannot be written without a person's approval", written, b.secretName(v))
		}
	}
}

// follow judges what a foreign key does when the row that it refers to is deleted or updated.
func (b *binder) follow(r referrer, action KeyAction, kind form.ChangeKind) {
	for i, column := range r.key.Columns {
		// Between two secrets, the outcome tells only whether they are equal.
		if b.columnsOf(r.key.Target)[r.key.TargetColumns[i]].secret == nil {
			b.refuseTie("the key of this row", r.table, []int{column})
		}
	}
	if !action.Carries() {
		// The error names the table that still refers to the row.
		b.secretive = b.secretive || !b.judge.granted[r.table] && !b.judge.seesCatalog()
		return
	}
	b.changesIndirectly = true
	if !b.schema.traits.CountsCascades {
		b.uncounted = "a foreign key carries it to rows that the server cannot count"
	}
	b.requireReached(r.table)
	if action == Cascade && kind == form.Delete {
		b.changeRows(r.table, form.Delete)
		return
	}
	b.changeRows(r.table, form.Update)
	for _, index := range r.key.Columns {
		b.store(origin{r.table, index}, form.Update)
	}
}

// requireReached refuses a change that a foreign key carries outside the grant.
func (b *binder) requireReached(table *Relation) {
	j := b.judge
	if j.granted[table] {
		b.fail(b.trace(table).closed)
		return
	}
	name := "a table"
	if j.seesCatalog() {
		name = j.shortName(table)
	}
	b.refuse(TableDenied, "a foreign key carries this change to %s, which role %s is not granted", name, j.role.Name)
}
