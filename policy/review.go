package policy

import (
	"slices"
	"strings"
)

// This file answers the questions of someone who reviews a config. Its answers may name anything, so they are not for clients.

// A ViewReview is what a view's own definition does.
type ViewReview struct {
	// Closed says why its columns cannot be traced, or is empty.
	Closed string
	// Named are the relations in its text, and Beneath adds those under them. A materialized view has neither.
	Named, Beneath []*Relation
	Calls          []*Function
	// Filters says that a condition in it leaves rows out.
	Filters bool
}

// Review describes a view.
func (s *Schema) Review(view *Relation) ViewReview {
	t := s.trace(view)
	return ViewReview{Closed: t.cause, Named: t.named, Beneath: t.beneath, Calls: t.conduct.calls, Filters: t.conduct.filters}
}

// Lineage gives the qualified base columns that a relation's column shows or is computed from.
func (s *Schema) Lineage(relation *Relation, column int) []string {
	return s.trace(relation).columns[column].lineage()
}

// IsSensitive reports whether a rule covers a column or what it comes from, whatever the role.
func (s *Schema) IsSensitive(relation *Relation, column int) bool {
	return s.trace(relation).columns[column].secret != nil
}

// Ruled lists the relations in which a pattern matches a column.
func (s *Schema) Ruled(pattern ColumnPattern) []*Relation {
	var ruled []*Relation
	for _, r := range s.catalog.Relations {
		matches := func(c Column) bool { return matchesFolded(pattern.Column, c.Name) }
		if !r.System && pattern.table().covers(s.catalog.Database, r.Schema, r.Name) && slices.ContainsFunc(r.Columns, matches) {
			ruled = append(ruled, r)
		}
	}
	return ruled
}

// BrokenRules describes the sensitive rules that close a table or the connection.
func (s *Schema) BrokenRules() []string { return s.problems }

// Referrers lists the tables with a foreign key to a table.
func (s *Schema) Referrers(table *Relation) []*Relation {
	var tables []*Relation
	for _, r := range s.referrers[table] {
		tables = append(tables, r.table)
	}
	return tables
}

// IsDefaultPath reports whether a session's search path finds what a new session's would.
func (j *Judge) IsDefaultPath(setting string) bool {
	return slices.Equal(j.pathOf(setting), j.defaultPath)
}

// Granted reports whether the role's patterns grant a relation, even a closed one.
func (j *Judge) Granted(relation *Relation) bool { return j.granted[relation] }

// Functions lists the user-defined functions that the role may call.
func (j *Judge) Functions() []*Function {
	var listed []*Function
	for _, function := range j.schema.catalog.Functions {
		if function.Provenance == UserDefined && j.mayCall(function) {
			listed = append(listed, function)
		}
	}
	return listed
}

// Steering names the columns that are masked for the role, and by which a view picks or orders its rows.
func (j *Judge) Steering(view *Relation) []string {
	var names []string
	for _, r := range append([]*Relation{view}, j.schema.trace(view).beneath...) {
		if steers := j.schema.trace(r).conduct.steers; steers != nil {
			for _, l := range steers.labels {
				if !j.lists(j.role.Reveal, l.origin) {
					names = union(names, []string{l.relation.QualifiedName() + "." + l.name()})
				}
			}
		}
	}
	return names
}

// Matches reports whether one of the role's table patterns applies to any relation here.
func (j *Judge) Matches(pattern TablePattern) bool {
	if !pattern.Exclude {
		return j.inDatabase(pattern) && len(j.matching(pattern)) > 0
	}
	return slices.ContainsFunc(j.schema.catalog.Relations, func(r *Relation) bool { return pattern.covers(j.schema.catalog.Database, r.Schema, r.Name) })
}

// MatchesFunction reports whether an entry of a role's functions names any here.
func (j *Judge) MatchesFunction(listed string) bool {
	pattern, err := ParseTablePattern(listed)
	return err == nil && slices.ContainsFunc(j.schema.catalog.Functions, func(f *Function) bool { return j.grants(pattern, f.Schema, f.Name, matchesFolded) })
}

// OpenNames reports whether a schema has names that the role's patterns would grant and that nothing has yet,
// and whether they grant every name there.
func (j *Judge) OpenNames(schema string) (some, all bool) {
	excludes := false
	for _, pattern := range j.role.Tables {
		anyTable := pattern
		anyTable.Table = "*"
		switch {
		case pattern.Exclude:
			excludes = excludes || anyTable.covers(j.schema.catalog.Database, schema, "")
		case j.inDatabase(pattern) && j.grants(anyTable, schema, "", matchesFolded):
			some, all = some || hasWildcard(pattern.Table) || !j.Matches(pattern), all || pattern.Table == "*"
		}
	}
	return some, all && !excludes
}

// GrantsIn reports whether the pattern names a database, and is no exclusion.
func (p TablePattern) GrantsIn(database string) bool {
	return !p.Exclude && p.Database != "" && matchesFolded(p.Database, database)
}

func (p TablePattern) String() string {
	name := strings.TrimLeft(p.Database+"."+p.Schema+"."+p.Table, ".")
	if p.Exclude {
		return "!" + name
	}
	return name
}

// Suggestion gives a clause that names the relation nearest to a pattern's table, or nothing.
func (s *Schema) Suggestion(pattern TablePattern) string {
	var names []string
	for _, relation := range s.catalog.Relations {
		if !relation.System {
			names = append(names, relation.QualifiedName())
		}
	}
	return didYouMean(pattern.Table, names)
}
