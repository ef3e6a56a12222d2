package policy

import "cmp"

// A Catalog is a snapshot of one PostgreSQL database, or of a whole MySQL server with its databases as schemas.
// It is not changed once NewSchema has seen it.
type Catalog struct {
	// Database is the name of the PostgreSQL database. It is empty for MySQL.
	Database string
	// Encoding is that of the PostgreSQL database, as the server names it.
	Encoding string
	// IsDefault says that this is the database that the connection's URL names.
	IsDefault bool
	// SearchPath lists the schemas in which a new session looks for a bare name.
	SearchPath []string
	// User is the upstream account, which $user in a search path stands for.
	User string
	// Schemas are those that the account may look in.
	Schemas []string
	// Relations includes the system catalogs.
	Relations []*Relation
	// CaseBlind says that the server ignores letter case in the names of schemas and tables.
	CaseBlind bool
	// MariaDB tells the two servers of MySQL's dialect apart.
	MariaDB bool
	// Incomplete says that someone's lock kept a definition from being read.
	Incomplete bool

	Functions []*Function
	Operators []*Operator
	Casts     []*Cast
	Types     []*Type
}

// A RelationKind says what sort of thing a relation is.
type RelationKind string

// The kinds of relation.
const (
	Table            RelationKind = "table"
	PartitionedTable RelationKind = "partitioned table"
	ForeignTable     RelationKind = "foreign table"
	View             RelationKind = "view"
	MaterializedView RelationKind = "materialized view"
	Sequence         RelationKind = "sequence"
)

// A Relation is anything that FROM can name. Its keys and indexes give columns as indexes into Columns.
type Relation struct {
	// ID is the number by which the server reports a column's origin, where it has one.
	ID           uint32
	Schema, Name string
	Kind         RelationKind
	// System marks the server's own catalogs.
	System bool
	// Rows is an estimate. For a partitioned table it is the sum over its partitions.
	Rows    float64
	Comment string
	Columns []Column
	// RowType is the type of a whole row.
	RowType TypeID

	// Definition is the query of a view, with every name qualified. It is empty if it could not be read.
	Definition string
	// Locked says that the definition is missing only until someone lets go of a lock.
	Locked bool
	// PartitionOf is the table that this one is a partition of.
	PartitionOf *Relation
	// Inherits lists its parents by plain inheritance.
	Inherits []*Relation
	// PartitionKey lists the columns that decide which partition holds a row.
	PartitionKey []int

	PrimaryKey []int
	// KeyDeferrable says that a transaction may break the primary key for a while, so the planner does not rely on it.
	KeyDeferrable bool
	// UniqueKeys are those, other than the primary key, that hold for every row.
	UniqueKeys  [][]int
	ForeignKeys []ForeignKey
	Indexes     []Index
	Checks      []Check
	// Triggers says that a write to it runs a trigger or rule.
	Triggers bool
	// NoRollback says that its storage engine has no transactions.
	NoRollback bool
	// HasDependents says that dropping it, or a column of it, with CASCADE could drop more than foreign keys and its own parts.
	HasDependents bool
	// Owner is the column that a sequence numbers. Its table is nil if there is none.
	Owner TableColumn
}

// A TableColumn is one column of a table, by its index in Columns.
type TableColumn struct {
	Table  *Relation
	Column int
}

// QualifiedName is schema.name.
func (r *Relation) QualifiedName() string { return r.Schema + "." + r.Name }

// Compare orders relations by schema, and then by name.
func (r *Relation) Compare(other *Relation) int {
	return cmp.Or(cmp.Compare(r.Schema, other.Schema), cmp.Compare(r.Name, other.Name))
}

// IsView reports whether a query defines its rows.
func (r *Relation) IsView() bool { return r.Kind == View || r.Kind == MaterializedView }

// Root gives the table of which this one is a partition, at any depth, or else this one.
func (r *Relation) Root() *Relation {
	for r.PartitionOf != nil {
		r = r.PartitionOf
	}
	return r
}

// ColumnNames gives the names of some of its columns.
func (r *Relation) ColumnNames(columns []int) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = r.Columns[column].Name
	}
	return names
}

// A Column is one column of a relation.
type Column struct {
	Name string
	// Position is the server's number for it, which has gaps where columns were dropped.
	Position int
	// Type is the type as the server prints it.
	Type     string
	TypeID   TypeID
	Class    Class
	Nullable bool
	// Default is the expression of its default, or the one that generates it.
	Default   string
	Comment   string
	Enum      []string
	Generated bool
	// Numbered says that a counter fills it: AUTO_INCREMENT, an identity or a sequence.
	Numbered bool
	// GeneratedFrom lists the columns that a generated column is computed from.
	GeneratedFrom []int
	// Invisible columns are left out of *, and of an INSERT that names no columns.
	Invisible bool
}

// A ForeignKey pairs each of Columns with the column of Target at the same place in TargetColumns.
type ForeignKey struct {
	Name               string
	Columns            []int
	Target             *Relation
	TargetColumns      []int
	OnDelete, OnUpdate KeyAction
}

// A KeyAction is what a foreign key does to its rows when the row that they refer to goes or changes.
type KeyAction string

// The actions of a foreign key.
const (
	NoAction   KeyAction = "no action"
	Restrict   KeyAction = "restrict"
	Cascade    KeyAction = "cascade"
	SetNull    KeyAction = "set null"
	SetDefault KeyAction = "set default"
)

// Carries reports whether the action changes rows.
func (a KeyAction) Carries() bool { return a != NoAction && a != Restrict }

// A Check is a constraint or index that can reject a write to any of Columns, depending on the values of Tells.
type Check struct {
	Columns, Tells []int
}

// An Index is one index of a relation.
type Index struct {
	Name string
	// Keys are column names, or the text of an expression.
	Keys    []string
	Method  string
	Unique  bool
	Partial bool
}

// A TypeID is the server's number for a type. Zero means that the type is not known.
type TypeID uint32

// A Provenance says who wrote a function or type.
type Provenance uint8

// The provenances, from the least trusted to the most.
const (
	UserDefined Provenance = iota
	// FromExtension is an extension's type, or one of its immutable functions.
	FromExtension
	BuiltIn
)

// A Function is a function, aggregate or procedure.
type Function struct {
	Schema, Name string
	Provenance   Provenance
	Params       []TypeID
	// Optional counts the last parameters that have defaults.
	Optional int
	Variadic bool
	Result   TypeID
	// Columns are its output parameters.
	Columns []Column
}

// An Operator calls its function. Left is zero for a prefix operator.
type Operator struct {
	Schema, Name string
	Left, Right  TypeID
	Function     *Function
}

// A Cast turns one type into another. Function is nil if it runs none.
type Cast struct {
	From, To TypeID
	Function *Function
	// Implicit casts apply anywhere unasked; OnAssignment ones, where the context demands a type.
	Implicit, OnAssignment bool
}

// A Type is a data type.
type Type struct {
	ID           TypeID
	Schema, Name string
	Provenance   Provenance
	// Pseudo types, such as anyelement and record, stand for many others.
	Pseudo bool
	// Base is the type beneath a domain.
	Base TypeID
	// Element is the type inside an array or range, and Array the array of this type.
	Element, Array TypeID
	Range          bool
	// Composite marks a row type, which has Fields.
	Composite bool
	Fields    []Column
	// Checks are the functions that making a value of the type runs, as a domain's constraints do.
	Checks []*Function
}
