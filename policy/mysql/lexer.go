package mysql

import (
	"strings"

	"github.com/sqlward/sqlward/policy/lexical"
)

// lex is a lexical.Lexer for the text that the parser and the servers read alike. Whatever they might not is unusual.
func lex(sql string, from int) lexical.Token {
	start := lexSpace(sql, from)
	kind, end := lexAt(sql, start)
	return lexical.Token{Kind: kind, Span: lexical.Span{Start: start, End: end}}
}

func lexAt(sql string, at int) (kind lexical.Kind, end int) {
	if at == len(sql) {
		return lexical.End, at
	}
	switch c := sql[at]; {
	case c == '.':
		return lexDot(sql, at)
	case lexical.IsDigit(c) && (at == 0 || sql[at-1] != '.'):
		return lexNumber(sql, at)
	case lexical.IsWordByte(c):
		return lexWord(sql, at)
	case c == '\'', c == '"':
		return lexQuoted(sql, at, lexical.String)
	case c == '`':
		return lexQuoted(sql, at, lexical.Name)
	case c == '@':
		return lexVariable(sql, at)
	case c == '?':
		return lexical.Name, at + 1
	case c == '(', c == '{':
		return lexical.Open, at + 1
	case c == ')', c == '}':
		return lexical.Close, at + 1
	case c == ',', c == ';':
		return lexical.Separator, at + 1
	}
	return lexOperator(sql, at)
}

func isSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }

// lexSpace passes over space and plain comments.
func lexSpace(sql string, at int) int {
	for at < len(sql) {
		rest, closer := sql[at:], "\n"
		switch c := rest[0]; {
		case isSpace(c):
			at++
			continue
		case c == '#', c == '-' && lexical.ByteAt(rest, 1) == '-' && (len(rest) == 2 || isSpace(rest[2])):
		case c == '/' && lexical.ByteAt(rest, 1) == '*' && activeComment(rest) == "":
			rest, closer = rest[2:], "*/"
		default:
			return at
		}
		_, rest, _ = strings.Cut(rest, closer)
		at = len(sql) - len(rest)
	}
	return at
}

// activeComment gives the opening of a comment whose contents some server or the parser would obey, if text starts with one.
func activeComment(text string) string {
	for _, opening := range [...]string{"/*!", "/*M!", "/*T!", "/*+"} {
		if strings.HasPrefix(text, opening) {
			return opening
		}
	}
	return ""
}

func lexDot(sql string, at int) (kind lexical.Kind, end int) {
	afterName := at > 0 && (lexical.IsWordByte(sql[at-1]) || sql[at-1] == '`')
	if !afterName && lexical.IsDigit(lexical.ByteAt(sql, at+1)) {
		return lexNumber(sql, at)
	}
	// After a dot, a line break and a keyword, the parser takes the next number for a name.
	if next := lexical.ByteAt(strings.TrimLeft(sql[at+1:], " "), 0); !lexical.IsWordByte(next) && next != '`' && next != '*' {
		return lexical.Unusual, at + 1
	}
	return lexical.Dot, at + 1
}

// lexNumber reads a number, or a name that starts with a digit.
func lexNumber(sql string, start int) (kind lexical.Kind, end int) {
	// The parser fails on some values of greater length or with an exponent, so those cannot share a verdict.
	const longestPlain = 40
	kind, end = lexical.LexNumber(sql, start)
	if text := sql[start:end]; len(text) > longestPlain || text[len(text)-1] == '.' || hasExponent(text) {
		return lexical.Unusual, end
	}
	return kind, end
}

func hasExponent(number string) bool {
	return lexical.SkipDigits(number, 0) < len(number) && strings.ContainsAny(number, "eE")
}

// lexWord reads a word, or a string with a prefix, such as X'…' or _binary'…'.
func lexWord(sql string, start int) (kind lexical.Kind, end int) {
	end = lexical.SkipWord(sql, start)
	switch {
	case sql[start] == '$' && strings.Contains(sql[start+1:end], "$"):
		return lexical.Unusual, end
	case lexical.ByteAt(sql, end) == '\'' && (sql[start] == '_' || end == start+1):
		return lexQuoted(sql, end, lexical.Unusual)
	}
	return lexical.Word, end
}

func lexQuoted(sql string, start int, kindIfClosed lexical.Kind) (kind lexical.Kind, end int) {
	end, closed := lexical.SkipQuoted(sql, start, sql[start] != '`')
	if !closed {
		return lexical.Unusual, end
	}
	return kindIfClosed, end
}

// lexVariable reads @name or @@name, in which a dot is part of the name, or the same with quotes.
func lexVariable(sql string, start int) (kind lexical.Kind, end int) {
	if start++; lexical.ByteAt(sql, start) == '@' {
		start++
	}
	for end = start; lexical.IsWordByte(lexical.ByteAt(sql, end)) || lexical.ByteAt(sql, end) == '.'; {
		end++
	}
	switch c := lexical.ByteAt(sql, end); {
	case end > start:
		return lexical.Name, end
	case c == '\'', c == '"', c == '`':
		return lexQuoted(sql, end, lexical.Name)
	}
	return lexical.Unusual, end
}

func lexOperator(sql string, start int) (kind lexical.Kind, end int) {
	rest := sql[start:]
	if opening := activeComment(rest); opening != "" {
		return lexical.Unusual, start + len(opening)
	}
	if strings.IndexByte("+-*/%<>=!~^&|:", rest[0]) < 0 {
		return lexical.Unusual, start + 1
	}
	for _, operator := range [...]string{"<=>", "->>", "->", "<=", ">=", "<>", "!=", "<<", ">>", "||", "&&", ":="} {
		if strings.HasPrefix(rest, operator) {
			return lexical.Operator, start + len(operator)
		}
	}
	return lexical.Operator, start + 1
}
