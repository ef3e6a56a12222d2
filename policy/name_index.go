package policy

// Making an index costs about as much as some searches without one, and pays only on a long list.
const (
	longestUnindexed    = 32
	searchesBeforeIndex = 16
)

// A nameIndex keeps the cost of searching a list of columns from growing with its length. The list may grow at its end.
type nameIndex struct {
	searches int
	// last gives the place of the last column under each folded name, and earlier the one before each place, or -1.
	last    map[string]int
	earlier []int
	// guessed says that the server makes up some column's name, and guessedSecret that of a secret.
	guessed, guessedSecret bool
}

// A candidates counts down through the places in a list at which a name could be.
type candidates struct {
	// place is -1 after the first column.
	place int
	// earlier is nil without an index.
	earlier []int
}

func (c *candidates) next() {
	if c.earlier == nil {
		c.place--
	} else {
		c.place = c.earlier[c.place]
	}
}

// candidates starts at the last of some columns that mayName could accept. The index may be nil.
func (b *binder) candidates(x *nameIndex, length int, columnAt func(int) *column, name string) candidates {
	if x != nil && length > longestUnindexed {
		x.searches++
	}
	if x == nil || x.searches <= searchesBeforeIndex {
		return candidates{place: length - 1}
	}
	for place := len(x.earlier); place < length; place++ {
		c := columnAt(place)
		x.add(b.schema.foldColumn(c.name), c)
	}
	if x.guessedSecret && b.schema.traits.CaseBlindColumns && couldBeMadeUp(name) {
		return candidates{place: length - 1}
	}
	b.triedGuessedName = b.triedGuessedName || x.guessed
	found := candidates{x.lastPlace(b.schema.foldColumn(name)), x.earlier}
	for found.place >= length {
		b.spend(1)
		found.next()
	}
	return found
}

func (x *nameIndex) add(folded string, c *column) {
	if x.last == nil {
		x.last = map[string]int{}
	}
	x.earlier = append(x.earlier, x.lastPlace(folded))
	x.last[folded] = len(x.earlier) - 1
	x.guessed, x.guessedSecret = x.guessed || c.guessed, x.guessedSecret || c.guessed && c.secret != nil
}

func (x *nameIndex) lastPlace(folded string) int {
	if place, found := x.last[folded]; found {
		return place
	}
	return -1
}
