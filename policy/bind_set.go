package policy

import (
	"slices"
	"strconv"

	"github.com/sqlward/sqlward/policy/form"
)

func (b *binder) values(list *form.Values, sc *scope) []column {
	var columns, row []column
	computed := b.computing(func() {
		for n, exprs := range list.Rows {
			row = row[:0]
			for _, e := range exprs {
				row = b.appendExpanded(row, e, sc, "in VALUES or SET")
			}
			for i, c := range row {
				b.read(c.value, "in VALUES or SET")
				if i == len(columns) {
					columns = append(columns, column{name: "column" + strconv.Itoa(i+1), value: value{typ: c.typ, null: c.null && n == 0}})
				}
				columns[i].value = b.common(columns[i].value, value{typ: c.typ, null: c.null})
				columns[i].open = columns[i].open || c.open
			}
		}
	})
	for i := range columns {
		columns[i].secret = computed
	}
	return columns
}

// common gives a value that could be either of two, which the server converts to one type.
func (b *binder) common(left, right value) value {
	if left.typ != right.typ || left.typ == 0 {
		b.coerce(left.typ)
		b.coerce(right.typ)
	}
	merged := either(left, right)
	// A bare string or NULL takes the other's type.
	if untyped := b.literalType(form.Null); left.typ == untyped {
		merged.typ = right.typ
	} else if right.typ == untyped {
		merged.typ = left.typ
	} else if left.typ != right.typ && merged.class != ClassText {
		merged.class = ClassOther
	}
	numbers := b.schema.traits.NumberTypes
	if i, j := slices.Index(numbers, left.typ), slices.Index(numbers, right.typ); i >= 0 && j >= 0 {
		merged.typ = numbers[max(i, j)]
	}
	return merged
}

// setOperation lets the branches of a recursive query begin with the columns of its first.
func (b *binder) setOperation(op *form.SetOperation, outer *scope, self *cte) []column {
	columns := b.recursiveQuery(op.Left, outer, self)
	if self != nil && self.columns == nil {
		self.columns = b.renamed(b.settled(slices.Clone(columns)), self.Columns)
	}
	columns = b.stack(columns, b.query(op.Right, outer))
	if op.Compares {
		for i := range columns {
			b.match(columns[i].value, "in UNION without ALL, INTERSECT or EXCEPT")
		}
	}
	return columns
}

// stack lines up the columns of two branches.
func (b *binder) stack(left, right []column) []column {
	b.spend(len(left) * valueWork)
	open := isOpen(left) || isOpen(right)
	if (open || len(left) != len(right)) && (hasSecret(left) || hasSecret(right)) {
		b.refuse(SensitiveUse, "the branches of a set operation with a sensitive column must have the same, known number of columns")
	}
	columns := slices.Clone(left)
	for i := range min(len(left), len(right)) {
		l, r := left[i].value, right[i].value
		if open {
			l.typ, r.typ, r.null = 0, 0, false
		}
		columns[i].value = b.common(l, r)
		// The mask of a value that the client chose, or a count of distinct values, would tell it which secrets equal that value.
		if !l.null && !r.null && columns[i].secret != nil && (!l.secret.isSure() || !r.secret.isSure()) {
			b.read(columns[i].value, "in a set operation with values that are neither sensitive nor NULL")
			columns[i].secret = columns[i].secret.derived()
		}
	}
	return columns
}
