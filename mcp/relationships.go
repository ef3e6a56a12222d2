package mcp

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

// keyWords end the name of a column that may refer to a table.
var keyWords = []string{"id", "key", "code", "no", "uuid", "fk", "ref"}

type relationshipsAnswer struct {
	Relationships []jsontext.Value `json:"relationships"`
	paging
}

type relationshipEntry struct {
	From     string `json:"from"`
	To       string `json:"to"`
	Database string `json:"database,omitempty"`
	Guess    bool   `json:"guess,omitzero"`
}

type relationship struct {
	from  *roleapi.Table
	key   roleapi.ForeignKey
	guess bool
}

// A join is a relationship as one call sees it.
type join struct {
	*relationship
	from table
}

func inferRelationships(ctx context.Context, c *call) ([]byte, error) {
	granted, err := c.catalog(ctx)
	if err != nil {
		return nil, err
	}
	wanted := func(j join) bool { return j.from.inScope() }
	if c.Table != "" {
		only, err := granted.find(c.Table)
		if err != nil {
			return nil, err
		}
		granted = catalog{only.database}
		wanted = func(j join) bool { return j.from.Name == only.Name || j.key.Target == only.Name }
	}
	var joins []join
	for _, database := range granted {
		all := database.relationships()
		for i := range all {
			if j := (join{&all[i], table{all[i].from, database}}); wanted(j) {
				joins = append(joins, j)
			}
		}
	}
	entries, next, err := page(joins, c.Offset, func(j join) relationshipEntry {
		return relationshipEntry{From: j.from.withColumns(j.key.Columns), To: j.from.keyTarget(j.key), Database: j.from.database.name, Guess: j.guess}
	})
	if err != nil {
		return nil, err
	}
	return roleapi.Encode(relationshipsAnswer{entries, next})
}

// relationshipsIn gives the declared keys, then the guesses.
func relationshipsIn(schema *roleapi.Schema) []relationship {
	var declared, guessed []relationship
	g := newGuesser(schema)
	for i := range schema.Tables {
		from := &schema.Tables[i]
		for _, key := range from.ForeignKeys {
			declared = append(declared, relationship{from: from, key: key})
		}
		for column := range from.Columns.All() {
			if to := g.guess(from, &column); to != nil {
				key := roleapi.ForeignKey{Columns: []string{column.Name}, Target: to.Name, TargetColumns: to.PrimaryKey}
				guessed = append(guessed, relationship{from: from, key: key, guess: true})
			}
		}
	}
	return append(declared, guessed...)
}

func isForeignKey(t *roleapi.Table, column string) bool {
	return slices.ContainsFunc(t.ForeignKeys, func(key roleapi.ForeignKey) bool { return slices.Contains(key.Columns, column) })
}

// A guesser finds the table that a column is named after. Only a primary key of one unmasked column can be guessed.
type guesser struct {
	// byName has each table under its name in words. byKey has dim_customer under customer, if its key is customer_id.
	byName, byKey map[string][]keyedTable
	// candidates remembers the tables for each column name, since most names recur.
	candidates map[string][]keyedTable
}

type keyedTable struct {
	*roleapi.Table
	keyFamily string
}

func newGuesser(schema *roleapi.Schema) *guesser {
	g := &guesser{byName: map[string][]keyedTable{}, byKey: map[string][]keyedTable{}, candidates: map[string][]keyedTable{}}
	for i := range schema.Tables {
		t := &schema.Tables[i]
		if len(t.PrimaryKey) != 1 {
			continue
		}
		key, found := t.Columns.Find(func(c roleapi.Column) bool { return c.Name == t.PrimaryKey[0] && c.Mask == "" })
		if !found {
			continue
		}
		keyed := keyedTable{t, typeFamily(key.Type)}
		name := strings.Join(words(t.Relation), "_")
		g.byName[name] = append(g.byName[name], keyed)
		if stem := strings.Join(keyStem(t.PrimaryKey[0]), "_"); stem != "" && strings.Contains(name, stem) && !isForeignKey(t, t.PrimaryKey[0]) {
			g.byKey[stem] = append(g.byKey[stem], keyed)
		}
	}
	return g
}

// guess prefers a table in the column's own schema, and gives up if several fit equally well.
func (g *guesser) guess(from *roleapi.Table, column *roleapi.Column) *roleapi.Table {
	candidates := g.candidatesFor(column.Name)
	if len(candidates) == 0 && strings.EqualFold(column.Name, "parent_id") {
		candidates = slices.DeleteFunc(slices.Clone(g.byName[strings.Join(words(from.Relation), "_")]),
			func(t keyedTable) bool { return t.Name != from.Name })
	}
	if len(candidates) == 0 || column.Mask != "" || isForeignKey(from, column.Name) {
		return nil
	}
	var near, far []*roleapi.Table
	for _, to := range candidates {
		switch {
		case to.Name == from.Name && to.PrimaryKey[0] == column.Name:
			return nil
		case to.keyFamily != typeFamily(column.Type):
		case to.Schema == from.Schema:
			near = append(near, to.Table)
		default:
			far = append(far, to.Table)
		}
	}
	if len(near) == 0 {
		near = far
	}
	if len(near) != 1 {
		return nil
	}
	return near[0]
}

// candidatesFor drops words from the left until a table is named: billing_customer_id refers to customers.
func (g *guesser) candidatesFor(column string) []keyedTable {
	candidates, known := g.candidates[column]
	if known {
		return candidates
	}
	for stem := keyStem(column); len(stem) > 0 && candidates == nil; stem = stem[1:] {
		name := strings.Join(stem, "_")
		if candidates = g.byName[name]; candidates == nil {
			candidates = g.byKey[name]
		}
	}
	g.candidates[column] = candidates
	return candidates
}

// keyStem gives the words before the ending of a name such as customer_id, CustomerID or customerid, or none if it has no such ending.
func keyStem(column string) []string {
	parts := words(column)
	if len(parts) == 0 {
		return nil
	}
	last := len(parts) - 1
	if slices.Contains(keyWords, parts[last]) {
		return parts[:last]
	}
	if stem, found := strings.CutSuffix(parts[last], "id"); found {
		return append(parts[:last], singular(stem))
	}
	return nil
}

// typeFamily is the same for types that join without a cast.
func typeFamily(typeName string) string {
	name, _, _ := strings.Cut(strings.ToLower(typeName), "(")
	switch name = strings.TrimSuffix(name, " unsigned"); name {
	case "tinyint", "smallint", "mediumint", "int", "integer", "bigint", "int2", "int4", "int8", "numeric", "decimal":
		return "number"
	case "char", "character", "bpchar", "varchar", "character varying", "text", "citext":
		return "text"
	}
	return name
}
