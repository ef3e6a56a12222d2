package mcp

import (
	"context"
	"strings"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

// maxReferrers bounds the keys that are shown into a table that everything refers to. infer_relationships pages them all.
const maxReferrers = 100

type description struct {
	tableEntry
	Columns          []columnEntry `json:"columns"`
	PrimaryKey       []string      `json:"primary_key,omitempty"`
	ForeignKeys      []string      `json:"foreign_keys,omitempty"`
	ReferencedBy     []string      `json:"referenced_by,omitempty"`
	MoreReferencedBy int           `json:"more_referenced_by,omitzero"`
	Indexes          []string      `json:"indexes,omitempty"`
}

type columnEntry struct {
	Name      string   `json:"name"`
	Type      string   `json:"type"`
	NotNull   bool     `json:"not_null,omitzero"`
	Generated bool     `json:"generated,omitzero"`
	Default   string   `json:"default,omitempty"`
	Enum      []string `json:"enum,omitempty"`
	Masked    bool     `json:"masked,omitzero"`
	Mask      string   `json:"mask,omitempty"`
	Comment   string   `json:"comment,omitempty"`
}

func describeTable(ctx context.Context, c *call) ([]byte, error) {
	granted, err := c.catalog(ctx)
	if err != nil {
		return nil, err
	}
	// A name can have a comma in it, so the whole text is tried first.
	found, err := granted.find(c.Table)
	if err == nil {
		return roleapi.Encode(found.describe())
	}
	var descriptions []description
	seen := map[table]bool{}
	for name := range strings.SplitSeq(strings.Trim(c.Table, ", "), ",") {
		if found, err = granted.find(name); err != nil {
			return nil, err
		}
		if !seen[found] {
			seen[found] = true
			descriptions = append(descriptions, found.describe())
		}
	}
	return roleapi.Encode(descriptions)
}

func (t table) describe() description {
	dialect := t.database.dialect
	d := description{tableEntry: t.entry(), PrimaryKey: t.PrimaryKey}
	for c := range t.Columns.All() {
		d.Columns = append(d.Columns, columnEntry{
			Name: dialect.name(c.Name), Type: c.Type, NotNull: c.NotNull, Generated: c.Generated, Default: c.Default,
			Enum: c.Enum, Masked: c.Mask != "", Mask: c.Mask, Comment: c.Comment,
		})
	}
	for _, key := range t.ForeignKeys {
		d.ForeignKeys = append(d.ForeignKeys, t.withColumns(key.Columns)+" -> "+t.keyTarget(key))
	}
	for _, index := range t.Indexes {
		line := index.Name + " " + dialect.nameList(index.Columns)
		if index.Unique {
			line += " unique"
		}
		if index.Partial {
			line += " partial"
		}
		d.Indexes = append(d.Indexes, line)
	}
	d.ReferencedBy = t.referrers()
	if len(d.ReferencedBy) > maxReferrers {
		d.ReferencedBy, d.MoreReferencedBy = d.ReferencedBy[:maxReferrers], len(d.ReferencedBy)-maxReferrers
	}
	return d
}

func (t table) referrers() []string {
	var lines []string
	for i := range t.database.Tables {
		from := t.database.table(i)
		for _, key := range from.ForeignKeys {
			if key.Target == t.Name {
				lines = append(lines, from.withColumns(key.Columns)+" -> "+t.withColumns(key.TargetColumns))
			}
		}
	}
	return lines
}
