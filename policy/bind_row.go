package policy

import (
	"slices"

	"github.com/sqlward/sqlward/policy/form"
)

// wholeRow binds a reference to all the columns of an item as one value.
func (b *binder) wholeRow(items []*item) value {
	var row value
	for _, it := range items {
		if !b.spend(len(it.columns) * valueWork) {
			break
		}
		for _, c := range it.columns {
			b.read(c.value, "in a whole row; name the other columns instead")
			b.permitType(c.typ, b.schema.resolver.Inspect(c.typ))
			b.inspected = append(b.inspected, c.typ)
		}
		row.fields = packed(it.columns)
		if it.relation != nil {
			row.typ = it.relation.RowType
		}
	}
	return row
}

// asFields is for a row that is written out, whose fields the server may convert one by one.
func (b *binder) asFields(columns []column, where string) []column {
	for _, c := range columns {
		b.use(c.value, where)
	}
	return packed(columns)
}

// packed gives what may be known of columns once they have been read into a row.
func packed(columns []column) []column {
	fields := make([]column, len(columns))
	for i, c := range columns {
		fields[i] = column{name: c.name, value: value{typ: c.typ, fields: c.fields}, open: c.open, guessed: c.guessed}
	}
	return fields
}

// checkPositions refuses a row in which the place of a secret is not certain.
func (b *binder) checkPositions(columns []column) {
	if first := slices.IndexFunc(columns, func(c column) bool { return c.open }); first >= 0 && hasSecret(columns[first:]) {
		b.refuse(SensitiveUse, "a sensitive column follows a * whose columns are not known, so it could not be masked; name the columns, or put it first")
	}
}

// renamed applies the column names of an alias.
func (b *binder) renamed(columns []column, names []string) []column {
	if len(names) == 0 || !b.spend(len(columns)*valueWork) {
		return columns
	}
	b.checkPositions(columns)
	columns = slices.Clone(columns)
	open := false
	for i, name := range names {
		if i == len(columns) {
			// Either the columns are open, or the server will refuse the alias.
			columns = append(columns, column{open: true})
		}
		if open = open || columns[i].open; open {
			columns[i].value = value{}
		}
		columns[i].name, columns[i].guessed = name, false
	}
	return columns
}

// rowName gives the FROM item whose whole row an expression is, if it is sure to be one.
func (b *binder) rowName(e form.Expr, sc *scope) (form.Name, bool) {
	switch e := e.(type) {
	case *form.Star:
		return e.Table, true
	case *form.Column:
		name := form.Name{Name: e.Name}
		if e.Table.Name == "" && b.findItems(name, sc) != nil {
			s := b.searchBare(e.Name, sc)
			return name, s.found == 0 && !s.open
		}
	}
	return form.Name{}, false
}

func (b *binder) field(f *form.Field, sc *scope, where string) value {
	if table, ok := b.rowName(f.Of, sc); ok && f.Name != "" {
		v := b.column(&form.Column{Table: table, Name: f.Name}, sc)
		v.origin = origin{}
		return v
	}
	row := b.expr(f.Of, sc, where)
	fields := b.fieldsOf(row, where)
	if i := slices.IndexFunc(fields, func(c column) bool { return c.name == f.Name && !c.guessed }); i >= 0 {
		return fields[i].value
	}
	b.attribute(f.Name, func() value { return row })
	return value{}
}

// fieldsOf reads a row value and gives its fields, or one open column if they are not known.
func (b *binder) fieldsOf(row value, where string) []column {
	b.read(row, where)
	b.spend(len(row.fields))
	switch {
	case b.isComposite(row.typ):
		return catalogFields(b.baseType(row.typ).Fields)
	case row.fields != nil:
		fields := slices.Clone(row.fields)
		for i := range fields {
			fields[i].open = fields[i].open || fields[i].guessed
		}
		return fields
	}
	// It could be any whole row so far, whose fields would go on with their types unknown.
	for _, id := range b.inspected {
		b.coerce(id)
	}
	b.inspected = nil
	return []column{{open: true, guessed: true}}
}
