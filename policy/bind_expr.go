package policy

import (
	"strconv"

	"github.com/sqlward/sqlward/policy/form"
)

// expr binds an expression. Only a column and a scalar subquery hand a secret on; everything else reads its operands.
// The phrase where says which clause it is in.
func (b *binder) expr(e form.Expr, sc *scope, where string) value {
	if e == nil {
		return value{typ: b.literalType(form.Null), null: true}
	}
	if !b.spend(valueWork) {
		return value{}
	}
	switch e := e.(type) {
	case *form.Column:
		return b.mention(b.column(e, sc))
	case *form.Star:
		return b.wholeRow(b.requireItems(e.Table, sc))
	case *form.Field:
		return b.field(e, sc, where)
	case *form.Literal:
		b.literals = append(b.literals, e.At)
		return value{typ: b.schema.resolver.LiteralType(*e), null: e.Kind == form.Null || e.Kind == form.Default}
	case *form.Param:
		b.noteParam(e)
		return value{}
	case *form.Call:
		result, _ := b.call(e, sc)
		return result
	case *form.Operator:
		return b.operator(e, sc, where)
	case *form.Cast:
		return b.cast(e, sc, where)
	case *form.Operation:
		return b.operation(e, sc, where)
	case *form.Subquery:
		return b.subquery(e, sc, where)
	}
	b.refuse(Unparsable, "an expression is not understood")
	return value{}
}

func (b *binder) literalType(kind form.LiteralKind) TypeID {
	return b.schema.resolver.LiteralType(form.Literal{Kind: kind})
}

func (b *binder) truth() value { return value{typ: b.literalType(form.Boolean)} }

func (b *binder) operation(op *form.Operation, sc *scope, where string) value {
	b.useAll(op.Uses, sc, where)
	switch op.Kind {
	case form.Row:
		var columns []column
		for _, arg := range op.Args {
			columns = b.appendExpanded(columns, arg, sc, where)
		}
		fields := b.asFields(columns, "in a row")
		open := isOpen(fields)
		for i := range fields {
			// The server numbers the fields, whatever they were called.
			fields[i].name, fields[i].guessed = "f"+strconv.Itoa(i+1), open
		}
		return value{fields: fields}
	case form.NullTest:
		for _, arg := range op.Args {
			b.match(b.expr(arg, sc, where), "in a test for NULL")
		}
		return b.truth()
	case form.Choice:
		return b.choice(op.Args, sc, where)
	case form.Array:
		return value{typ: b.arrayOf(b.choice(op.Args, sc, where).typ)}
	case form.Element:
		return value{typ: b.elementOf(b.choice(op.Args, sc, where).typ)}
	case form.And, form.Test:
		b.useAll(op.Args, sc, where)
		return b.truth()
	default:
		b.useAll(op.Args, sc, where)
		return value{}
	}
}

func (b *binder) choice(args []form.Expr, sc *scope, where string) value {
	chosen := b.expr(nil, sc, where)
	for _, arg := range args {
		v := b.expr(arg, sc, where)
		b.read(v, where)
		chosen = b.common(chosen, value{typ: v.typ})
	}
	return value{typ: b.settledType(chosen.typ)}
}

func (b *binder) settledType(id TypeID) TypeID {
	if id == b.literalType(form.Null) {
		return b.schema.traits.TextType
	}
	return id
}

// settled gives a query's columns the types that another query sees.
func (b *binder) settled(columns []column) []column {
	for i := range columns {
		columns[i].typ = b.settledType(columns[i].typ)
	}
	return columns
}

func (b *binder) arrayOf(element TypeID) TypeID {
	if t := b.schema.types[element]; t != nil {
		return t.Array
	}
	return 0
}

func (b *binder) subquery(s *form.Subquery, sc *scope, where string) value {
	columns := b.settled(b.query(s.Query, sc.nested()))
	if s.Exists {
		return b.truth()
	}
	if len(columns) > 0 {
		if b.subqueryNames == nil {
			b.subqueryNames = map[*form.Subquery]string{}
		}
		b.subqueryNames[s] = columns[0].name
	}
	if len(columns) != 1 || columns[0].open {
		return value{fields: b.asFields(columns, where)}
	}
	v := columns[0].value
	v.origin, v.at = origin{}, ref{}
	return v
}

// baseType looks through domains. It is nil for a type that is not known.
func (b *binder) baseType(id TypeID) *Type {
	t := b.schema.types[id]
	for t != nil && t.Base != 0 {
		t = b.schema.types[t.Base]
	}
	return t
}

func (b *binder) isComposite(id TypeID) bool {
	t := b.baseType(id)
	return t != nil && t.Composite
}

func (b *binder) isScalar(id TypeID) bool {
	t := b.baseType(id)
	return t != nil && !t.Composite && !t.Pseudo
}
