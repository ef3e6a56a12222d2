package mcp

import (
	"slices"
	"strings"
	"unicode"
)

// reservedWords are the words that either engine reserves and that people name tables and columns with, in order.
var reservedWords = strings.Fields(`all analyze and any array as asc authorization both by call case cast change check collate column
	condition constraint create cross current_date current_time current_user database default delete desc describe distinct do else end
	except exists false fetch for foreign from full function grant group groups having in index inner insert interval into is join key keys
	lead leading left like limit lines load lock long match natural not null of offset on only option or order out outer over partition
	primary range rank read references release repeat replace right row rows schema select set show signal some system table then to
	trigger true union unique update usage use user using values when where window with write`)

// quote makes any text a name.
func (d dialect) quote(name string) string {
	return d.nameQuote + strings.ReplaceAll(name, d.nameQuote, d.nameQuote+d.nameQuote) + d.nameQuote
}

// name quotes a name only where a statement would have to.
func (d dialect) name(name string) string {
	for i, c := range name {
		plain := c == '_' || c >= 'a' && c <= 'z' || c >= '0' && c <= '9' && i > 0 || c >= 'A' && c <= 'Z' && d.keepsCase
		if !plain {
			return d.quote(name)
		}
	}
	if _, reserved := slices.BinarySearch(reservedWords, strings.ToLower(name)); reserved {
		return d.quote(name)
	}
	return name
}

// nameList writes names as a key or an index has them. An empty one stands for an expression.
func (d dialect) nameList(names []string) string {
	written := make([]string, len(names))
	for i, name := range names {
		if written[i] = d.name(name); name == "" {
			written[i] = "<expression>"
		}
	}
	return "(" + strings.Join(written, ", ") + ")"
}

// words cuts a name or a sentence into lower-case, singular words: at punctuation, before a capital and around digits.
func words(text string) []string {
	var found []string
	start, last := 0, ' '
	for i, c := range text + " " {
		inWord := unicode.IsLetter(last) || unicode.IsDigit(last)
		continues := unicode.IsLetter(c) && unicode.IsLetter(last) && (!unicode.IsUpper(c) || !unicode.IsLower(last)) ||
			unicode.IsDigit(c) && unicode.IsDigit(last)
		if inWord && !continues {
			found = append(found, singular(strings.ToLower(text[start:i])))
		}
		if !continues {
			start = i
		}
		last = c
	}
	return found
}

// singular gives a word and its English plural the same form, which need not be a word: house and houses are both hous.
func singular(word string) string {
	const shortest = 4
	if word == "people" {
		return "person"
	}
	if len(word) < shortest {
		return word
	}
	if stem, found := strings.CutSuffix(word, "ies"); found {
		return stem + "y"
	}
	if stem, found := strings.CutSuffix(word, "ie"); found {
		return stem + "y"
	}
	if !strings.HasSuffix(word, "ss") && !strings.HasSuffix(word, "us") {
		word = strings.TrimSuffix(word, "s")
	}
	for _, ending := range []string{"sse", "use", "xe", "che", "she"} {
		if len(word) >= shortest && strings.HasSuffix(word, ending) {
			return strings.TrimSuffix(word, "e")
		}
	}
	return word
}

// How well a word that was asked for matches one that exists.
const (
	sameWord     = 1.0
	oneTypo      = 0.7
	startOfWord  = 0.6
	twoTypos     = 0.5
	partOfWord   = 0.4
	abbreviation = 0.3
)

// likeness is zero for words that have nothing to do with each other. The shorter a word, the less it may differ.
func likeness(wanted, word string) float32 {
	switch {
	case wanted == word:
		return sameWord
	case len(wanted) < 3 || unicode.IsDigit(rune(wanted[0])):
		return 0
	case len(wanted) >= 4 && withinTypos(wanted, word, 1):
		return oneTypo
	case strings.HasPrefix(word, wanted):
		return startOfWord
	case len(wanted) >= 7 && withinTypos(wanted, word, 2):
		return twoTypos
	case len(wanted) >= 4 && strings.Contains(word, wanted):
		return partOfWord
	case len(word) >= 3 && strings.HasPrefix(wanted, word):
		return abbreviation
	}
	return 0
}

// withinTypos reports whether so many letters added, dropped, changed or swapped turn a into b.
func withinTypos(a, b string, typos int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return len(a)+len(b) <= typos
	}
	if typos == 0 || len(a)-len(b) > typos || len(b)-len(a) > typos {
		return false
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return swapped && withinTypos(a[2:], b[2:], typos-1) ||
		withinTypos(a[1:], b[1:], typos-1) || withinTypos(a[1:], b, typos-1) || withinTypos(a, b[1:], typos-1)
}
