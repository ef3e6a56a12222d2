package roleapi

import "cmp"

// A Schema is the granted part of one database, or on MySQL of the whole server, whose databases are its schemas.
type Schema struct {
	// Version differs between any two schemas that differ.
	Version string `json:"version"`
	// Tables are in order of schema and name. A partition is folded into its parent, if that is granted.
	Tables []Table `json:"tables"`
	// TypeNames names the types of the tables' columns by the numbers that PostgreSQL has for them in a row description.
	TypeNames map[uint32]string `json:"type_names,omitempty"`
}

// A Location is one database of a connection, which has one Schema.
type Location struct{ Connection, Database string }

// A Name is a table's full name, unquoted.
type Name struct {
	Schema   string `json:"schema"`
	Relation string `json:"relation"`
}

// A Table is a table or a view.
type Table struct {
	Name
	// OnPath says that the name without its schema means this table.
	OnPath bool `json:"on_path,omitzero"`
	// Kind is empty for a plain table.
	Kind    string `json:"kind,omitempty"`
	Comment string `json:"comment,omitempty"`
	// Rows is the server's estimate, or negative if it has none.
	Rows       int64    `json:"rows"`
	Partitions int      `json:"partitions,omitzero"`
	Columns    Columns  `json:"columns"`
	PrimaryKey []string `json:"primary_key,omitempty"`
	// ForeignKeys leaves out those to ungranted tables.
	ForeignKeys []ForeignKey `json:"foreign_keys,omitempty"`
	Indexes     []Index      `json:"indexes,omitempty"`
}

// A ForeignKey pairs Columns with TargetColumns, in order.
type ForeignKey struct {
	Columns       []string `json:"columns"`
	Target        Name     `json:"target"`
	TargetColumns []string `json:"target_columns"`
}

// An Index is given by its columns alone, since an expression or a predicate could quote a secret.
type Index struct {
	Name string `json:"name"`
	// Columns has an empty name in place of an expression.
	Columns []string `json:"columns"`
	Unique  bool     `json:"unique,omitzero"`
	Partial bool     `json:"partial,omitzero"`
}

// Compare orders names as Schema.Tables has them.
func (n Name) Compare(other Name) int {
	return cmp.Or(cmp.Compare(n.Schema, other.Schema), cmp.Compare(n.Relation, other.Relation))
}
