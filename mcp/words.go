package mcp

import (
	"strings"
	"unicode"
)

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
