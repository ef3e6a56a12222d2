package policy

import "slices"

// Lineage is for people to read. No verdict rests on anything in this file.

// lineage gives the base columns behind a value, whether it is one of them or computed from them.
func (v value) lineage() []string {
	if v.inputs != nil {
		return v.inputs
	}
	return v.sources
}

// mention notes a column that an expression names.
func (b *binder) mention(v value) value {
	if b.request.Lineage && b.spend(len(v.lineage())) {
		b.mentioned = append(b.mentioned, v.lineage()...)
	}
	return v
}

// noteInputs gives a computed output the columns that were mentioned since the count stood at before.
func (b *binder) noteInputs(output *value, before int) {
	if output.lineage() == nil && len(b.mentioned) > before && b.spend(len(b.mentioned)-before) {
		output.inputs = slices.Compact(slices.Sorted(slices.Values(b.mentioned[before:])))
	}
}

// conduct is what a view's definition does besides giving columns.
type conduct struct {
	calls []*Function
	// filters says that a condition leaves rows out, and steers is the secret, if any, that picks or orders them.
	filters bool
	steers  *secret
	// joinsOuter says that its rows come from an outer join.
	joinsOuter bool
	// computing counts the outputs being bound. A secret that is read for one of them masks it.
	computing int
}

func (c *conduct) read(s *secret) {
	if c.computing == 0 {
		c.steers = c.steers.join(s)
	}
}

func maskedSources(outputs []Output) (masked []string) {
	for _, output := range outputs {
		if output.Mask != "" && len(output.Sources) > 0 {
			masked = append(masked, output.Sources...)
		} else if output.Mask != "" {
			masked = append(masked, output.Name)
		}
	}
	slices.Sort(masked)
	return slices.Compact(masked)
}
