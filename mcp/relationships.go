package mcp

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

// keyWords end the name of a column that may refer to a table.
var keyWords = []string{"id", "key", "code", "no", "uuid", "fk", "ref"}

type relationshipsAnswer struct {
	Relationships []json.RawMessage `json:"relationships"`
	paging
}

type relationshipEntry struct {
	From     string `json:"from"`
	To       string `json:"to"`
	Database string `json:"database,omitempty"`
	Guess    bool   `json:"guess,omitempty"`
}

type relationship struct {
	from  table
	key   roleapi.ForeignKey
	guess bool
}

func inferRelationships(ctx context.Context, c *call) ([]byte, error) {
	granted, err := c.catalog(ctx)
	if err != nil {
		return nil, err
	}
	wanted := func(r relationship) bool { return r.from.inScope() }
	if c.Table != "" {
		only, err := granted.find(c.Table)
		if err != nil {
			return nil, err
		}
		granted = catalog{only.database}
		wanted = func(r relationship) bool { return r.from.Name == only.Name || r.key.Target == only.Name }
	}
	var found []relationship
	for _, database := range granted {
		found = append(found, slices.DeleteFunc(relationshipsIn(database), func(r relationship) bool { return !wanted(r) })...)
	}
	entries, next, err := page(found, c.Offset, func(r relationship) relationshipEntry {
		return relationshipEntry{From: r.from.withColumns(r.key.Columns), To: r.from.keyTarget(r.key), Database: r.from.database.name, Guess: r.guess}
	})
	if err != nil {
		return nil, err
	}
	return encode(relationshipsAnswer{entries, next})
}

// relationshipsIn gives the declared keys, then the guesses.
func relationshipsIn(database *grantedDatabase) []relationship {
	var declared, guessed []relationship
	g := newGuesser(database)
	for i := range database.Tables {
		from := database.table(i)
		for _, key := range from.ForeignKeys {
			declared = append(declared, relationship{from: from, key: key})
		}
		for j := range from.Columns {
			if to, found := g.guess(from, &from.Columns[j]); found {
				key := roleapi.ForeignKey{Columns: []string{from.Columns[j].Name}, Target: to.Name, TargetColumns: to.PrimaryKey}
				guessed = append(guessed, relationship{from: from, key: key, guess: true})
			}
		}
	}
	return append(declared, guessed...)
}

// A guesser finds the table that a column is named after. Only a primary key of one unmasked column can be guessed.
type guesser struct {
	// byName has each table under its name in words, and under that of its key if that says more than "id".
	byName map[string][]keyedTable
	// candidates remembers the tables for each column name, since most names recur.
	candidates map[string][]keyedTable
}

type keyedTable struct {
	table
	keyFamily string
}

func newGuesser(database *grantedDatabase) *guesser {
	g := &guesser{byName: map[string][]keyedTable{}, candidates: map[string][]keyedTable{}}
	for i := range database.Tables {
		t := database.table(i)
		if len(t.PrimaryKey) != 1 {
			continue
		}
		key := slices.IndexFunc(t.Columns, func(c roleapi.Column) bool { return c.Name == t.PrimaryKey[0] && c.Mask == "" })
		if key < 0 {
			continue
		}
		keyed := keyedTable{t, typeFamily(t.Columns[key].Type)}
		name := strings.Join(words(t.Name.Table), "_")
		g.byName[name] = append(g.byName[name], keyed)
		if stem := strings.Join(keyStem(t.PrimaryKey[0]), "_"); stem != "" && stem != name && strings.Contains(name, stem) {
			g.byName[stem] = append(g.byName[stem], keyed)
		}
	}
	return g
}

// guess prefers a table in the column's own schema, and gives up if several fit equally well.
func (g *guesser) guess(from table, column *roleapi.Column) (table, bool) {
	candidates := g.candidatesFor(column.Name)
	if strings.EqualFold(column.Name, "parent_id") && len(candidates) == 0 {
		candidates = slices.DeleteFunc(slices.Clone(g.byName[strings.Join(words(from.Name.Table), "_")]),
			func(t keyedTable) bool { return t.Name != from.Name })
	}
	if len(candidates) == 0 || column.Mask != "" ||
		slices.ContainsFunc(from.ForeignKeys, func(key roleapi.ForeignKey) bool { return slices.Contains(key.Columns, column.Name) }) {
		return table{}, false
	}
	var near, far []table
	for _, to := range candidates {
		switch {
		case to.Name == from.Name && to.PrimaryKey[0] == column.Name:
			return table{}, false
		case to.keyFamily != typeFamily(column.Type):
		case to.Schema == from.Schema:
			near = append(near, to.table)
		default:
			far = append(far, to.table)
		}
	}
	if len(near) == 0 {
		near = far
	}
	if len(near) != 1 {
		return table{}, false
	}
	return near[0], true
}

// candidatesFor drops words from the left until a table is named: billing_customer_id refers to customers.
func (g *guesser) candidatesFor(column string) []keyedTable {
	candidates, known := g.candidates[column]
	if known {
		return candidates
	}
	for stem := keyStem(column); len(stem) > 0 && candidates == nil; stem = stem[1:] {
		candidates = g.byName[strings.Join(stem, "_")]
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
