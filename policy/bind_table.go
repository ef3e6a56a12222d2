package policy

import (
	"cmp"
	"slices"

	"github.com/sqlward/sqlward/policy/form"
)

// table binds the name of a relation. After a refusal, the item has no relation.
func (b *binder) table(t *form.Table) *item {
	it := &item{name: cmp.Or(t.Alias.Name, t.Name.Name), aliased: t.Alias.Name != ""}
	if it.relation = b.relation(t.Name); it.relation != nil {
		it.columns = b.renamed(b.columnsOf(it.relation), t.Alias.Columns)
		b.steer(t, it)
	}
	return it
}

func (b *binder) columnsOf(relation *Relation) []column {
	if b.judge == nil {
		return b.trace(relation).columns
	}
	return b.judge.columns(relation)
}

func (b *binder) trace(relation *Relation) *trace {
	if b.judge == nil {
		return b.schema.traceLocked(relation)
	}
	return b.schema.trace(relation)
}

// relation finds a relation that the statement may use, or refuses and gives nil.
func (b *binder) relation(name form.Name) *Relation {
	relation := b.schema.find(name, b.path)
	switch {
	case b.refusal != nil:
	case relation == nil:
		b.unknownTable(name)
	case b.named.has(relation):
		return relation
	case b.judge != nil:
		b.admit(name, relation)
		// The audit log names it even if it is refused.
		b.named.add(relation)
	}
	if b.refusal != nil {
		return nil
	}
	t := b.trace(relation)
	if t.closed != nil {
		b.fail(t.closed)
		return nil
	}
	b.named.add(relation)
	b.touched.add(relation)
	b.runsUserCode = b.runsUserCode || t.runsUserCode
	for _, beneath := range t.beneath {
		b.touched.add(beneath)
		// The server may try the statement's conditions on rows and columns that the view leaves out.
		b.secretive = b.secretive || b.judge != nil && b.judge.hides(beneath)
	}
	return relation
}

func (b *binder) admit(name form.Name, relation *Relation) {
	j := b.judge
	switch {
	case relation.System:
		b.admitSystem(relation)
	case j.granted[relation]:
		if key := j.secretPartitionKey(relation); key != nil {
			b.refuse(SensitiveUse, "which rows %s holds depends on %s, which is sensitive; query the partitioned table instead", name, b.secretName(value{secret: key}))
		}
	case j.seesCatalog():
		b.refuse(TableDenied, "role %s is not granted %s; it may use only those under its tables key", j.role.Name, j.shortName(relation))
	default:
		b.unknownTable(name)
	}
}

func (b *binder) admitSystem(relation *Relation) {
	j := b.judge
	level := b.schema.resolver.System(relation, j.seesCatalog()).Level
	b.looksUpTypes = b.looksUpTypes || level == SystemTypes
	switch {
	case level == SystemDenied:
		b.refuse(TableDenied, "%s can show row values, passwords, files or other sessions, so no role may read it", relation.QualifiedName())
	case j.excluded(relation.Schema, relation.Name):
		b.refuse(TableDenied, "role %s is not granted %s", j.role.Name, relation.QualifiedName())
	case level >= SystemTypes, level == SystemTypeDetail && b.looksUpTypes, j.seesCatalog(), j.granted[relation]:
	default:
		b.needCatalog(TableDenied, relation.QualifiedName())
	}
}

func (b *binder) needCatalog(code Code, what string) {
	b.refuse(code, "%s can name tables that role %s is not granted, so it needs catalog: true, and a mode other than strict", what, b.judge.role.Name)
}

// unknownTable answers alike for a table that does not exist and for one that the role must not learn of.
func (b *binder) unknownTable(name form.Name) {
	if b.judge == nil {
		b.unknown(ObjectTable, "table %q does not exist", name)
		return
	}
	var names []string
	for relation := range b.judge.granted {
		if b.schema.find(form.Name{Name: relation.Name}, b.path) == relation {
			names = append(names, relation.Name)
		} else {
			names = append(names, relation.QualifiedName())
		}
	}
	slices.Sort(names)
	b.unknown(ObjectTable, "table %q does not exist or is not granted to role %s%s", name, b.judge.role.Name,
		cmp.Or(didYouMean(name.Name, names), withPrefix(name.Name, names)))
}
