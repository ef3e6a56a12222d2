package detect

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
)

const (
	sampleRows = 50
	// tablesAtOnce are sampled in one round trip.
	tablesAtOnce = 25
)

// A Detector searches one database again and again. It samples a column only until it knows enough of it,
// and what it has once found there it goes on finding. The zero value is ready for use by one goroutine at a time.
type Detector struct {
	sampled map[columnName]sampled
	named   map[typedName]Kind
}

type columnName struct{ schema, table, column string }

type sampled struct {
	kind Kind
	// settled says that the sample was a whole one, so that more rows would not change it.
	settled bool
	// tableRows is the table's size at the time.
	tableRows float64
}

// A place is one column, by its index in its table.
type place struct {
	table  *policy.Relation
	column int
}

// A search is one pass over a catalog.
type search struct {
	links   map[place][]place
	kinds   map[place]Kind
	sampler Sampler
	// earlier is what the last search knew, and next what this one leaves for the next.
	earlier, next Detector
	// Most names and types recur, and are judged only once.
	storages map[string]storage
	generic  map[string]bool
}

// A typedName has a table only if the column's name takes its meaning from that.
type typedName struct {
	table, column string
	storage       storage
}

// Search examines tables once.
func Search(ctx context.Context, tables []*policy.Relation, sampler Sampler) Report {
	return new(Detector).Search(ctx, tables, sampler)
}

// Search examines tables. Once ctx ends it samples no more, and goes on by names and types.
func (d *Detector) Search(ctx context.Context, tables []*policy.Relation, sampler Sampler) Report {
	s := &search{
		links: foreignKeyLinks(tables), kinds: map[place]Kind{}, sampler: sampler,
		earlier: *d, next: Detector{sampled: map[columnName]sampled{}, named: map[typedName]Kind{}},
		storages: map[string]storage{}, generic: map[string]bool{},
	}
	unnamed := make([][]int, len(tables))
	for i, table := range tables {
		unnamed[i] = s.judgeNames(table)
	}
	byName := maps.Clone(s.kinds)
	spread(byName, s.links)
	var undecided []Selection
	for i, table := range tables {
		// Reading a foreign table would reach another system.
		if columns := s.recall(table, unnamed[i]); len(columns) > 0 && table.Kind != policy.ForeignTable {
			undecided = append(undecided, Selection{table, columns})
		}
	}
	var report Report
	for batch := range slices.Chunk(undecided, tablesAtOnce) {
		report.Unsampled = append(report.Unsampled, s.sample(ctx, batch)...)
	}
	*d = s.next
	spread(s.kinds, s.links)
	for _, table := range tables {
		for i, column := range table.Columns {
			at := place{table, i}
			if kind := s.kinds[at]; kind != "" {
				report.Findings = append(report.Findings, Finding{
					Table: table, Column: column.Name, Kind: kind, Mask: maskFor(kind, len(s.links[at]) > 0),
					byValues: byName[at] == "" || byName[at].IsSuggestion(),
				})
			}
		}
	}
	return report
}

// judgeNames records the columns that their name or type gives away, and lists those that only values could.
func (s *search) judgeNames(table *policy.Relation) (undecided []int) {
	for i := range table.Columns {
		column := &table.Columns[i]
		storage := remembered(s.storages, column.Type, func() storage { return storageOf(column) })
		isKey := len(s.links[place{table, i}]) > 0 || slices.Contains(table.PrimaryKey, i)
		switch kind := s.kindOfName(table.Name, column.Name, storage); {
		case column.Generated && len(column.GeneratedFrom) > 0 && kind == "":
			// It is masked if its sources are.
		case isKey && storage&(number|uuid) != 0 && kind != NationalID && kind != Token:
			// A surrogate key tells nothing, whatever it is called, and joins need it.
		case kind.IsSuggestion():
			s.kinds[place{table, i}], undecided = kind, append(undecided, i) // an address may turn out to be an email
		case kind != "":
			s.kinds[place{table, i}] = kind
		case storage == network:
			s.kinds[place{table, i}] = IPAddress
		case storage&(text|document) != 0:
			undecided = append(undecided, i)
		}
	}
	return undecided
}

func (s *search) kindOfName(table, column string, storage storage) Kind {
	if !remembered(s.generic, column, func() bool { return generic(words(column)) }) {
		table = ""
	}
	name := typedName{table, column, storage}
	return remembered(s.next.named, name, func() Kind {
		if kind, known := s.earlier.named[name]; known {
			return kind
		}
		return kindOfName(table, column, storage)
	})
}

func remembered[K comparable, V any](known map[K]V, key K, find func() V) V {
	value, found := known[key]
	if !found {
		value = find()
		known[key] = value
	}
	return value
}

// recall takes over what earlier samples showed, and lists the columns that need a new one.
func (s *search) recall(table *policy.Relation, columns []int) []int {
	return slices.DeleteFunc(columns, func(i int) bool {
		last, found := s.earlier.sampled[nameOf(table, i)]
		holds := found && (last.kind != "" || last.settled || last.tableRows == table.Rows)
		if holds {
			s.note(table, i, last)
		}
		return holds
	})
}

// sample judges a batch by its values, and gives an error for each table that can't be read.
func (s *search) sample(ctx context.Context, batch []Selection) (failures []error) {
	var samples []Rows
	err := ctx.Err()
	if err == nil {
		samples, err = s.sampler.Sample(ctx, batch, sampleRows)
	}
	for i, selection := range batch {
		switch {
		case err == nil:
			s.judgeValues(selection.Table, selection.Columns, samples[i])
		case len(batch) > 1: // one table spoils a whole statement
			failures = append(failures, s.sample(ctx, batch[i:i+1])...)
		default:
			failures = append(failures, fmt.Errorf("%s: %w", selection.Table.QualifiedName(), err))
		}
	}
	return failures
}

func (s *search) judgeValues(table *policy.Relation, columns []int, rows Rows) {
	for i, column := range columns {
		var values []string
		for _, row := range rows {
			if value := strings.TrimSpace(row[i]); value != "" {
				values = append(values, value)
			}
		}
		kind := kindOfValues(values)
		if kind == "" && arePeople(table.Name, table.Columns[column].Name, values) {
			kind = PersonName
		}
		s.note(table, column, sampled{kind: kind, settled: len(values) == sampleRows, tableRows: table.Rows})
	}
}

func (s *search) note(table *policy.Relation, column int, result sampled) {
	if s.next.sampled[nameOf(table, column)] = result; result.kind != "" {
		s.kinds[place{table, column}] = result.kind
	}
}

func nameOf(table *policy.Relation, column int) columnName {
	return columnName{table.Schema, table.Name, table.Columns[column].Name}
}
