package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/sqlward/sqlward/policy"
)

// A Surveyor is a session that reads a catalog, in three steps of rising cost.
type Surveyor interface {
	// Version is cheap enough to ask for every second.
	Version(ctx context.Context) (Version, error)
	Survey(ctx context.Context) (Survey, error)
	Close()
}

// A Version changes with any DDL.
type Version struct {
	Text string
	// Exact says that it changes with nothing else. Otherwise it is a hint, and a survey's digest has the last word.
	Exact bool
}

// A Survey looks at all that an exact version would not show, such as the sizes of tables.
type Survey struct {
	Digest string
	// Load gives a catalog that is at least as new as the survey, with its relations in the order of SortRelations.
	Load func(ctx context.Context) (*policy.Catalog, error)
}

// A Name is that of a table or a function, with its schema.
type Name struct{ Schema, Name string }

// Compare orders names by schema, and then by name.
func (n Name) Compare(other Name) int {
	return cmp.Or(cmp.Compare(n.Schema, other.Schema), cmp.Compare(n.Name, other.Name))
}

// LoadCatalog reads a catalog once.
func LoadCatalog(ctx context.Context, session Surveyor) (*policy.Catalog, error) {
	survey, err := session.Survey(ctx)
	if err != nil {
		return nil, err
	}
	return survey.Load(ctx)
}

// SortRelations orders a catalog by schema and name.
func SortRelations(catalog *policy.Catalog) {
	slices.SortFunc(catalog.Relations, (*policy.Relation).Compare)
}

// FindRelation looks in a sorted catalog for exactly that name, and gives nil if it is not there.
func FindRelation(catalog *policy.Catalog, schema, name string) *policy.Relation {
	if i, found := slices.BinarySearchFunc(catalog.Relations, &policy.Relation{Schema: schema, Name: name}, (*policy.Relation).Compare); found {
		return catalog.Relations[i]
	}
	return nil
}

// Texts keeps one copy of each text, since most names and types in a catalog repeat.
type Texts map[string]string

// Of gives the copy of a driver's bytes.
func (t Texts) Of(cell []byte) string {
	text, known := t[string(cell)]
	if !known {
		text = string(cell)
		t[text] = text
	}
	return text
}
