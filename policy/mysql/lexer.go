package mysql

import (
	"strings"

	"github.com/sqlward/sqlward/policy"
)

// lex is a policy.Lexer for the text that the parser and the servers read alike. Whatever they might not is unusual.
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
	case c == '.':
		return lexDot(sql, at)
	case policy.IsDigit(c) && (at == 0 || sql[at-1] != '.'):
		return lexNumber(sql, at)
	case policy.IsWordByte(c):
		return lexWord(sql, at)
	case c == '\'', c == '"':
		return lexQuoted(sql, at, policy.TokenString)
	case c == '`':
		return lexQuoted(sql, at, policy.TokenName)
	case c == '@':
		return lexVariable(sql, at)
	case c == '?':
		return policy.TokenName, at + 1
	case c == '(', c == '{':
		return policy.TokenOpen, at + 1
	case c == ')', c == '}':
		return policy.TokenClose, at + 1
	case c == ',', c == ';':
		return policy.TokenSeparator, at + 1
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
		case c == '#', c == '-' && policy.ByteAt(rest, 1) == '-' && (len(rest) == 2 || isSpace(rest[2])):
		case c == '/' && policy.ByteAt(rest, 1) == '*' && activeComment(rest) == "":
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

func lexDot(sql string, at int) (kind policy.TokenKind, end int) {
	afterName := at > 0 && (policy.IsWordByte(sql[at-1]) || sql[at-1] == '`')
	if !afterName && policy.IsDigit(policy.ByteAt(sql, at+1)) {
		return lexNumber(sql, at)
	}
	// After a dot, a line break and a keyword, the parser takes the next number for a name.
	if next := policy.ByteAt(strings.TrimLeft(sql[at+1:], " "), 0); !policy.IsWordByte(next) && next != '`' && next != '*' {
		return policy.TokenUnusual, at + 1
	}
	return policy.TokenDot, at + 1
}

// lexNumber reads a number, or a name that starts with a digit.
func lexNumber(sql string, start int) (kind policy.TokenKind, end int) {
	// The parser fails on some values of greater length or with an exponent, so those cannot share a verdict.
	const longestPlain = 40
	kind, end = policy.LexNumber(sql, start)
	if text := sql[start:end]; len(text) > longestPlain || text[len(text)-1] == '.' || strings.ContainsAny(text, "eE") {
		return policy.TokenUnusual, end
	}
	return kind, end
}

// lexWord reads a word, or a string with a prefix, such as X'…' or _binary'…'.
func lexWord(sql string, start int) (kind policy.TokenKind, end int) {
	end = policy.SkipWord(sql, start)
	switch {
	case sql[start] == '$' && strings.Contains(sql[start+1:end], "$"):
		return policy.TokenUnusual, end
	case policy.ByteAt(sql, end) == '\'' && (sql[start] == '_' || end == start+1):
		return lexQuoted(sql, end, policy.TokenUnusual)
	}
	return policy.TokenWord, end
}

func lexQuoted(sql string, start int, kindIfClosed policy.TokenKind) (kind policy.TokenKind, end int) {
	end, closed := policy.SkipQuoted(sql, start, sql[start] != '`')
	if !closed {
		return policy.TokenUnusual, end
	}
	return kindIfClosed, end
}

// lexVariable reads @name or @@name, in which a dot is part of the name, or the same with quotes.
func lexVariable(sql string, start int) (kind policy.TokenKind, end int) {
	if start++; policy.ByteAt(sql, start) == '@' {
		start++
	}
	for end = start; policy.IsWordByte(policy.ByteAt(sql, end)) || policy.ByteAt(sql, end) == '.'; {
		end++
	}
	switch c := policy.ByteAt(sql, end); {
	case end > start:
		return policy.TokenName, end
	case c == '\'', c == '"', c == '`':
		return lexQuoted(sql, end, policy.TokenName)
	}
	return policy.TokenUnusual, end
}

func lexOperator(sql string, start int) (kind policy.TokenKind, end int) {
	rest := sql[start:]
	if opening := activeComment(rest); opening != "" {
		return policy.TokenUnusual, start + len(opening)
	}
	if strings.IndexByte("+-*/%<>=!~^&|:", rest[0]) < 0 {
		return policy.TokenUnusual, start + 1
	}
	for _, operator := range [...]string{"<=>", "->>", "->", "<=", ">=", "<>", "!=", "<<", ">>", "||", "&&", ":="} {
		if strings.HasPrefix(rest, operator) {
			return policy.TokenOperator, start + len(operator)
		}
	}
	return policy.TokenOperator, start + 1
}
