package policy

import (
	"github.com/sqlward/sqlward/policy/form"
	"github.com/sqlward/sqlward/policy/lexical"
)

// A Dialect reads one engine's SQL.
type Dialect interface {
	// Translate parses a text into its statements. It refuses whatever it does not know.
	Translate(sql string) ([]Statement, *Refusal)
	// Shape appends to key the text without its plain literals, and their places to literals.
	// It reports false for a text that it cannot be sure of.
	Shape(sql string, key []byte, literals []lexical.Span) ([]byte, []lexical.Span, bool)
	// Resolver gives the engine's reading of one catalog.
	Resolver(*Catalog) Resolver
}

// A Resolver knows what an engine's names mean in one catalog, and which of its built-ins are harmless.
// It is safe for concurrent use.
type Resolver interface {
	Traits() Traits
	// Path gives the schemas that a session's Request.SearchPath makes the server look in, in order.
	Path(setting string) []string

	// CheckNames refuses a text with a name that this database could read otherwise than Translate does.
	CheckNames(sql string) *Refusal

	Call(Site) Resolution
	// Operator takes two arguments, or one for a prefix operator.
	Operator(Site) Resolution
	// Cast converts the one argument. The site's name is unused.
	Cast(Site, form.TypeName) Resolution
	// Coerce covers whatever the server may do unasked to a value of a type.
	Coerce(TypeID) Resolution
	// Inspect is Coerce for a value that can be cast, but beside which no other of its type is made.
	Inspect(TypeID) Resolution
	LiteralType(form.Literal) TypeID

	// System says how much of a system relation a role may read, with or without the catalog key.
	System(relation *Relation, catalog bool) SystemAccess
	// OpenTypes reports whether the parameter of a TypeLookup lists only types that are no table's.
	OpenTypes(Param) bool
	Setting(*Role, Assignment) SettingChange
	// MayShow reports whether a setting's value can be no secret.
	MayShow(setting string) bool
}

// Traits are the ways in which engines bind names differently.
type Traits struct {
	CaseBlindColumns, CaseBlindTables bool
	// AliasesInExpressions lets subqueries, and expressions in GROUP BY, HAVING and ORDER BY, see the select list.
	AliasesInExpressions bool
	// NoWholeRows says that a name is always a column: never a whole row, nor a function of one.
	NoWholeRows bool
	// LooseQualifiers lets a schema qualify an alias, and table.column look past a table of that name that lacks the column.
	LooseQualifiers bool
	// UsingFollowsTable puts the columns of USING in the order of the first table.
	UsingFollowsTable bool
	// TurnsRightJoins makes the right side of a RIGHT JOIN the first, both for USING and for what LATERAL sees.
	TurnsRightJoins bool
	// FunctionsSeeAhead says that a function in a FROM with USING or NATURAL can see the sources after it too.
	FunctionsSeeAhead bool
	// RereadsCTEs says that the names in a CTE can be looked up again from where it is used.
	RereadsCTEs bool
	// MixesNestedCTEs says that a CTE sees those of an outer WITH only if it stands directly in one of them,
	// and that an outer CTE can then win over an inner namesake.
	MixesNestedCTEs bool
	// SortsWindowTable says that a window can sort rows by a value that is not among its keys.
	SortsWindowTable bool
	// LosesOuterAggregates says that the server can crash as it drops an ORDER BY whose key is an outer query's aggregate.
	LosesOuterAggregates bool
	// TypedParams says that a parameter has the type that the client sends it with, so any could be a number.
	TypedParams bool
	// CommitsDefinitions says that DDL cannot be rolled back.
	CommitsDefinitions bool
	// CountsCascades says that the server can tell how many rows a foreign key's action changed.
	CountsCascades bool
	// WideTypes are those to which a column of another type is converted when compared, so that its index does not serve.
	WideTypes []TypeID
	// NumberTypes are in order: where two of them meet in one column, the later one wins.
	NumberTypes []TypeID
	// TextType is what a bare string becomes once it leaves the expression or query that it is in.
	TextType TypeID
	// ViewPath is the search path under which the catalog's definitions were printed.
	ViewPath []string
	// SystemColumns are the columns that every table has. True marks one that tells where a row is stored.
	SystemColumns map[string]bool
}

// A Site is one place where a statement calls a function, operator or cast.
type Site struct {
	Path []string
	Name form.Name
	Args []TypeID
	// Loose, Keyword and Purpose are those of form.Call.
	Loose, Keyword bool
	Purpose        form.Purpose
	// Constant gives the value of an argument. It is nil for an operator.
	Constant func(arg int) Constant
}

// A Constant is what is known of a value before the statement runs.
type Constant struct {
	Param
	// Known says that Param holds the value, and Pending that it will once parameters are bound.
	Known, Pending bool
}

// A Resolution covers everything that a site could turn out to be.
type Resolution struct {
	// Unknown says that nothing has the name, and Denied why a built-in is never allowed.
	Unknown bool
	Denied  string
	// NeedsCatalog says that it can name or confirm any object in the database.
	NeedsCatalog bool
	// Runs lists the user-defined functions that it could run.
	Runs []*Function
	// OnlyUserDefined says that nothing else has the name.
	OnlyUserDefined bool

	// Type is that of the result, and Left the one that an operator converts its left operand to.
	Type, Left TypeID
	// Columns are the output parameters of a function. Single says that it gives one column, even if Type is not known.
	Columns []Column
	Single  bool
}

// SystemAccess is what a role may read of one system relation.
type SystemAccess struct {
	Level SystemLevel
	// Hidden columns are redacted.
	Hidden []string
	// Harmless reports whether the rows in which a column has this value hide nothing. It may be nil.
	Harmless func(column string, value Param) bool
	// TypeKey is the column, if any, that holds the number of the type that a row describes.
	TypeKey string
}

// A SystemLevel says who may read a system relation.
type SystemLevel uint8

// The levels, from the most guarded to the least.
const (
	SystemDenied SystemLevel = iota
	SystemCatalog
	// SystemTypeDetail is open to a statement that has already named a relation of SystemTypes.
	SystemTypeDetail
	SystemTypes
	SystemOpen
)

// A SettingChange is the outcome of an assignment.
type SettingChange struct {
	Refusal *Refusal
	Op      Op
	// Schemas are those that it puts on the search path.
	Schemas []string
	// IgnoresKeys says that foreign keys would no longer hold back a change.
	IgnoresKeys bool
	// Followed are the settings that a protocol must follow.
	Followed []Setting
}
