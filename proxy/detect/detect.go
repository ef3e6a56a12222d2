// Package detect guesses which columns are sensitive, from their names, their types and a sample of their values.
// It keeps no value and reports none.
package detect

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sqlward/sqlward/policy"
)

// A Kind is a sort of sensitive data, named as people are told it.
type Kind string

// The kinds that are looked for.
const (
	Email       Kind = "email"
	Phone       Kind = "phone number"
	Card        Kind = "card number"
	BankAccount Kind = "bank account"
	NationalID  Kind = "national id"
	Password    Kind = "password"
	Token       Kind = "token or key"
	BirthDate   Kind = "date of birth"
	Pay         Kind = "pay"
	IPAddress   Kind = "IP address"
	PersonName  Kind = "person's name"
	Address     Kind = "street address"
	// Document is JSON that holds one of the others.
	Document Kind = "JSON with sensitive fields"
)

// IsSuggestion reports whether the kind is only pointed out, since most questions about people need it in plain view.
func (k Kind) IsSuggestion() bool { return k == PersonName || k == Address }

// A Finding is a column that looks sensitive.
type Finding struct {
	Table  *policy.Relation
	Column string
	Kind   Kind
	Mask   policy.Mask
	// byValues says that the definitions alone would have left it in plain view.
	byValues bool
}

// A Report is what a search found.
type Report struct {
	// Findings are in the catalog's order.
	Findings []Finding
	// Unsampled has an error for each table that was judged by names and types alone.
	Unsampled []error
}

// A Selection is some columns of a table, by their indexes.
type Selection struct {
	Table   *policy.Relation
	Columns []int
}

// Rows are values as text, a slice for each row. NULL is empty.
type Rows [][]string

// A Sampler reads some rows of each selection, in one statement.
type Sampler interface {
	Sample(ctx context.Context, selections []Selection, rows int) ([]Rows, error)
}

// Tables lists those of a catalog that hold data of their own, in order. Masks follow the data into views and partitions.
func Tables(catalog *policy.Catalog) []*policy.Relation {
	tables := slices.DeleteFunc(slices.Clone(catalog.Relations), func(r *policy.Relation) bool {
		return r.System || r.IsView() || r.Kind == policy.Sequence || r.PartitionOf != nil
	})
	slices.SortFunc(tables, func(a, b *policy.Relation) int {
		return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name))
	})
	return tables
}

// Rule masks the finding. Its wildcard keeps it from closing a namesake that lacks the column.
func (f Finding) Rule() policy.SensitiveRule {
	column := policy.ColumnPattern{Database: "*", Schema: f.Table.Schema, Table: f.Table.Name, Column: f.Column}
	return policy.SensitiveRule{Column: column, Mask: f.Mask, Source: policy.Guessed}
}

// Rules masks the findings, apart from suggestions. It redacts a column that one of the roles could have filled while it was still plain,
// since the pseudonym of a chosen value tells which secrets equal that value.
func (r Report) Rules(roles ...*policy.Role) []policy.SensitiveRule {
	allowed := func(action policy.Action) bool {
		return slices.ContainsFunc(roles, func(role *policy.Role) bool { return role.Decide(action) == policy.Allow })
	}
	defines, stores := allowed(policy.DDL), allowed(policy.Insert) || allowed(policy.Update)
	var rules []policy.SensitiveRule
	for _, f := range r.Findings {
		if f.Mask == policy.Pseudonym && (defines || stores && f.byValues) {
			f.Mask = policy.Redact
		}
		if !f.Kind.IsSuggestion() {
			rules = append(rules, f.Rule())
		}
	}
	return rules
}

// Warning is empty if every table could be sampled.
func (r Report) Warning() string {
	if len(r.Unsampled) == 0 {
		return ""
	}
	return fmt.Sprintf("%d of the tables could not be sampled, so only names and types were judged there; the first: %q", len(r.Unsampled), r.Unsampled[0].Error())
}

// foreignKeyLinks gives, for each column, those that a foreign key ties it to in either direction.
func foreignKeyLinks(tables []*policy.Relation) map[place][]place {
	links := map[place][]place{}
	for _, table := range tables {
		for _, key := range table.ForeignKeys {
			for i, target := range key.TargetColumns {
				from, to := place{table, key.Columns[i]}, place{key.Target, target}
				links[from], links[to] = append(links[from], to), append(links[to], from)
			}
		}
	}
	return links
}

// spread marks the other end of each sensitive key, which holds the same values.
func spread(kinds map[place]Kind, links map[place][]place) {
	var queue []place
	for p := range kinds {
		queue = append(queue, p)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, linked := range links[queue[0]] {
			if kinds[linked] == "" || kinds[linked].IsSuggestion() && !kinds[queue[0]].IsSuggestion() {
				kinds[linked] = kinds[queue[0]]
				queue = append(queue, linked)
			}
		}
	}
}

// maskFor gives a key a pseudonym whatever it holds, so that tables can still be joined by it.
func maskFor(kind Kind, joins bool) policy.Mask {
	switch {
	case kind == Email || kind == PersonName || joins:
		return policy.Pseudonym
	case kind == Card || kind == BankAccount:
		return policy.Last4
	}
	return policy.Redact
}
