package mysql

import (
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/form"
	"github.com/sqlward/sqlward/policy/lexical"
)

// windows gathers the windows of one SELECT.
type windows struct {
	named []ast.WindowSpec
	// clauses holds those of the named windows that have been translated.
	clauses map[string]form.Clauses
	all     form.Clauses
}

func (t *translator) windowFunction(e *ast.WindowFuncExpr) form.Expr {
	call := t.call("", e.Name, e.Args)
	call.Windowed = true
	switch {
	case t.windows == nil:
		t.refuse(policy.Unparsable, "a window function can stand only in the select list or ORDER BY of a plain SELECT")
	case e.Spec.OnlyAlias:
		call.Clauses = t.namedWindow(e.Spec.Name.O)
	default:
		call.Clauses = t.window(&e.Spec)
	}
	if t.windows != nil && t.syntax.sortsArguments && lexical.Same(e.Name, ast.WindowFuncFirstValue) {
		for _, key := range call.Args { // as a key, a name can also be an output's alias
			t.windows.all.Order = append(t.windows.all.Order, form.Sort{Key: key})
		}
	}
	return call
}

// window gives all that a window reads, with the one that it extends.
func (t *translator) window(spec *ast.WindowSpec) form.Clauses {
	var own form.Clauses
	if spec.PartitionBy != nil {
		own.Partition = t.keys(spec.PartitionBy.Items)
	}
	if spec.OrderBy != nil {
		for _, key := range t.keys(spec.OrderBy.Items) {
			own.Order = append(own.Order, form.Sort{Key: key})
		}
	}
	if frame := spec.Frame; frame != nil {
		own.Uses = t.exprs(frame.Extent.Start.Expr, frame.Extent.End.Expr)
	}
	all := &t.windows.all
	all.Partition, all.Order, all.Uses = append(all.Partition, own.Partition...), append(all.Order, own.Order...), append(all.Uses, own.Uses...)
	if spec.Ref.O == "" {
		return own
	}
	base := t.namedWindow(spec.Ref.O)
	if len(base.Partition)+len(base.Order)+len(base.Uses) > mostInheritedKeys {
		t.refuse(policy.Unparsable, "a window that others extend can have at most %d keys", mostInheritedKeys)
		return own
	}
	return form.Clauses{Partition: slices.Concat(base.Partition, own.Partition), Order: slices.Concat(base.Order, own.Order), Uses: slices.Concat(base.Uses, own.Uses)}
}

const (
	// mostWindows is the servers' own limit.
	mostWindows = 127
	// mostInheritedKeys bounds what each use of a window copies.
	mostInheritedKeys = 32
)

func (t *translator) namedWindow(name string) form.Clauses {
	w, folded := t.windows, lexical.Lower(name)
	if clauses, known := w.clauses[folded]; known || t.refusal != nil {
		return clauses
	}
	i := slices.IndexFunc(w.named, func(spec ast.WindowSpec) bool { return lexical.Same(spec.Name.O, folded) })
	if t.refuseIf(i < 0 || len(w.named) > mostWindows, "this use of a named window"); t.refusal != nil {
		return form.Clauses{}
	}
	if w.clauses == nil {
		w.clauses = map[string]form.Clauses{}
	}
	w.clauses[folded] = form.Clauses{} // ends a cycle, which the server refuses
	w.clauses[folded] = t.window(&w.named[i])
	return w.clauses[folded]
}

// allWindows gives what the windows of a SELECT read, to be bound again after its outputs: MariaDB lets them
// refer to an alias that comes later.
func (t *translator) allWindows() form.Clauses {
	for _, spec := range t.windows.named {
		t.namedWindow(spec.Name.O)
	}
	t.refuseIf(len(t.windows.clauses) != len(t.windows.named), "a second window of one name")
	return t.windows.all
}
