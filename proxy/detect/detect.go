// Package detect guesses which columns are sensitive, from their names, their types and a sample of their values.
// It keeps no value and reports none.
package detect

import (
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
	// Document is JSON that holds one of the others.
	Document Kind = "JSON with sensitive fields"
)

// A Finding is a column that looks sensitive.
type Finding struct {
	Table  *policy.Relation
	Column string
	Kind   Kind
	Mask   policy.Mask
}

// A Report is what a search found.
type Report struct {
	// Findings are in the catalog's order.
	Findings []Finding
	// Unsampled has an error for each table that was judged by names and types alone.
	Unsampled []error
}

// A Sampler reads some values of a table's columns as text, a slice for each row. NULL is empty.
type Sampler interface {
	Sample(ctx context.Context, table *policy.Relation, columns []string, rows int) ([][]string, error)
}

const sampleRows = 50

// A place is one column, by its index in its table.
type place struct {
	table  *policy.Relation
	column int
}

// Search examines tables. Once ctx ends it samples no more, and goes on by names and types.
// Views and partitions need no search, since masks follow the data into them.
func Search(ctx context.Context, tables []*policy.Relation, sampler Sampler) Report {
	var report Report
	links := foreignKeyLinks(tables)
	kinds := map[place]Kind{}
	for _, table := range tables {
		undecided := judgeNames(table, links, kinds)
		if err := judgeSample(ctx, table, undecided, sampler, kinds); err != nil {
			report.Unsampled = append(report.Unsampled, fmt.Errorf("%s: %w", table.QualifiedName(), err))
		}
	}
	spread(kinds, links)
	for _, table := range tables {
		for i, column := range table.Columns {
			if kind := kinds[place{table, i}]; kind != "" {
				mask := maskFor(kind, len(links[place{table, i}]) > 0)
				report.Findings = append(report.Findings, Finding{Table: table, Column: column.Name, Kind: kind, Mask: mask})
			}
		}
	}
	return report
}

// judgeNames records the columns that their name or type gives away, and lists those that only values could.
func judgeNames(table *policy.Relation, links map[place][]place, kinds map[place]Kind) (undecided []int) {
	for i, column := range table.Columns {
		storage := storageOf(column)
		isKey := len(links[place{table, i}]) > 0 || slices.Contains(table.PrimaryKey, i)
		kind := kindOfName(table.Name, column.Name, storage)
		switch {
		case column.Generated && len(column.GeneratedFrom) > 0 && kind == "":
			// It is masked if its sources are.
		case isKey && storage&(number|uuid) != 0 && kind != NationalID && kind != Token:
			// A surrogate key tells nothing, whatever it is called, and joins need it.
		case kind != "":
			kinds[place{table, i}] = kind
		case storage == network:
			kinds[place{table, i}] = IPAddress
		case storage&(text|document) != 0:
			undecided = append(undecided, i)
		}
	}
	return undecided
}

func judgeSample(ctx context.Context, table *policy.Relation, columns []int, sampler Sampler, kinds map[place]Kind) error {
	// Reading a foreign table would reach another system.
	if len(columns) == 0 || table.Kind == policy.ForeignTable {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	rows, err := sampler.Sample(ctx, table, table.ColumnNames(columns), sampleRows)
	if err != nil {
		return err
	}
	for i, column := range columns {
		values := make([]string, len(rows))
		for j, row := range rows {
			values[j] = row[i]
		}
		if kind := kindOfValues(values); kind != "" {
			kinds[place{table, column}] = kind
		}
	}
	return nil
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
			if kinds[linked] == "" {
				kinds[linked] = kinds[queue[0]]
				queue = append(queue, linked)
			}
		}
	}
}

// maskFor gives a key a pseudonym whatever it holds, so that tables can still be joined by it.
func maskFor(kind Kind, joins bool) policy.Mask {
	switch {
	case kind == Email || joins:
		return policy.Pseudonym
	case kind == Card || kind == BankAccount:
		return policy.Last4
	}
	return policy.Redact
}
