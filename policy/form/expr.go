// Package form is the neutral form of a query: what each dialect's translator produces and the binder reads.
// It keeps only what decides which data a query reads, how it uses it, and what code it runs.
package form

// A Name is a possibly qualified name, as the server reads it. A part that was not written is empty.
type Name struct {
	Database, Schema, Name string
}

func (n Name) String() string {
	if n.Schema == "" {
		return n.Name
	}
	if n.Database == "" {
		return n.Schema + "." + n.Name
	}
	return n.Database + "." + n.Schema + "." + n.Name
}

// A TypeName names a type, or an array of it.
type TypeName struct {
	Name  Name
	Array bool
	// Sized says that it has a length or precision, and so can change a value.
	Sized bool
}

// An Expr is an expression. A nil Expr is one that was left out.
type Expr interface{ expr() }

// A Column refers to a column or, failing that, to the whole row of a FROM item.
type Column struct {
	Table Name
	Name  string
}

// A Star is * or table.*. In a list it stands for the columns, and elsewhere for the whole row.
type Star struct {
	Table Name
	// Stored leaves out generated columns.
	Stored bool
}

// A Field selects from a row value. An empty name selects every field.
type Field struct {
	Of   Expr
	Name string
}

// A Literal is a constant in the text.
type Literal struct {
	Kind LiteralKind
	Text string
	// At is its byte offset. It is negative for a constant that the parser made up.
	At int
}

// A LiteralKind is the way that a constant is written.
type LiteralKind uint8

// The kinds of literal.
const (
	Null LiteralKind = iota
	Integer
	Decimal
	String
	Boolean
	Bits
	// Default is the keyword, where a write gives a column its default.
	Default
)

// A Param is a placeholder, counted from 1.
type Param struct {
	Number int
}

// A Call is a function call.
type Call struct {
	Name Name
	Args []Expr
	// Loose says that the arguments do not pair with the parameters by position.
	Loose bool
	// Keyword marks syntax that an older server reads as a call of a function by this name.
	Keyword bool
	// Windowed marks a call with OVER, where Traits.SortsWindowTable can hold.
	Windowed bool
	// Distinct marks an aggregate with DISTINCT, where Traits.LosesOuterAggregates can hold.
	Distinct bool
	Purpose  Purpose
	// Sequence is the one that its only argument names, if that is a constant.
	Sequence Name
	Clauses
}

// Clauses are what an aggregate or window reads besides its arguments.
type Clauses struct {
	Partition []Expr
	Order     []Sort
	// Uses are its filter and its frame.
	Uses []Expr
}

// A Purpose marks the built-in functions that the rules single out.
type Purpose uint8

// The purposes of a call.
const (
	Computes Purpose = iota
	// Counts tells only how many of its argument's values there are.
	Counts
	// ReadsSetting takes a setting's name first.
	ReadsSetting
	// ChangesSetting takes a setting's name and then its value.
	ChangesSetting
	// FindsType takes a type's name and gives its number.
	FindsType
	// DrawsNumber takes the next number of a sequence, and RepeatsNumber the last that the session drew.
	DrawsNumber
	RepeatsNumber
)

// An Operator applies operators to one left operand, which is nil for a prefix operator.
// IN, BETWEEN and a simple CASE have several right operands.
type Operator struct {
	Left   Expr
	Rights []Operand
	Logic  Logic
	// Swaps says that each operator is applied to each right operand, as in BETWEEN SYMMETRIC.
	Swaps bool
}

// An Operand is the right-hand side of an operator.
type Operand struct {
	Operator Name
	Value    Expr
	// Elements applies the operator to each element of Value, as ANY and ALL do.
	Elements bool
}

// A Logic says how the results of an Operator's operands combine.
type Logic uint8

// The ways to combine results.
const (
	// Direct is the result of the only operand.
	Direct Logic = iota
	AllTrue
	AnyTrue
	// SomeTest is a truth value that implies nothing about a single operand.
	SomeTest
	// LeftOrNull gives the left operand or NULL.
	LeftOrNull
)

// A Cast converts a value. With a nil Value, it makes a value of the type out of anything.
type Cast struct {
	Value Expr
	Type  TypeName
}

// An Operation is built-in syntax that computes a value and names no function.
type Operation struct {
	Kind OperationKind
	Args []Expr
	// Uses are read too, but have no bearing on the type of the result.
	Uses []Expr
}

// An OperationKind says as much about an operation as the rules need.
type OperationKind uint8

// The kinds of operation.
const (
	// Opaque gives a value of any type.
	Opaque OperationKind = iota
	And
	// Test gives a truth value.
	Test
	NullTest
	// Choice gives one of its arguments.
	Choice
	Array
	// Element gives one element of its argument.
	Element
	Row
)

// A Subquery is a query inside an expression.
type Subquery struct {
	Query *Query
	// Exists takes only whether it has a row. Otherwise the expression stands for any one of its rows.
	Exists bool
}

func (*Column) expr()    {}
func (*Star) expr()      {}
func (*Field) expr()     {}
func (*Literal) expr()   {}
func (*Param) expr()     {}
func (*Call) expr()      {}
func (*Operator) expr()  {}
func (*Cast) expr()      {}
func (*Operation) expr() {}
func (*Subquery) expr()  {}
