package policy

import (
	"strings"
	"unicode/utf8"
)

// The bounds on a statement's text, which hold before any parser sees it.
const (
	MaxSQLBytes = 1 << 20
	// MaxDepth is in levels of the syntax tree. PostgreSQL's parser recurses in C, and overflows a 512 KB stack at about 1,500.
	MaxDepth = 1000
)

// CheckText refuses text that is too long, or that a parser and a server could read differently.
func CheckText(sql string) *Refusal {
	switch {
	case len(sql) > MaxSQLBytes:
		return Refuse(Unparsable, "the statement is %d bytes long, and the limit is 1 MiB; split it, or send long values as parameters", len(sql))
	case strings.IndexByte(sql, 0) >= 0:
		return Refuse(Unparsable, "the statement holds a NUL byte; send binary values as parameters or in hex")
	case !utf8.ValidString(sql):
		return Refuse(Unparsable, "the statement is not valid UTF-8; set the client's encoding to UTF-8, and send binary values as parameters or in hex")
	}
	return nil
}

// CheckDepth refuses a statement whose syntax tree could be deeper than MaxDepth, judging by its tokens alone.
// Brackets, CASE and chains of operators, joins or set operations add depth. Lists, and runs of AND or OR, do not.
func CheckDepth(sql string, lex Lexer) *Refusal {
	// No byte adds as many levels as a query does, so a short text need not be measured.
	if len(sql)*nestLevelsOfQuery > MaxDepth && measureDepth(sql, lex) > MaxDepth {
		return Refuse(Unparsable, "the statement nests more than %d levels deep, counting brackets and chains of operators, "+
			"JOIN and UNION; use a flat list such as IN or VALUES, or split it", MaxDepth)
	}
	return nil
}
