package policy

import (
	"slices"

	"github.com/sqlward/sqlward/policy/form"
)

// constant gives the value of an expression, if the text or the parameters hold it.
func (b *binder) constant(e form.Expr) Constant {
	switch e := e.(type) {
	case *form.Literal:
		if b.examined == nil {
			b.examined = map[int]bool{}
		}
		b.examined[e.At] = true
		return Constant{Known: true, Param: Param{Value: []byte(e.Text), Null: e.Kind == form.Null}}
	case *form.Param:
		b.needsParams = true
		if !b.request.Bound {
			return Constant{Pending: true}
		}
		if e.Number >= 1 && e.Number <= len(b.request.Params) {
			return Constant{Known: true, Param: b.request.Params[e.Number-1]}
		}
	case *form.Cast:
		// Only a cast from text to text is sure to keep the value.
		if name := e.Type.Name; (name.Name == "text" || name.Name == "varchar") && !e.Type.Sized && !e.Type.Array && b.builtInType(e.Type) {
			if inner := b.constant(e.Value); !inner.Binary {
				return inner
			}
		}
	}
	return Constant{}
}

func (b *binder) builtInType(name form.TypeName) bool {
	t := b.schema.types[b.typeNamed(name)]
	return t != nil && t.Provenance == BuiltIn
}

func (b *binder) typeNamed(name form.TypeName) TypeID {
	return b.schema.resolver.Cast(b.castSite(nil, 0), name).Type
}

// idleLiterals gives the offsets of the literals that any other of their kind could replace,
// and the ranges whose ends could move as long as they stay as short, or as long.
func (b *binder) idleLiterals() (inert []int, ranges []KeyRange) {
	ends := map[int]bool{}
	for _, r := range b.ranges {
		ends[r.Low], ends[r.High] = true, true
	}
	slices.Sort(b.naming)
	inert = slices.DeleteFunc(b.literals, func(at int) bool {
		_, names := slices.BinarySearch(b.naming, at)
		return at < 0 || b.examined[at] || names && b.triedGuessedName
	})
	slices.Sort(inert)
	for at := range ends {
		if _, idle := slices.BinarySearch(inert, at); !idle {
			b.ranges = nil // their ends then all count as examined
		}
	}
	return slices.DeleteFunc(slices.Compact(inert), func(at int) bool { return ends[at] }), b.ranges
}
