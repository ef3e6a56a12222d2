package lexical

import "strings"

// Shape appends a statement's text to key with a marker in place of each plain number and string, and appends
// where those are to literals. A marker starts with a NUL, so the text must hold none.
// It reports false if the text holds anything unusual.
func Shape(sql string, lex Lexer, key []byte, literals []Span) ([]byte, []Span, bool) {
	copied := 0
	for token := lex(sql, 0); token.Kind != End; token = lex(sql, token.End) {
		switch token.Kind {
		case Unusual:
			return key, literals, false
		case Number, String:
			key = append(append(key, sql[copied:token.Start]...), 0, literalMarker(sql[token.Start:token.End]))
			literals, copied = append(literals, token.Span), token.End
		default:
		}
	}
	return append(key, sql[copied:]...), literals, true
}

// literalMarker tells apart the literals that a grammar treats as different tokens, or that have different types.
func literalMarker(literal string) byte {
	switch {
	case !IsDigit(literal[0]) && literal[0] != '.':
		return literal[0] // the quote
	case SkipDigits(literal, 0) < len(literal):
		if strings.ContainsAny(literal, "eE") {
			return 'e'
		}
		return '.'
	}
	digits := strings.TrimLeft(literal, "0")
	for size, most := range [...]string{"2147483647", "9223372036854775807", "18446744073709551615"} {
		if len(digits) < len(most) || len(digits) == len(most) && digits <= most {
			return '1' + byte(size)
		}
	}
	return '.'
}
