package policy

import (
	"slices"

	"github.com/sqlward/sqlward/policy/form"
)

// MariaDB computes a SELECT's windows over a temporary table. Its fields are the arguments of the windows, the keys
// of GROUP BY that are not selected, and then the outputs that are not constant. Two of its habits sort that table by a secret
// that no ORDER BY names: a window without keys takes the first field for one, and a key's name can find an argument
// under the name that it has beneath a view or subquery.

// windowTable is what decides the order of that table.
type windowTable struct {
	keyless bool
	// hidden is a secret, if any, that can come before the outputs.
	hidden *value
}

// window notes a call with OVER.
func (b *binder) window(c *form.Call, args []value, sc *scope) {
	if sc == nil || !b.schema.traits.SortsWindowTable {
		return
	}
	sc.windows.keyless = sc.windows.keyless || len(c.Partition)+len(c.Order) == 0
	for i, arg := range args {
		if arg.secret != nil {
			sc.windows.hidden = &args[i]
		}
		if !arg.at.inTable() {
			b.read(arg, "in a window function except straight from its table, since MariaDB could take it for the window's key")
		}
	}
}

// guardKeylessWindows reads each secret that could be the first field.
func (b *binder) guardKeylessWindows(s *form.Select, outputs []column, sc *scope) {
	if !sc.windows.keyless {
		return
	}
	const where = "beside a window that has no keys, since MariaDB could sort by it (give the window an ORDER BY)"
	if hidden := sc.windows.hidden; hidden != nil {
		b.read(*hidden, where)
	}
	if first, ok := s.Outputs[0].Value.(*form.Call); ok && first.Windowed {
		return
	}
	// Any output may turn out to be constant, but the columns of one table only do so together.
	var led []*item
	for i := range outputs {
		switch v := outputs[i].value; {
		case slices.Contains(led, v.at.item):
		case v.secret != nil:
			b.read(v, where)
		case v.at.inTable():
			led = append(led, v.at.item)
		}
	}
}
