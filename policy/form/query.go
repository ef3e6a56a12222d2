package form

// A Query gives rows, changes them, or both.
type Query struct {
	With []CTE
	// Recursive lets each CTE see itself and the later ones.
	Recursive bool
	Body      Body
	OrderBy   []Sort
	// Limits are the expressions of LIMIT and OFFSET.
	Limits []Expr
	// Locks marks a locking read.
	Locks bool
}

// A CTE is one named query of a WITH.
type CTE struct {
	Name    string
	Columns []string
	Query   *Query
	// Added are the columns that SEARCH and CYCLE append. They are computed from Tracked and Marks.
	Added, Tracked []string
	Marks          []Expr
}

// A Sort is one key of ORDER BY. Operator is set if the key names one.
type Sort struct {
	Key      Expr
	Operator Name
	// IsArgument marks a key of WITHIN GROUP, which the aggregate also takes, and may convert or give back.
	IsArgument bool
}

// A Body is a *Select, *SetOperation, *Values, *Write or *JoinedWrite.
type Body interface{ body() }

// A Select is one SELECT, up to its ORDER BY.
type Select struct {
	Outputs []Output
	From    []Source
	Where   Expr
	GroupBy []Expr
	// GroupingSets says that the rows are also grouped by only some of GroupBy.
	GroupingSets bool
	Having       Expr
	Windows      Clauses
	Distinct     bool
	DistinctOn   []Expr
}

// An Output is one entry of a select list, with the name that the server gives it.
type Output struct {
	Value Expr
	Name  string
	// NamedBy is the subquery whose first column gives it its name instead.
	NamedBy *Subquery
	// Guessed says that the server makes up the name, by rules of its own.
	Guessed bool
}

// A SetOperation is UNION, INTERSECT or EXCEPT.
type SetOperation struct {
	Left, Right *Query
	// Compares is false only for UNION ALL.
	Compares bool
}

// Values is a list of rows.
type Values struct {
	Rows [][]Expr
}

// A Write is INSERT, UPDATE, DELETE or MERGE.
type Write struct {
	Target *Table
	From   []Source
	// Where picks the rows of Target. It is MERGE's join condition.
	Where   Expr
	Changes []Change
	// Merge puts the columns of From before those of Target.
	Merge     bool
	Returning []Output
	// Uncounted says that the server's answer will not tell how many rows changed.
	Uncounted bool
}

// A JoinedWrite is an UPDATE or DELETE that picks its targets from among its sources, as MySQL's do.
type JoinedWrite struct {
	From  []Source
	Where Expr
	// Sets are the assignments of an UPDATE, and Deletes the sources that a DELETE takes rows from.
	Sets    []Set
	Deletes []Name
}

// A Set gives a column a value.
type Set struct {
	Column *Column
	Value  Expr
}

// A Change is one thing that a write can do to a row.
type Change struct {
	Kind ChangeKind
	// Columns take the columns of Rows in order. For an insert, none means all of them.
	Columns []string
	Rows    *Query
	// Uses are its conditions and subscripts.
	Uses []Expr
	// Proposed is the name under which an upsert sees the row that could not be inserted.
	Proposed string
	// WithoutTarget and WithoutFrom mark a change of MERGE for rows that have no match on that side.
	WithoutTarget, WithoutFrom bool
	// SeesOwnRow marks an insert whose values may name the columns of the new row.
	SeesOwnRow bool
}

// A ChangeKind is what becomes of a row.
type ChangeKind uint8

// The kinds of change.
const (
	Nothing ChangeKind = iota
	Insert
	Update
	Delete
)

// A Source is a *Table, *Derived, *Functions or *Join.
type Source interface{ source() }

// An Alias renames a source, and its first columns.
type Alias struct {
	Name    string
	Columns []string
}

// A Table names a relation or a CTE.
type Table struct {
	Name  Name
	Alias Alias
	// Sampling holds the arguments of TABLESAMPLE.
	Sampling []Expr
	// Hinted says that it steers the planner's choice of index, and Indexes are those that it asks for.
	Hinted  bool
	Indexes []string
	// Partitioned says that it reads only the partitions that it names.
	Partitioned bool
}

// A Derived source is a subquery in FROM.
type Derived struct {
	Query   *Query
	Alias   Alias
	Lateral bool
}

// Functions are one or more functions in FROM, side by side.
type Functions struct {
	Calls      []TableCall
	Alias      Alias
	Ordinality bool
}

// A TableCall is one function in FROM.
type TableCall struct {
	Value Expr
	Name  string
	// Columns are set if the text declares them.
	Columns []ColumnDefinition
}

// A ColumnDefinition declares a column. Type is empty for a row number.
type ColumnDefinition struct {
	Name string
	Type TypeName
}

// A Join joins two sources.
type Join struct {
	Left, Right Source
	// KeepsLeft and KeepsRight say which sides keep their unmatched rows.
	KeepsLeft, KeepsRight bool
	On                    Expr
	Using                 []string
	Natural               bool
	// UsingAlias names the columns of Using, and Alias the whole join.
	UsingAlias string
	Alias      Alias
}

func (*Select) body()       {}
func (*SetOperation) body() {}
func (*Values) body()       {}
func (*Write) body()        {}
func (*JoinedWrite) body()  {}

func (*Table) source()     {}
func (*Derived) source()   {}
func (*Functions) source() {}
func (*Join) source()      {}
