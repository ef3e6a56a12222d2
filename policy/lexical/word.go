package lexical

import (
	"iter"
	"slices"
)

// Lower changes only ASCII letters, as the servers do in a keyword, so that a name such as İF does not turn into one.
func Lower(text string) string {
	var lower []byte
	for i := range len(text) {
		if c := lowerByte(text[i]); c != text[i] {
			if lower == nil {
				lower = []byte(text)
			}
			lower[i] = c
		}
	}
	if lower == nil {
		return text
	}
	return string(lower)
}

// Same reports whether two texts are equal under Lower.
func Same(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range len(a) {
		if lowerByte(a[i]) != lowerByte(b[i]) {
			return false
		}
	}
	return true
}

func lowerByte(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

// FindKeyword gives the first of some reserved words that stands outside brackets, or else the end of the text.
func FindKeyword(sql string, lex Lexer, keywords ...string) Token {
	depth, afterDot := 0, false // after a dot, even a reserved word is a name
	token := lex(sql, 0)
	for ; token.Kind != End; token = lex(sql, token.End) {
		switch text := sql[token.Start:token.End]; {
		case token.Kind == Open:
			depth++
		case token.Kind == Close:
			depth--
		case depth == 0 && !afterDot && slices.ContainsFunc(keywords, func(keyword string) bool { return Same(text, keyword) }):
			return token
		}
		afterDot = token.Kind == Dot
	}
	return token
}

// Statements yields each statement, from its first token to its last.
func Statements(sql string, lex Lexer) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		var statement Span
		for token := lex(sql, 0); ; token = lex(sql, token.End) {
			if token.Kind != End && sql[token.Start] != ';' {
				if statement.End == 0 {
					statement.Start = token.Start
				}
				statement.End = token.End
				continue
			}
			if statement.End != 0 && !yield(statement) || token.Kind == End {
				return
			}
			statement = Span{}
		}
	}
}
