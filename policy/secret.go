package policy

import "slices"

// An origin is one column of one relation.
type origin struct {
	relation *Relation
	column   int
}

func (o origin) name() string { return o.relation.Columns[o.column].Name }

// A label is one rule's claim on one column. It travels wherever the column's data does.
type label struct {
	origin
	mask Mask
}

// A secret says why a value is sensitive. It is never changed, and nil for a plain value.
type secret struct {
	labels []label
	// computed says that the value is not a labelled column's as it stands.
	computed bool
	// matchable says that the role may compare it with other such values.
	matchable bool
	// doubtful says that its name could also mean a plain value, which the client may have chosen.
	doubtful bool
}

func (s *secret) mask() Mask {
	if s == nil {
		return ""
	}
	mask := s.labels[0].mask
	if s.computed || slices.ContainsFunc(s.labels, func(l label) bool { return l.mask != mask }) {
		return Redact
	}
	return mask
}

// join gives the secret of a value that could be either. It returns s itself if other adds nothing.
func (s *secret) join(other *secret) *secret {
	if s == nil {
		return other
	}
	if other == nil || other == s {
		return s
	}
	joined := secret{union(s.labels, other.labels), s.computed || other.computed, s.matchable && other.matchable, s.doubtful || other.doubtful}
	if len(joined.labels) == len(s.labels) && joined.computed == s.computed && joined.matchable == s.matchable && joined.doubtful == s.doubtful {
		return s
	}
	return &joined
}

// derived gives the secret of a value computed from this one.
func (s *secret) derived() *secret {
	if s == nil || s.computed {
		return s
	}
	return &secret{labels: s.labels, computed: true}
}

// orPlain gives the secret of a value that could be this one, or a guess whose pseudonym would confirm it.
func (s *secret) orPlain() *secret {
	return &secret{labels: s.labels, computed: true, doubtful: true}
}

// isSure reports whether a value is known to be secret.
func (s *secret) isSure() bool { return s != nil && !s.doubtful }

// union changes neither of its arguments.
func union[T comparable](a, b []T) []T {
	if len(a) == 0 {
		return b
	}
	all := slices.Clip(a)
	for _, item := range b {
		if !slices.Contains(a, item) {
			all = append(all, item)
		}
	}
	return all
}
