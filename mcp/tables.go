package mcp

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

// A listing cuts comments and enums short. describe_table has them whole.
const (
	briefComment = 120
	briefEnum    = 12
)

// smallSchema is how many columns are listed unasked, since they cost fewer tokens than the calls that they save.
const smallSchema = 300

type tablesAnswer struct {
	Tables []jsontext.Value `json:"tables"`
	paging
}

// A tableEntry is what every tool says of a table.
type tableEntry struct {
	Name       string `json:"name"`
	Database   string `json:"database,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Rows       *int64 `json:"rows,omitempty"`
	Partitions int    `json:"partitions,omitzero"`
	Comment    string `json:"comment,omitempty"`
}

// A briefTable has a line for each column, which costs a third of the tokens that an object would.
type briefTable struct {
	tableEntry
	Columns []string `json:"columns,omitempty"`
	// MoreColumns counts those that a search left out.
	MoreColumns int `json:"more_columns,omitzero"`
	// ForeignKeys has those of several columns. The others are on their column's line.
	ForeignKeys []string `json:"foreign_keys,omitempty"`
}

func listTables(ctx context.Context, c *call) ([]byte, error) {
	granted, err := c.catalog(ctx)
	if err != nil {
		return nil, err
	}
	tables, err := inSchema(slices.Collect(granted.tables()), c.Schema)
	if err != nil {
		return nil, err
	}
	withColumns := c.Columns != nil && *c.Columns || c.Columns == nil && columnCount(tables) <= smallSchema
	entries, next, err := page(tables, c.Offset, func(t table) briefTable {
		if withColumns {
			return t.brief(slices.Collect(t.Columns.All()))
		}
		return t.brief(nil)
	})
	if err != nil {
		return nil, err
	}
	return roleapi.Encode(tablesAnswer{entries, next})
}

func columnCount(tables []table) (count int) {
	for _, t := range tables {
		count += t.Columns.Len()
	}
	return count
}

// inSchema keeps the tables of one schema, or all if none is named.
func inSchema(tables []table, schema string) ([]table, error) {
	if schema == "" {
		return tables, nil
	}
	var kept []table
	var schemas []string
	for _, t := range tables {
		if strings.EqualFold(t.Schema, strings.Trim(schema, "\"`")) {
			kept = append(kept, t)
		}
		schemas = append(schemas, t.Schema)
	}
	if len(kept) == 0 {
		return nil, roleapi.Refuse(roleapi.UnknownName, "no table is granted in schema %q; the schemas are: %.1000s",
			schema, strings.Join(slices.Compact(schemas), ", "))
	}
	return kept, nil
}

func (t table) entry() tableEntry {
	entry := tableEntry{Name: t.sqlName(), Database: t.database.name, Kind: t.Kind, Partitions: t.Partitions, Comment: t.Comment}
	if t.Rows >= 0 {
		entry.Rows = &t.Rows
	}
	return entry
}

// brief shows the table with the given columns of it.
func (t table) brief(columns []roleapi.Column) briefTable {
	brief := briefTable{tableEntry: t.entry()}
	brief.Comment = shorten(brief.Comment, briefComment)
	if len(columns) == 0 {
		return brief
	}
	for _, column := range columns {
		brief.Columns = append(brief.Columns, t.columnLine(column))
	}
	brief.MoreColumns = t.Columns.Len() - len(columns)
	for _, key := range t.ForeignKeys {
		if len(key.Columns) > 1 {
			brief.ForeignKeys = append(brief.ForeignKeys, t.database.dialect.nameList(key.Columns)+" -> "+t.keyTarget(key))
		}
	}
	return brief
}

// columnLine reads like `customer_id integer -> customers(id)`.
func (t table) columnLine(column roleapi.Column) string {
	parts := []string{t.database.dialect.name(column.Name), column.Type + enumList(column.Enum)}
	if slices.Contains(t.PrimaryKey, column.Name) {
		parts = append(parts, "PK")
	}
	if column.Mask != "" {
		parts = append(parts, "masked")
	}
	for _, key := range t.ForeignKeys {
		if len(key.Columns) == 1 && key.Columns[0] == column.Name {
			parts = append(parts, "->", t.keyTarget(key))
		}
	}
	if column.Comment != "" {
		parts = append(parts, "--", shorten(column.Comment, briefComment))
	}
	return strings.Join(parts, " ")
}

func enumList(values []string) string {
	switch {
	case len(values) == 0:
		return ""
	case len(values) > briefEnum:
		return "(" + strings.Join(values[:briefEnum], "|") + "|…)"
	}
	return "(" + strings.Join(values, "|") + ")"
}

func (t table) keyTarget(key roleapi.ForeignKey) string {
	return t.database.named(key.Target).withColumns(key.TargetColumns)
}

// withColumns reads like `shelf(a, b)`.
func (t table) withColumns(columns []string) string {
	return t.sqlName() + t.database.dialect.nameList(columns)
}

func shorten(text string, length int) string {
	if len(text) <= length {
		return text
	}
	if short := fmt.Sprintf("%.*s", length, text); short != text {
		return short + "…"
	}
	return text
}
