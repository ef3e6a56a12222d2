package policy

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/sqlward/sqlward/policy/form"
)

// A Schema is a catalog with the lineage of its sensitive columns. It is safe for concurrent use.
type Schema struct {
	dialect  Dialect
	resolver Resolver
	traits   Traits
	catalog  *Catalog
	rules    []SensitiveRule

	byName    map[form.Name]*Relation
	byID      map[uint32]*Relation
	byRowType map[TypeID]*Relation
	types     map[TypeID]*Type
	children  map[*Relation][]*Relation
	referrers map[*Relation][]referrer

	// secrets holds what the rules say of each column, before views are followed.
	secrets map[origin]*secret
	// keyHolders are the tables with a column that is sensitive only through its foreign key.
	keyHolders   map[*Relation]bool
	closed       *Refusal
	closedTables map[*Relation]*Refusal
	problems     []string

	// Relations are traced on first use, one at a time.
	tracing sync.Mutex
	traces  sync.Map
	started map[*Relation]bool
}

// A referrer is a foreign key, seen from the table that it refers to.
type referrer struct {
	table *Relation
	key   *ForeignKey
}

// NewSchema applies the sensitive rules to a catalog.
func NewSchema(dialect Dialect, catalog *Catalog, rules []SensitiveRule) *Schema {
	resolver := dialect.Resolver(catalog)
	s := &Schema{
		dialect: dialect, resolver: resolver, traits: resolver.Traits(), catalog: catalog, rules: RulesInForce(catalog, rules),
		byName: map[form.Name]*Relation{}, byID: map[uint32]*Relation{}, byRowType: map[TypeID]*Relation{},
		types: map[TypeID]*Type{}, children: map[*Relation][]*Relation{}, referrers: map[*Relation][]referrer{},
		secrets: map[origin]*secret{}, keyHolders: map[*Relation]bool{},
		closedTables: map[*Relation]*Refusal{}, started: map[*Relation]bool{},
	}
	for _, t := range catalog.Types {
		s.types[t.ID] = t
	}
	for _, relation := range catalog.Relations {
		s.index(relation)
	}
	s.applyRules()
	return s
}

func (s *Schema) index(relation *Relation) {
	s.byName[s.key(relation.Schema, relation.Name)] = relation
	s.byID[relation.ID] = relation
	if rowType := s.types[relation.RowType]; rowType != nil {
		s.byRowType[rowType.ID] = relation
		if rowType.Array != 0 {
			s.byRowType[rowType.Array] = relation
		}
	}
	for _, parent := range parents(relation) {
		s.children[parent] = append(s.children[parent], relation)
	}
	for i := range relation.ForeignKeys {
		key := &relation.ForeignKeys[i]
		s.referrers[key.Target] = append(s.referrers[key.Target], referrer{relation, key})
	}
}

// Closed says why nothing in the database may be used, or is nil.
func (s *Schema) Closed() *Refusal { return s.closed }

// Problems lists what an operator should put right: rules that match nothing, and views that are closed.
func (s *Schema) Problems() []string {
	problems := slices.Clone(s.problems)
	for _, relation := range s.catalog.Relations {
		if !relation.IsView() || relation.System || s.closedTables[relation] != nil {
			continue
		}
		if cause := s.trace(relation).cause; cause != "" {
			problems = append(problems, fmt.Sprintf("the view %s is closed: %s", relation.QualifiedName(), cause))
		}
	}
	return problems
}

func (s *Schema) key(schema, name string) form.Name {
	return form.Name{Schema: s.foldTable(schema), Name: s.foldTable(name)}
}

func (s *Schema) foldTable(name string) string {
	if s.traits.CaseBlindTables {
		return strings.ToLower(name)
	}
	return name
}

// foldColumn is the same for all the names that the server could take for one column's.
func (s *Schema) foldColumn(name string) string {
	if s.traits.CaseBlindColumns {
		return FoldName(name)
	}
	return name
}

func (s *Schema) sameTable(a, b string) bool {
	return a == b || s.traits.CaseBlindTables && strings.EqualFold(a, b)
}

func (s *Schema) sameColumn(a, b string) bool {
	if a == b || !s.traits.CaseBlindColumns {
		return a == b
	}
	_, sure := compareFolded(a, b)
	return sure
}

// columnIndex is -1 if the relation has no such column.
func (s *Schema) columnIndex(relation *Relation, name string) int {
	for i := range relation.Columns {
		if s.sameColumn(relation.Columns[i].Name, name) {
			return i
		}
	}
	return -1
}

// find resolves a relation's name as the server would, or gives nil.
func (s *Schema) find(name form.Name, path []string) *Relation {
	if name.Database != "" && name.Database != s.catalog.Database {
		return nil
	}
	if name.Schema != "" {
		return s.byName[s.key(name.Schema, name.Name)]
	}
	for _, schema := range path {
		if relation := s.byName[s.key(schema, name.Name)]; relation != nil {
			return relation
		}
	}
	return nil
}
