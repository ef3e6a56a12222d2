package policy

import "github.com/sqlward/sqlward/policy/form"

// A Statement is one statement of a text, as a dialect translates it.
type Statement interface{ statement() }

// Run is a query or a write.
type Run struct {
	Query *form.Query
	// Housekeeping marks a query that only lets go of session state, and so counts as Control.
	Housekeeping bool
}

// TypeLookup is a driver's own query, known by its text, that describes the types listed in a parameter.
type TypeLookup struct {
	Types *form.Param
}

// Control is housekeeping: transaction control, settings, and letting go of session state.
// It is the only kind of statement that may share a request with others.
type Control struct {
	Step     Step
	Settings []Assignment
	// Values are computed for its settings and variables.
	Values []form.Expr
}

// Timed is a statement under a timeout of its own.
type Timed struct {
	Timeout   Assignment
	Statement Statement
	Inner     string
}

// List is one of MySQL's SHOW statements. Name is the table that it is about, or just the schema.
type List struct {
	Of   Subject
	Name form.Name
}

// A Subject is what a List lists.
type Subject uint8

// The subjects of a list.
const (
	// Features are those of the server's software.
	Features Subject = iota
	Settings
	Warnings
	Schemas
	Tables
	// TableStatus adds their sizes and counters.
	TableStatus
	// Structure is a table's columns or indexes, and Definition the statement that would create it.
	Structure
	Definition
)

// An Assignment gives a setting a value.
type Assignment struct {
	Name, Value string
	// Reset gives it the value that the session began with.
	Reset bool
	// Local limits it to the transaction or, on MariaDB, the statement.
	Local bool
}

// Show reads a setting.
type Show struct {
	Name string
}

// Fetch reads from a cursor, or moves it.
type Fetch struct {
	Cursor string
}

// Declare opens a cursor.
type Declare struct {
	Step  Step
	Query *form.Query
	Inner string
}

// Prepare names a query for Execute.
type Prepare struct {
	Name  string
	Types []form.TypeName
	Query *form.Query
	Inner string
}

// Execute runs a prepared statement.
type Execute struct {
	Name string
	Args []form.Expr
}

// Explain prints the plan of a *Run or *Execute.
type Explain struct {
	Statement Statement
	Inner     string
	// Analyze runs the statement too.
	Analyze bool
	// Format is empty for one that cannot be rebuilt.
	Format PlanFormat
}

// CopyOut sends a query's rows as a file.
type CopyOut struct {
	Query  *form.Query
	Format CopyFormat
	// Inner gives the text of the query, from the names of its columns.
	Inner func(columns []string) string
	// Unmaskable names the option, if any, under which a cell cannot be masked.
	Unmaskable string
}

// Define creates, alters or drops tables, views and indexes.
type Define struct {
	Actions []Action
	// Table is the relation that it alters or indexes. Optional lets that, and those of Drops, be missing.
	Table    form.Name
	Optional bool
	// Creates is the relation that it makes, or the new name of Table.
	Creates form.Name
	// Query fills Creates, whose first columns take the names in Aliases.
	Query   *form.Query
	Aliases []string
	// Planned says that the statement runs Query, and so has a plan.
	Planned bool

	// Adds are its new columns, and Fills those that get a value from the statement.
	Adds  []form.ColumnDefinition
	Fills []string
	// Rewrites are the columns of Table whose values, type or name it changes.
	Rewrites []string
	// DropsConstraint says that Table loses one, which could be a foreign key.
	DropsConstraint bool
	// Uses are its expressions and keys, over the old and new columns.
	Uses       []form.Expr
	References []Reference

	// Drops are dropped or emptied. With Cascades, so are the tables that refer to them.
	Drops    []form.Name
	Cascades bool
	// DropsDependents says that whatever depends on Drops, or on the columns in Rewrites, goes too.
	DropsDependents bool
	// Indexes are the indexes that it names.
	Indexes []form.Name
}

// A Reference ties a definition to columns of another table.
type Reference struct {
	Table form.Name
	// Columns is empty for the primary key.
	Columns []string
	// Whole is for a parent table, or one whose definition is copied.
	Whole bool
}

// Unanalysed is a statement whose effects cannot be known.
type Unanalysed struct {
	// What names it in a refusal.
	What        string
	Destructive bool
}

func (*Run) statement()        {}
func (*TypeLookup) statement() {}
func (*Control) statement()    {}
func (*Timed) statement()      {}
func (*List) statement()       {}
func (*Show) statement()       {}
func (*Fetch) statement()      {}
func (*Declare) statement()    {}
func (*Prepare) statement()    {}
func (*Execute) statement()    {}
func (*Explain) statement()    {}
func (*CopyOut) statement()    {}
func (*Define) statement()     {}
func (*Unanalysed) statement() {}
