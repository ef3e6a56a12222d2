package policy

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/sqlward/sqlward/policy/lexical"
)

// mayName reports whether the server could take a name for a column, and whether it is sure to.
func (b *binder) mayName(c *column, name string) (may, sure bool) {
	b.triedGuessedName = b.triedGuessedName || c.guessed
	if may = c.name == name; may || !b.schema.traits.CaseBlindColumns {
		return may, may && !c.guessed
	}
	if c.guessed && c.secret != nil && couldBeMadeUp(name) {
		return true, false
	}
	may, sure = compareFolded(c.name, name)
	return may, sure && !c.guessed
}

// couldBeMadeUp reports whether MySQL could have given a column this name: the text of an expression,
// the start of a long alias, or one such as Name_exp_1 in place of either.
func couldBeMadeUp(name string) bool {
	const longestKept = 64
	return lexical.SkipWord(name, 0) < len(name) || len(name) > longestKept || strings.Contains(FoldName(name), "_EXP_")
}

// compareFolded compares two names as MySQL does. It always ignores case, by tables of its own, and in places accents too.
func compareFolded(a, b string) (may, sure bool) {
	// Most names are ASCII, and a wide statement compares millions.
	for ; a != "" && b != "" && a[0]|b[0] < utf8.RuneSelf; a, b = a[1:], b[1:] {
		if lower := a[0] | 0x20; a[0] != b[0] && (lower != b[0]|0x20 || lower < 'a' || lower > 'z') {
			return false, false
		}
	}
	sure = true
	for a != "" && b != "" {
		x, xSize := utf8.DecodeRuneInString(a)
		y, ySize := utf8.DecodeRuneInString(b)
		a, b = a[xSize:], b[ySize:]
		if x == y || hasPlainCase(x) && hasPlainCase(y) && unicode.ToLower(x) == unicode.ToLower(y) {
			continue
		}
		if baseLetter(x) != baseLetter(y) {
			return false, false
		}
		sure = false
	}
	return a == b, sure && a == b
}

// hasPlainCase is true of the Latin-1 and Russian letters, whose two cases every table agrees on.
func hasPlainCase(r rune) bool { return r <= unicode.MaxLatin1 || 'А' <= r && r <= 'я' }

// FoldName gives one spelling to all the names that MySQL could take for the same.
func FoldName(name string) string { return strings.Map(baseLetter, name) }

func baseLetter(r rune) rune {
	if r < utf8.RuneSelf {
		return unicode.ToUpper(r)
	}
	// Kana and Hangul come apart too, but no server ignores their parts.
	const firstKana = 0x3040
	if r < firstKana {
		r, _ = utf8.DecodeRuneInString(norm.NFD.String(string(r)))
	}
	switch r {
	case 'ß':
		return 'S'
	case 'ϲ', 'Ϲ':
		return 'Σ'
	}
	return unicode.ToUpper(unicode.ToLower(r))
}
