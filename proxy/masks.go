package proxy

import (
	"slices"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/wire"
)

// masks gives one session the functions that make its stand-ins.
type masks struct {
	masker *policy.Masker
	// made holds the few that the session has needed, since making one costs an allocation.
	made   []madeMask
	chosen []wire.Mask
}

type madeMask struct {
	mask  policy.Mask
	class policy.Class
	apply wire.Mask
}

// choose gives the Masks of a wire.Filter, which are valid until the next call.
func (m *masks) choose(outputs []policy.Output, fields []wire.Field) []wire.Mask {
	m.chosen = m.chosen[:0]
	for i := range min(len(outputs), len(fields)) {
		output := &outputs[i]
		if output.Mask == "" {
			continue
		}
		if len(m.chosen) == 0 {
			m.chosen = slices.Grow(m.chosen, len(fields))[:len(fields)]
			clear(m.chosen)
		}
		class := policy.Class(fields[i].Class)
		if class == policy.ClassOther && output.Class == policy.ClassText {
			class = policy.ClassText // only the catalog knows an extension's text types
		}
		m.chosen[i] = m.function(output.Mask, class)
	}
	return m.chosen
}

func (m *masks) function(mask policy.Mask, class policy.Class) wire.Mask {
	for _, made := range m.made {
		if made.mask == mask && made.class == class {
			return made.apply
		}
	}
	masker := m.masker
	apply := func(dst, value []byte) ([]byte, bool) { return masker.Apply(dst, mask, class, value) }
	m.made = append(m.made, madeMask{mask, class, apply})
	return apply
}
