package policy

import (
	"slices"

	"github.com/sqlward/sqlward/policy/form"
)

// list judges a SHOW statement. The server lists all that its account can see, and the verdict says which rows to keep.
func (b *binder) list(s *List, v *Verdict) {
	j := b.judge
	v.Kind, v.Unchecked = KindRead, true
	switch s.Of {
	case Features:
	case Warnings:
		b.step.Op = OpWarnings
	case Settings:
		v.Keep = b.schema.resolver.MayShow
	case Schemas:
		v.Keep = j.MayUse
	case Tables, TableStatus:
		path := b.path
		if s.Name.Schema != "" {
			path = []string{s.Name.Schema}
			b.requireSchema(s.Name.Schema, TableDenied)
		}
		v.Keep = func(name string) bool {
			table := j.schema.find(form.Name{Name: name}, path)
			return j.granted[table] && (s.Of == Tables || j.secretCounter(table) == nil)
		}
	case Structure:
		b.relation(s.Name)
	case Definition:
		if relation := b.relation(s.Name); relation != nil {
			b.showDefinition(relation)
		}
	}
	b.secretive = v.Keep != nil
}

// showDefinition refuses a definition that would name an ungranted table, or hold the password of another server.
func (b *binder) showDefinition(relation *Relation) {
	if relation.Kind == ForeignTable {
		b.refuse(StatementDenied, "the definition of %s can hold a password; use DESCRIBE", relation.Name)
	}
	if counter := b.judge.secretCounter(relation); counter != nil {
		b.refuse(SensitiveUse, "the definition of %s tells the highest value of %s, which is sensitive; use DESCRIBE and SHOW INDEX", relation.Name, b.secretName(*counter))
	}
	named := slices.Clone(b.trace(relation).named)
	for _, key := range relation.ForeignKeys {
		named = append(named, key.Target)
	}
	if !b.judge.seesCatalog() && slices.ContainsFunc(named, func(r *Relation) bool { return !b.judge.granted[r] }) {
		b.refuse(TableDenied, "the definition of %s names a table that role %s is not granted; use DESCRIBE and SHOW INDEX", relation.Name, b.judge.role.Name)
	}
}

// MayUse reports whether a MySQL session may make a database its current one.
func (j *Judge) MayUse(database string) bool {
	path := j.schema.resolver.Path(database)
	return len(path) == 1 && j.maySearch(path[0])
}

func (b *binder) requireSchema(schema string, code Code) {
	if !b.judge.MayUse(schema) {
		b.fail(b.judge.noGrantIn(schema, code))
	}
}
