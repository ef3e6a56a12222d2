package sharing

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/config"
)

// longestAdvice keeps a typo from printing the names of 5,000 tables.
const longestAdvice = 400

// ParseEnd reads how long to share: "today", or a span such as "1h".
func ParseEnd(text string, now time.Time) (time.Time, error) {
	if strings.EqualFold(text, "today") {
		return endOfDay(now), nil
	}
	span, err := time.ParseDuration(text)
	if err != nil || span <= 0 {
		return time.Time{}, fmt.Errorf("%q is no length of time; write today, or a span such as 1h or 30m", text)
	}
	return now.Add(span), nil
}

// ParseMask reads the name of a mask.
func ParseMask(text string) (policy.Mask, error) {
	return policy.Mask(text), config.CheckName("mask", policy.Mask(text), policy.Masks)
}

// FindPlace finds the database, schema or table that a person typed. The parts before the last may be left out.
func (t *Tree) FindPlace(name string) (policy.Place, error) {
	places := map[policy.Place][]string{}
	for _, database := range t.Databases {
		places[database.Place] = []string{PlaceName(database.Place)}
		for _, table := range database.Tables {
			p := table.Place
			places[p] = []string{p.Database, p.Schema, p.Table}
			places[policy.Place{Database: p.Database, Schema: p.Schema}] = []string{p.Database, p.Schema}
		}
	}
	return find(name, "granted database or table", places)
}

// FindColumn finds the column that a person typed, as table.column or in full.
func (t *Tree) FindColumn(name string) (policy.ColumnPattern, error) {
	columns := map[policy.ColumnPattern][]string{}
	for _, database := range t.Databases {
		for _, table := range database.Tables {
			for _, column := range table.Columns {
				columns[table.Column(column.Name)] = []string{table.Place.Database, table.Schema, table.Name + "." + column.Name}
			}
		}
	}
	return find(name, "column of a granted table", columns)
}

// FindMarked finds a marked column, even one that has since been dropped.
func (a Access) FindMarked(name string) (policy.ColumnPattern, error) {
	columns := map[policy.ColumnPattern][]string{}
	for _, rule := range a.Marked {
		c := rule.Column
		columns[c] = []string{c.Database, c.Schema, c.Table + "." + c.Column}
	}
	return find(name, "marked column", columns)
}

// find picks the one candidate whose last parts spell the name. The closest spelling wins: a full name over a short one, and then the exact case.
func find[T comparable](name, what string, candidates map[T][]string) (found T, err error) {
	matches := map[string]T{}
	var shortNames []string
	best := 0
	for candidate, parts := range candidates {
		shortNames = append(shortNames, parts[len(parts)-1])
		closeness := closeness(name, parts)
		if closeness > best {
			best = closeness
			clear(matches)
		}
		if closeness == best && best > 0 {
			matches[Dotted(parts...)], found = candidate, candidate
		}
	}
	switch len(matches) {
	case 0:
		slices.Sort(shortNames)
		advice := config.Suggest(name, slices.Compact(shortNames))
		if len(advice) > longestAdvice {
			advice = "the console's Access page lists them"
		}
		return found, fmt.Errorf("no %s is named %q; %s", what, name, advice)
	case 1:
		return found, nil
	}
	return found, fmt.Errorf("%q could be %s; write it in full", name, strings.Join(slices.Sorted(maps.Keys(matches)), " or "))
}

func closeness(name string, parts []string) int {
	for i := range parts {
		spelt, closeness := Dotted(parts[i:]...), 1
		if !strings.EqualFold(spelt, name) {
			continue
		}
		if spelt == name {
			closeness++
		}
		if i == 0 {
			closeness += 2
		}
		return closeness
	}
	return 0
}

// Describe says, in lines for a terminal, what is shared of a connection.
func (a Access) Describe(connection *config.Connection, now time.Time) []string {
	position := TurnOff(connection.Name)
	if a.Shared(connection, now) {
		position = TurnOn(connection.Name, a.Until)
	}
	lines := []string{connection.Name + ": " + position.Summary}
	if a.Narrowed {
		lines = append(lines, "  "+NarrowTo(connection.Name, a.Places).Summary)
	}
	for _, rule := range a.Marked {
		lines = append(lines, "  "+Mark(connection.Name, rule.Column, rule.Mask).Summary)
	}
	return lines
}
