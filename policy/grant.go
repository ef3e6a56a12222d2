package policy

import (
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy/form"
)

// resolveGrants finds the relations that the role's patterns grant.
func (j *Judge) resolveGrants() {
	for _, pattern := range j.role.Tables {
		if pattern.Exclude || !j.inDatabase(pattern) {
			continue
		}
		for _, relation := range j.matching(pattern) {
			if !j.withheld(relation.Schema, relation.Name) {
				j.granted[relation] = true
				j.grantedSchemas[relation.Schema] = true
			}
		}
	}
}

// matching gives the relations that a grant names exactly, and those it names in another letter case
// where no namesake makes that ambiguous.
func (j *Judge) matching(pattern TablePattern) []*Relation {
	var found []*Relation
	namesakes := map[string]int{}
	folded := func(r *Relation) string { return strings.ToLower(r.QualifiedName()) }
	for _, relation := range j.schema.catalog.Relations {
		if j.grants(pattern, relation.Schema, relation.Name, matchesFolded) &&
			(!relation.System || !hasWildcard(pattern.Schema+pattern.Table)) {
			found = append(found, relation)
			namesakes[folded(relation)]++
		}
	}
	return slices.DeleteFunc(found, func(r *Relation) bool {
		return namesakes[folded(r)] > 1 && !j.grants(pattern, r.Schema, r.Name, matches)
	})
}

func (j *Judge) grants(pattern TablePattern, schema, name string, match func(pattern, name string) bool) bool {
	if !match(pattern.Table, name) {
		return false
	}
	if pattern.Schema == "" {
		return slices.Contains(j.schema.catalog.SearchPath, schema)
	}
	return match(pattern.Schema, schema)
}

func (j *Judge) inDatabase(pattern TablePattern) bool {
	if pattern.Database == "" {
		return j.schema.catalog.IsDefault
	}
	return matchesFolded(pattern.Database, j.schema.catalog.Database)
}

// withheld reports whether an exclusion, or a person's narrowing, takes a table out of the grants.
func (j *Judge) withheld(schema, name string) bool {
	return j.excluded(schema, name) || !j.role.Within.Holds(Place{j.schema.catalog.Database, schema, name})
}

func (j *Judge) excluded(schema, name string) bool {
	return slices.ContainsFunc(j.role.Tables, func(pattern TablePattern) bool {
		return pattern.Exclude && pattern.covers(j.schema.catalog.Database, schema, name)
	})
}

// mayCreate reports whether a new relation's name falls under a grant.
func (j *Judge) mayCreate(schema, name string) bool {
	return !j.withheld(schema, name) && slices.ContainsFunc(j.role.Tables, func(pattern TablePattern) bool {
		return !pattern.Exclude && j.inDatabase(pattern) && j.grants(pattern, schema, name, matchesFolded)
	})
}

// maySearch reports whether a schema may be put on the search path.
func (j *Judge) maySearch(schema string) bool {
	return j.grantedSchemas[schema] || slices.Contains(j.defaultPath, schema)
}

func (j *Judge) mayCall(function *Function) bool {
	return j.role.Mode != Strict && slices.ContainsFunc(j.role.Functions, func(listed string) bool {
		pattern, err := ParseTablePattern(listed)
		return err == nil && !pattern.Exclude && j.grants(pattern, function.Schema, function.Name, matchesFolded)
	})
}

// seesCatalog reports whether the role may learn the names of things that it is not granted.
func (j *Judge) seesCatalog() bool { return j.role.Catalog && j.role.Mode != Strict }

// MayConnect reports whether the role has any grant in this database.
func (j *Judge) MayConnect() bool {
	if !j.role.Within.reach(j.schema.catalog.Database) {
		return false
	}
	return len(j.granted) > 0 || slices.ContainsFunc(j.role.Tables, func(pattern TablePattern) bool {
		return !pattern.Exclude && j.inDatabase(pattern) && !hasWildcard(pattern.Database)
	})
}

// Relations lists the tables and views that the role can use, by schema and name. The caller must not change the list.
func (j *Judge) Relations() []*Relation { return j.relations() }

func (j *Judge) listRelations() []*Relation {
	if j.schema.closed != nil {
		return nil
	}
	var open []*Relation
	for relation := range j.granted {
		closed := j.schema.closedTables[relation] != nil || relation.IsView() && j.schema.trace(relation).closed != nil
		if !closed && !relation.System && relation.Kind != Sequence && j.secretPartitionKey(relation) == nil {
			open = append(open, relation)
		}
	}
	slices.SortFunc(open, (*Relation).Compare)
	return open
}

// MaskOf gives the role's mask for a column, by its index in Columns. It is empty for a plain one.
func (j *Judge) MaskOf(relation *Relation, column int) Mask {
	if relation.IsView() || relation.System {
		return j.columns(relation)[column].secret.mask()
	}
	at := origin{relation, column}
	return j.narrow(at, j.schema.secrets[at]).mask()
}

// columns gives a relation's columns with the secrets that they hold from this role.
func (j *Judge) columns(relation *Relation) []column {
	if known, ok := j.seen.Load(relation); ok {
		return known.([]column)
	}
	columns := j.schema.trace(relation).columns
	if relation.System {
		columns = hide(columns, j.schema.resolver.System(relation, j.seesCatalog()).Hidden)
	} else if hasSecret(columns) {
		columns = slices.Clone(columns)
		for i := range columns {
			columns[i].secret = j.narrow(columns[i].origin, columns[i].secret)
		}
	}
	j.seen.Store(relation, columns)
	return columns
}

func hide(columns []column, names []string) []column {
	columns = slices.Clone(columns)
	for i := range columns {
		if slices.Contains(names, columns[i].name) {
			columns[i].secret = &secret{labels: []label{{columns[i].origin, Redact}}}
		}
	}
	return columns
}

// narrow applies the role's reveal and match keys to the secret of a column.
func (j *Judge) narrow(at origin, whole *secret) *secret {
	if whole == nil || j.lists(j.role.Reveal, at) {
		return nil
	}
	kept := &secret{computed: whole.computed}
	kept.labels = slices.DeleteFunc(slices.Clone(whole.labels), func(l label) bool { return j.lists(j.role.Reveal, l.origin) })
	if len(kept.labels) == 0 {
		return nil
	}
	unlisted := func(l label) bool { return !j.lists(j.role.Match, l.origin) }
	kept.matchable = kept.mask() == Pseudonym && (j.lists(j.role.Match, at) || !slices.ContainsFunc(kept.labels, unlisted))
	return kept
}

func (j *Judge) lists(patterns []ColumnPattern, at origin) bool {
	return slices.ContainsFunc(patterns, func(pattern ColumnPattern) bool {
		return slices.ContainsFunc(withAncestors(at.relation), func(r *Relation) bool {
			return pattern.covers(j.schema.catalog.Database, r.Schema, r.Name, at.name())
		})
	})
}

// secretPartitionKey gives the secret, if any, that decides which rows a partition holds.
func (j *Judge) secretPartitionKey(partition *Relation) *secret {
	for parent := partition.PartitionOf; parent != nil; parent = parent.PartitionOf {
		for _, key := range parent.PartitionKey {
			if found := j.columns(parent)[key].secret; found != nil {
				return found
			}
		}
	}
	return nil
}

// shortName is the name by which a session on the default search path knows a relation.
func (j *Judge) shortName(relation *Relation) string {
	if j.schema.find(form.Name{Name: relation.Name}, j.defaultPath) == relation {
		return relation.Name
	}
	return relation.QualifiedName()
}
