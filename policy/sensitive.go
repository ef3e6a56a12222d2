package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// applyRules finds every sensitive column of the tables. Those of a view are found when it is traced.
func (s *Schema) applyRules() {
	named := map[string][]*Relation{}
	for _, relation := range s.catalog.Relations {
		key := caseless(relation.Name)
		named[key] = append(named[key], relation)
	}
	ruled := map[origin]bool{}
	for _, source := range []RuleSource{Listed, Guessed, Marked} {
		earlier := maps.Clone(s.secrets)
		for _, rule := range s.rules {
			switch {
			case rule.Source != source:
			case hasWildcard(rule.Column.Table):
				s.apply(rule, s.catalog.Relations, earlier)
			default:
				s.apply(rule, named[caseless(rule.Column.Table)], earlier)
			}
		}
		for at, now := range s.secrets {
			ruled[at] = ruled[at] || now != earlier[at]
		}
		for _, table := range s.catalog.Relations {
			s.lendToReferrers(table, ruled)
		}
	}
}

// caseless is the same for names that strings.EqualFold takes as equal.
func caseless(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// apply labels the columns that a rule matches, and closes what it should have matched.
func (s *Schema) apply(rule SensitiveRule, candidates []*Relation, earlier map[origin]*secret) {
	var lacking []*Relation
	matched := false
	for _, relation := range candidates {
		if relation.System || !rule.Column.table().covers(s.catalog.Database, relation.Schema, relation.Name) {
			continue
		}
		if s.labelColumns(relation, rule, earlier) {
			matched = true
		} else {
			lacking = append(lacking, relation)
		}
	}
	if !s.mustMatch(rule.Column) {
		return
	}
	if !matched && len(lacking) == 0 {
		s.closeAll(rule.Column)
	}
	for _, relation := range lacking {
		// A namesake in another schema must not hide that the column has gone from the table that was meant.
		if !matched || slices.Contains(s.catalog.SearchPath, relation.Schema) {
			s.closeTable(relation, rule.Column)
		}
	}
}

func (s *Schema) labelColumns(relation *Relation, rule SensitiveRule, earlier map[origin]*secret) (matched bool) {
	for i := range relation.Columns {
		if !matchesFolded(rule.Column.Column, relation.Columns[i].Name) {
			continue
		}
		matched = true
		// A child adds nothing to a parent's column that the same rule matches.
		if slices.ContainsFunc(parents(relation), func(parent *Relation) bool {
			return rule.Column.table().covers(s.catalog.Database, parent.Schema, parent.Name) && s.columnIndex(parent, relation.Columns[i].Name) >= 0
		}) {
			continue
		}
		if at := (origin{relation, i}); rule.Source != Guessed || earlier[at] == nil {
			s.spread(at, &secret{labels: []label{{at, rule.Mask}}})
		}
	}
	return matched
}

// spread carries a secret to the same column of parents and children, and to the columns generated from it.
func (s *Schema) spread(at origin, added *secret) {
	joined := s.secrets[at].join(added)
	if joined == s.secrets[at] {
		return
	}
	s.secrets[at] = joined
	for _, relative := range slices.Concat(parents(at.relation), s.children[at.relation]) {
		if i := s.columnIndex(relative, at.name()); i >= 0 {
			s.spread(origin{relative, i}, added)
		}
	}
	for i := range at.relation.Columns {
		if slices.Contains(at.relation.Columns[i].GeneratedFrom, at.column) {
			s.spread(origin{at.relation, i}, added.derived())
		}
	}
}

// lendToReferrers carries a table's secrets to the foreign keys that copy them, unless those have a rule of their own.
// Nothing travels the other way: a secret choice from a list does not make the list a secret.
func (s *Schema) lendToReferrers(table *Relation, ruled map[origin]bool) {
	for _, r := range s.referrers[table] {
		for i, column := range r.key.Columns {
			at, copied := origin{r.table, column}, s.secrets[origin{table, r.key.TargetColumns[i]}]
			if ruled[at] || s.secrets[at].join(copied) == s.secrets[at] {
				continue
			}
			s.spread(at, copied)
			for _, holder := range s.kin(r.table) {
				s.keyHolders[holder] = true
				s.lendToReferrers(holder, ruled)
			}
		}
	}
}

// mustMatch reports whether a pattern names one column that should exist in this database.
func (s *Schema) mustMatch(pattern ColumnPattern) bool {
	if hasWildcard(pattern.String()) {
		return false
	}
	if pattern.Database == "" {
		return s.catalog.IsDefault
	}
	return s.catalog.Database == "" || matchesFolded(pattern.Database, s.catalog.Database)
}

func (s *Schema) closeAll(pattern ColumnPattern) {
	s.problems = append(s.problems, fmt.Sprintf(
		"the sensitive rule %s matches no table, so the connection is closed%s", pattern, s.Suggestion(pattern.table())))
	if s.closed == nil {
		s.closed = Refuse(NotShared, "the connection is closed, because the sensitive rule %s matches no table; its owner must correct the rule", pattern)
	}
}

func (s *Schema) closeTable(relation *Relation, pattern ColumnPattern) {
	names := columnNames(s.ownColumns(relation))
	s.problems = append(s.problems, fmt.Sprintf("the sensitive rule %s matches no column, so %s is closed%s",
		pattern, relation.QualifiedName(), didYouMean(pattern.Column, names)))
	for _, relative := range s.kin(relation) {
		s.closedTables[relative] = Refuse(NotShared,
			"%s is closed, because the sensitive rule %s matches no column; its owner must correct the rule", relative.QualifiedName(), pattern)
	}
}
