package policy

import (
	"errors"
	"strings"
)

// A TablePattern grants or excludes tables: table, schema.table or database.schema.table.
// A part that was not written is empty, and * in a part stands for any run of characters.
type TablePattern struct {
	Database, Schema, Table string
	Exclude                 bool
}

// A ColumnPattern names columns: a table pattern followed by .column.
type ColumnPattern struct {
	Database, Schema, Table, Column string
}

// A SensitiveRule gives the mask of the columns that match it.
type SensitiveRule struct {
	Column ColumnPattern
	Mask   Mask
	Source RuleSource
}

// A RuleSource says where a rule comes from. Rules are applied in this order, and none can weaken an earlier one's mask.
type RuleSource int

const (
	// Listed rules are the config's.
	Listed RuleSource = iota
	// Guessed rules are for one column that looks sensitive. They pass over it if a listed rule reaches it, by any route.
	Guessed
	// Marked rules are those that people have added since.
	Marked
)

// ParseTablePattern reads a pattern as the config file has it. A leading ! excludes.
func ParseTablePattern(text string) (TablePattern, error) {
	text, exclude := strings.CutPrefix(strings.TrimSpace(text), "!")
	parts, ok := splitName(text, 1, 3)
	if !ok {
		return TablePattern{}, errors.New("write it as table, schema.table or database.schema.table")
	}
	return TablePattern{Database: parts[0], Schema: parts[1], Table: parts[2], Exclude: exclude}, nil
}

// ParseColumnPattern reads a pattern as the config file has it.
func ParseColumnPattern(text string) (ColumnPattern, error) {
	parts, ok := splitName(text, 2, 4)
	if !ok {
		return ColumnPattern{}, errors.New("write it as table.column, schema.table.column or database.schema.table.column")
	}
	return ColumnPattern{Database: parts[0], Schema: parts[1], Table: parts[2], Column: parts[3]}, nil
}

// splitName cuts a name at the dots outside double quotes, and pads it on the left to the most parts allowed.
func splitName(text string, fewest, most int) ([]string, bool) {
	var parts []string
	start, quoted := 0, false
	for i, c := range text + "." {
		if c == '"' {
			quoted = !quoted
		}
		if c != '.' || quoted {
			continue
		}
		part := strings.TrimSpace(text[start:i])
		if len(part) >= 2 && part[0] == '"' && part[len(part)-1] == '"' {
			part = strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
		}
		if part == "" {
			return nil, false
		}
		parts, start = append(parts, part), i+1
	}
	if quoted || len(parts) < fewest || len(parts) > most {
		return nil, false
	}
	return append(make([]string, most-len(parts)), parts...), true
}

func (p ColumnPattern) String() string {
	return strings.TrimLeft(strings.Join([]string{p.Database, p.Schema, p.Table, p.Column}, "."), ".")
}

func (p ColumnPattern) table() TablePattern {
	return TablePattern{Database: p.Database, Schema: p.Schema, Table: p.Table}
}

// covers matches widely, as a protection should: in any letter case, and anywhere that a part is left out.
func (p TablePattern) covers(database, schema, table string) bool {
	return matchesFolded(p.Table, table) &&
		(p.Schema == "" || matchesFolded(p.Schema, schema)) &&
		(p.Database == "" || matchesFolded(p.Database, database))
}

func (p ColumnPattern) covers(database, schema, table, column string) bool {
	return matchesFolded(p.Column, column) && p.table().covers(database, schema, table)
}

func hasWildcard(pattern string) bool { return strings.Contains(pattern, "*") }

func matchesFolded(pattern, name string) bool {
	if !hasWildcard(pattern) {
		return strings.EqualFold(pattern, name)
	}
	return matches(strings.ToLower(pattern), strings.ToLower(name))
}

// matches takes * for any run of characters. Unlike path.Match, it gives no other character a meaning.
func matches(pattern, name string) bool {
	prefix, pattern, wild := strings.Cut(pattern, "*")
	name, ok := strings.CutPrefix(name, prefix)
	if !ok || !wild {
		return ok && name == ""
	}
	for {
		part, rest, more := strings.Cut(pattern, "*")
		if !more {
			return strings.HasSuffix(name, part)
		}
		if _, name, ok = strings.Cut(name, part); !ok {
			return false
		}
		pattern = rest
	}
}
