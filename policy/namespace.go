package policy

import (
	"cmp"
	"slices"
)

// A namespace is what some FROM items offer: items to qualified names, and columns to bare ones.
// It grows only at its end, so a join costs no more than the columns that it adds, and an earlier copy stays valid.
type namespace struct {
	items  []*item
	offers []offer
	// open says that the server may have columns that are not listed, and guessed that it makes up the name of one that is.
	open, guessed bool
	// merges says that a join has merged some.
	merges bool
	// names is nil for a short list. The namespaces that extend this one share it.
	names *nameIndex
}

// An offer is one column of a namespace.
type offer struct {
	ref
	// madeBy is the merge, if any, that made the column, and replacedBy the one that put another in its place.
	madeBy, replacedBy merge
}

// A merge is one join with USING or NATURAL, numbered by the length that it gives the list of offers.
type merge int32

func (it *item) namespace() namespace {
	n := namespace{items: []*item{it}, offers: make([]offer, len(it.columns))}
	for i := range n.offers {
		c := &it.columns[i]
		n.offers[i].ref, n.open, n.guessed = ref{it, i}, n.open || c.open, n.guessed || c.guessed && !c.open
	}
	return n.indexed()
}

// plus may extend n in place, so only its result may be extended again.
func (n namespace) plus(other namespace) namespace {
	if len(n.items) == 0 {
		return other
	}
	n.items, n.offers = append(n.items, other.items...), append(n.offers, other.visible()...)
	n.open, n.guessed = n.open || other.open, n.guessed || other.guessed
	return n.indexed()
}

// withMerged is plus, for the columns of a merge.
func (n namespace) withMerged(merged *item, replaced []int) namespace {
	first := len(n.offers)
	n = n.plus(merged.namespace())
	n.merges = true
	for i := first; i < len(n.offers); i++ {
		n.offers[i].madeBy = merge(len(n.offers))
	}
	for _, i := range replaced {
		n.offers[i].replacedBy = merge(len(n.offers))
	}
	return n
}

func (n namespace) indexed() namespace {
	if n.names == nil && len(n.offers) > longestUnindexed {
		n.names = &nameIndex{}
	}
	return n
}

func (n namespace) isReplaced(o offer) bool {
	return o.replacedBy != 0 && int(o.replacedBy) <= len(n.offers)
}

// visible gives the columns in the order of *, as if none had been merged. The caller must not change the list.
func (n namespace) visible() []offer {
	if !n.merges {
		return n.offers
	}
	offers := slices.DeleteFunc(slices.Clone(n.offers), n.isReplaced)
	slices.SortStableFunc(offers, latestMergeFirst)
	for i, o := range offers {
		offers[i] = offer{ref: o.ref}
	}
	return offers
}

func latestMergeFirst(a, b offer) int { return int(b.madeBy - a.madeBy) }

// comparePlaces orders two of its offers as * does.
func (n namespace) comparePlaces(a, b int) int {
	return cmp.Or(latestMergeFirst(n.offers[a], n.offers[b]), a-b)
}

func (n namespace) columns() []column {
	visible := n.visible()
	columns := make([]column, len(visible))
	for i, o := range visible {
		columns[i] = *o.column()
		columns[i].at = o.ref
	}
	return columns
}
