package postgres

import (
	"strings"

	"github.com/sqlward/sqlward/policy/lexical"
)

// lex is a lexical.Lexer that follows PostgreSQL's scan.l, with standard_conforming_strings on.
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
	case lexical.IsDigit(c), c == '.' && lexical.IsDigit(lexical.ByteAt(sql, at+1)):
		return lexical.LexNumber(sql, at)
	case c == '$':
		return lexDollar(sql, at)
	case lexical.IsWordByte(c):
		return lexWord(sql, at)
	case c == '\'':
		return lexString(sql, at, false)
	case c == '"':
		end, _ = lexical.SkipQuoted(sql, at, false)
		return lexical.Name, end
	case c == '(', c == '[':
		return lexical.Open, at + 1
	case c == ')', c == ']':
		return lexical.Close, at + 1
	case c == ',', c == ';':
		return lexical.Separator, at + 1
	case c == '.':
		return lexical.Dot, at + 1
	case strings.HasPrefix(sql[at:], "::"):
		return lexical.Operator, at + 2
	case c == ':':
		return lexical.Operator, at + 1
	}
	return lexical.Operator, lexOperator(sql, at)
}

// lexSpace passes over space and comments.
func lexSpace(sql string, at int) int {
	for at < len(sql) {
		switch c := sql[at]; {
		case c == ' ', '\t' <= c && c <= '\r':
			at++
		case c == '-' && lexical.ByteAt(sql, at+1) == '-':
			for at < len(sql) && sql[at] != '\n' && sql[at] != '\r' {
				at++
			}
		case c == '/' && lexical.ByteAt(sql, at+1) == '*':
			at = lexBlockComment(sql, at)
		default:
			return at
		}
	}
	return at
}

// lexBlockComment passes over a comment and those nested in it.
func lexBlockComment(sql string, at int) int {
	for open := 0; at+1 < len(sql); {
		switch sql[at : at+2] {
		case "/*":
			open, at = open+1, at+2
		case "*/":
			if open, at = open-1, at+2; open == 0 {
				return at
			}
		default:
			at++
		}
	}
	return len(sql)
}

// lexWord reads a word, or a literal that starts with a letter: E'…', B'…', X'…', N'…', U&'…' or U&"…".
func lexWord(sql string, start int) (kind lexical.Kind, end int) {
	end = lexical.SkipWord(sql, start)
	if end > start+1 {
		return lexical.Word, end
	}
	letter, next := sql[start]|0x20, lexical.ByteAt(sql, end)
	if next == '\'' && strings.IndexByte("ebxn", letter) >= 0 {
		_, end = lexString(sql, end, letter == 'e')
		return lexical.Unusual, end
	}
	if quote := lexical.ByteAt(sql, end+1); letter == 'u' && next == '&' && (quote == '\'' || quote == '"') {
		_, end = lexAt(sql, end+1)
		return lexical.Unusual, end
	}
	return lexical.Word, end
}

// lexString reads a string and its continuations, which keep its way with backslashes.
// The server also wants a line break before each, but without one two strings in a row never parse.
func lexString(sql string, start int, backslashes bool) (kind lexical.Kind, end int) {
	for kind = lexical.String; ; kind = lexical.Unusual {
		end, closed := lexical.SkipQuoted(sql, start, backslashes)
		if !closed {
			return lexical.Unusual, end
		}
		if start = lexSpace(sql, end); lexical.ByteAt(sql, start) != '\'' {
			return kind, end
		}
	}
}

// lexDollar reads a parameter or a dollar-quoted string.
func lexDollar(sql string, start int) (kind lexical.Kind, end int) {
	if end = lexical.SkipDigits(sql, start+1); end > start+1 {
		return lexical.Name, end
	}
	for c := lexical.ByteAt(sql, end); c != '$'; c = lexical.ByteAt(sql, end) {
		if !lexical.IsWordByte(c) {
			return lexical.Unusual, end
		}
		end++
	}
	tag, body := sql[start:end+1], end+1
	if length := strings.Index(sql[body:], tag); length >= 0 {
		return lexical.Unusual, body + length + len(tag)
	}
	return lexical.Unusual, len(sql)
}

// lexOperator ends an operator before any + or -. The server does so only for some, so this never finds fewer operators.
func lexOperator(sql string, start int) int {
	end := start + 1
	for end < len(sql) && strings.IndexByte("~!@#^&|`?*/%<>=", sql[end]) >= 0 && !strings.HasPrefix(sql[end:], "/*") {
		end++
	}
	return end
}
