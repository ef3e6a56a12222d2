package policy

// Partitions and inheritance let several tables share rows.

func parents(relation *Relation) []*Relation {
	if relation.PartitionOf != nil {
		return []*Relation{relation.PartitionOf}
	}
	return relation.Inherits
}

// reach lists a relation and all that next leads to from it, each once.
func reach(start *Relation, next func(*Relation) []*Relation) []*Relation {
	found := []*Relation{start}
	if len(next(start)) == 0 {
		return found
	}
	seen := map[*Relation]bool{start: true}
	for i := 0; i < len(found); i++ {
		for _, relation := range next(found[i]) {
			if !seen[relation] {
				seen[relation] = true
				found = append(found, relation)
			}
		}
	}
	return found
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
