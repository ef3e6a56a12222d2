// Package lexical has what both dialects do with a statement's tokens alone, before or without a parser.
package lexical

// A Span is a run of bytes in a statement's text.
type Span struct {
	Start, End int
}

// A Token is as much of a statement's text as the bounds and the cache need to tell apart.
type Token struct {
	Kind Kind
	Span
}

// A Kind is a class of tokens.
type Kind uint8

// The kinds of token.
const (
	// End is the end of the text.
	End Kind = iota
	// Word is a keyword or a name without quotes.
	Word
	// Name is a quoted name, a parameter or a variable.
	Name
	Operator
	Open
	Close
	// Separator is a comma or a semicolon.
	Separator
	Dot
	// Number is a number in decimal digits, with an optional fraction and exponent.
	Number
	// String is a string in the dialect's plainest form.
	String
	// Unusual is any other literal, or text that is malformed.
	Unusual
)

// A Lexer gives the first token at or after an offset, passing over space and comments.
// It must put the ends of strings, quoted names and comments exactly where the dialect's parser does.
type Lexer func(sql string, from int) Token

// IsDigit reports whether c is a decimal digit.
func IsDigit(c byte) bool { return c-'0' <= 9 }

// IsWordByte reports whether c can continue a name without quotes.
func IsWordByte(c byte) bool { return wordBytes[c] }

var wordBytes = func() (table [256]bool) {
	for c := range table {
		table[c] = c >= 0x80 || c == '_' || c == '$' || 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9'
	}
	return table
}()

// ByteAt gives the byte at an offset, or 0 past the end.
func ByteAt(sql string, at int) byte {
	if at < len(sql) {
		return sql[at]
	}
	return 0
}

// SkipWord gives the offset after the letters and digits at an offset.
func SkipWord(sql string, at int) int {
	for at < len(sql) && wordBytes[sql[at]] {
		at++
	}
	return at
}

// SkipDigits gives the offset after the digits at an offset.
func SkipDigits(sql string, at int) int {
	for at < len(sql) && IsDigit(sql[at]) {
		at++
	}
	return at
}

// LexNumber reads the number at an offset. With letters attached, as in 0x1F or 1_000, it is unusual.
func LexNumber(sql string, start int) (kind Kind, end int) {
	end = SkipDigits(sql, start)
	if ByteAt(sql, end) == '.' {
		end = SkipDigits(sql, end+1)
	}
	if ByteAt(sql, end)|0x20 == 'e' {
		exponent := end + 1
		if sign := ByteAt(sql, exponent); sign == '+' || sign == '-' {
			exponent++
		}
		if IsDigit(ByteAt(sql, exponent)) {
			end = SkipDigits(sql, exponent)
		}
	}
	if next := ByteAt(sql, end); wordBytes[next] || next == '.' {
		return Unusual, SkipWord(sql, end)
	}
	return Number, end
}

// SkipQuoted gives the offset after the quote that closes the one at start. A doubled quote does not close it,
// nor, with backslashes on, an escaped one. If nothing does, it gives the end of the text and false.
func SkipQuoted(sql string, start int, backslashes bool) (end int, closed bool) {
	quote := sql[start]
	for at := start + 1; at < len(sql); at++ {
		switch c := sql[at]; {
		case c == quote && ByteAt(sql, at+1) != quote:
			return at + 1, true
		case c == quote, c == '\\' && backslashes:
			at++
		}
	}
	return len(sql), false
}
