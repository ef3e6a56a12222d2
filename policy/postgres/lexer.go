package postgres

import (
	"strings"

	"github.com/sqlward/sqlward/policy"
)

// lex is a policy.Lexer that follows PostgreSQL's scan.l, with standard_conforming_strings on.
func lex(sql string, from int) policy.Token {
	start := lexSpace(sql, from)
	kind, end := lexAt(sql, start)
	return policy.Token{Kind: kind, Span: policy.Span{Start: start, End: end}}
}

func lexAt(sql string, at int) (kind policy.TokenKind, end int) {
	if at == len(sql) {
		return policy.TokenEnd, at
	}
	switch c := sql[at]; {
	case policy.IsDigit(c), c == '.' && policy.IsDigit(policy.ByteAt(sql, at+1)):
		return policy.LexNumber(sql, at)
	case c == '$':
		return lexDollar(sql, at)
	case policy.IsWordByte(c):
		return lexWord(sql, at)
	case c == '\'':
		return lexString(sql, at, false)
	case c == '"':
		end, _ = policy.SkipQuoted(sql, at, false)
		return policy.TokenName, end
	case c == '(', c == '[':
		return policy.TokenOpen, at + 1
	case c == ')', c == ']':
		return policy.TokenClose, at + 1
	case c == ',', c == ';':
		return policy.TokenSeparator, at + 1
	case c == '.':
		return policy.TokenDot, at + 1
	case strings.HasPrefix(sql[at:], "::"):
		return policy.TokenOperator, at + 2
	case c == ':':
		return policy.TokenOperator, at + 1
	}
	return policy.TokenOperator, lexOperator(sql, at)
}

// lexSpace passes over space and comments.
func lexSpace(sql string, at int) int {
	for at < len(sql) {
		switch c := sql[at]; {
		case c == ' ', '\t' <= c && c <= '\r':
			at++
		case c == '-' && policy.ByteAt(sql, at+1) == '-':
			for at < len(sql) && sql[at] != '\n' && sql[at] != '\r' {
				at++
			}
		case c == '/' && policy.ByteAt(sql, at+1) == '*':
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
func lexWord(sql string, start int) (kind policy.TokenKind, end int) {
	end = policy.SkipWord(sql, start)
	if end > start+1 {
		return policy.TokenWord, end
	}
	letter, next := sql[start]|0x20, policy.ByteAt(sql, end)
	if next == '\'' && strings.IndexByte("ebxn", letter) >= 0 {
		_, end = lexString(sql, end, letter == 'e')
		return policy.TokenUnusual, end
	}
	if quote := policy.ByteAt(sql, end+1); letter == 'u' && next == '&' && (quote == '\'' || quote == '"') {
		_, end = lexAt(sql, end+1)
		return policy.TokenUnusual, end
	}
	return policy.TokenWord, end
}

// lexString reads a string and its continuations, which keep its way with backslashes.
// The server also wants a line break before each, but without one two strings in a row never parse.
func lexString(sql string, start int, backslashes bool) (kind policy.TokenKind, end int) {
	for kind = policy.TokenString; ; kind = policy.TokenUnusual {
		end, closed := policy.SkipQuoted(sql, start, backslashes)
		if !closed {
			return policy.TokenUnusual, end
		}
		if start = lexSpace(sql, end); policy.ByteAt(sql, start) != '\'' {
			return kind, end
		}
	}
}

// lexDollar reads a parameter or a dollar-quoted string.
func lexDollar(sql string, start int) (kind policy.TokenKind, end int) {
	if end = policy.SkipDigits(sql, start+1); end > start+1 {
		return policy.TokenName, end
	}
	for c := policy.ByteAt(sql, end); c != '$'; c = policy.ByteAt(sql, end) {
		if !policy.IsWordByte(c) {
			return policy.TokenUnusual, end
		}
		end++
	}
	tag, body := sql[start:end+1], end+1
	if length := strings.Index(sql[body:], tag); length >= 0 {
		return policy.TokenUnusual, body + length + len(tag)
	}
	return policy.TokenUnusual, len(sql)
}

// lexOperator ends an operator before any + or -. The server does so only for some, so this never finds fewer operators.
func lexOperator(sql string, start int) int {
	end := start + 1
	for end < len(sql) && strings.IndexByte("~!@#^&|`?*/%<>=", sql[end]) >= 0 && !strings.HasPrefix(sql[end:], "/*") {
		end++
	}
	return end
}
