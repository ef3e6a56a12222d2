package policy

import "slices"

// Partitions and inheritance let several tables share rows.

func parents(relation *Relation) []*Relation {
	if relation.PartitionOf != nil {
		return []*Relation{relation.PartitionOf}
	}
	return relation.Inherits
}

// reach lists a relation and all that next leads to from it, each once.
func reach(start *Relation, next func(*Relation) []*Relation) []*Relation {
	found := relationSet{list: []*Relation{start}}
	for i := 0; i < len(found.list); i++ { //nolint:intrange // the list grows meanwhile
		for _, relation := range next(found.list[i]) {
			found.add(relation)
		}
	}
	return found.list
}

func withAncestors(relation *Relation) []*Relation { return reach(relation, parents) }

func (s *Schema) withDescendants(relation *Relation) []*Relation {
	return reach(relation, func(r *Relation) []*Relation { return s.children[r] })
}

// kin lists the tables that share rows with a table, itself included.
func (s *Schema) kin(relation *Relation) []*Relation {
	return append(s.withDescendants(relation), withAncestors(relation)[1:]...)
}

// keysHold is false for a parent by inheritance, whose children can repeat its keys.
func (s *Schema) keysHold(relation *Relation) bool {
	return relation.Kind == PartitionedTable || len(s.children[relation]) == 0
}

// A relationSet keeps the order in which relations were first added.
type relationSet struct {
	list []*Relation
	// listed is made only once the list is too long to search.
	listed map[*Relation]bool
}

func (s *relationSet) has(relation *Relation) bool {
	if s.listed == nil {
		return slices.Contains(s.list, relation)
	}
	return s.listed[relation]
}

func (s *relationSet) add(relation *Relation) {
	const longestSearched = 32
	if s.has(relation) {
		return
	}
	if s.list = append(s.list, relation); len(s.list) <= longestSearched {
		return
	}
	if s.listed == nil {
		s.listed = map[*Relation]bool{}
	}
	for _, added := range s.list[len(s.listed):] {
		s.listed[added] = true
	}
}
