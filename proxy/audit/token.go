package audit

import (
	"regexp"
	"strings"
)

// A token is a piece of SQL, cut just finely enough to find passwords in either engine's text, valid or not.
type token struct {
	kind tokenKind
	text string
	// content is a string without its quotes.
	content string
}

type tokenKind uint8

const (
	tokenOther tokenKind = iota
	tokenSpace
	tokenComment
	tokenWord
	tokenString
)

var dollarQuote = regexp.MustCompile(`^\$([A-Za-z_]\w*)?\$`)

// nextToken cuts the first token from sql, which is not empty. What is never closed runs to the end.
// The engines differ on whether a backslash escapes a quote; in a password, taking it so hides the most.
func nextToken(sql string, backslashEscapes bool) token {
	switch c := sql[0]; {
	case c == '\'' || c == '"':
		return quotedToken(sql, backslashEscapes)
	case c <= ' ':
		return token{kind: tokenSpace, text: sql[:1]}
	case strings.HasPrefix(sql, "--"):
		return enclosedToken(tokenComment, sql, "--", "\n")
	case strings.HasPrefix(sql, "/*") && !strings.HasPrefix(sql, "/*!"): // MySQL runs the latter
		return enclosedToken(tokenComment, sql, "/*", "*/")
	case c == '$':
		if quote := dollarQuote.FindString(sql); quote != "" {
			return enclosedToken(tokenString, sql, quote, quote)
		}
	case isWordByte(c):
		end := 1
		for end < len(sql) && (isWordByte(sql[end]) || sql[end] == '$') {
			end++
		}
		return token{kind: tokenWord, text: sql[:end], content: sql[:end]}
	}
	return token{text: sql[:1]}
}

func isWordByte(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '_' || c >= 0x80
}

func enclosedToken(kind tokenKind, sql, opening, closing string) token {
	content, rest, _ := strings.Cut(sql[len(opening):], closing)
	return token{kind: kind, text: sql[:len(sql)-len(rest)], content: content}
}

func quotedToken(sql string, backslashEscapes bool) token {
	quote := sql[0]
	for i := 1; i < len(sql); i++ {
		doubled := sql[i] == quote && i+1 < len(sql) && sql[i+1] == quote
		if doubled || backslashEscapes && sql[i] == '\\' {
			i++
		} else if sql[i] == quote {
			return token{kind: tokenString, text: sql[:i+1], content: sql[1:i]}
		}
	}
	return token{kind: tokenString, text: sql, content: sql[1:]}
}
