package policy

import "slices"

// A value is what is known of an expression.
type value struct {
	typ    TypeID
	class  Class
	secret *secret
	// null says that it is always NULL.
	null bool
	// origin is the column of a named relation that it is, unchanged, and sources are the base columns behind it.
	origin  origin
	sources []string
	// inputs are the base columns that it is computed from. They are followed only in views, and on request.
	inputs []string
	// at is the column of a FROM item that it refers to directly.
	at ref
	// fields are set for a row whose fields are known. None of them is secret.
	fields []column
}

// A column is a named value in a row.
type column struct {
	name string
	value
	// open says that the server may have more or fewer columns here, and guessed that it may not have this name.
	open, guessed bool
	invisible     bool
}

// either gives a value that could be a or b.
func either(a, b value) value {
	if a.null {
		a, b = b, a
	}
	merged := value{typ: a.typ, class: a.class, secret: a.secret.join(b.secret), null: a.null, sources: union(a.sources, b.sources)}
	if a.inputs != nil || b.inputs != nil {
		merged.inputs = union(a.lineage(), b.lineage())
	}
	if a.typ != b.typ {
		merged.typ = 0
	}
	if a.class != b.class && !b.null {
		merged.class = ClassOther
	}
	return merged
}

func columnNames(columns []column) []string {
	names := make([]string, len(columns))
	for i := range columns {
		names[i] = columns[i].name
	}
	return names
}

func isOpen(columns []column) bool {
	return slices.ContainsFunc(columns, func(c column) bool { return c.open })
}

func hasSecret(columns []column) bool {
	return slices.ContainsFunc(columns, func(c column) bool { return c.secret != nil })
}

func catalogFields(columns []Column) []column {
	fields := make([]column, len(columns))
	for i := range columns {
		fields[i] = column{name: columns[i].Name, value: value{typ: columns[i].TypeID}}
	}
	return fields
}
