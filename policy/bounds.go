package policy

import (
	"strings"
	"unicode/utf8"

	"github.com/sqlward/sqlward/policy/lexical"
)

// MaxSQLBytes bounds a statement's text before any parser sees it.
const MaxSQLBytes = 1 << 20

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

// CheckDepth refuses a statement whose syntax tree could be too deep for a parser, judging by its tokens alone.
func CheckDepth(sql string, lex lexical.Lexer) *Refusal {
	if lexical.TooDeep(sql, lex) {
		return Refuse(Unparsable, "the statement nests more than %d levels deep, counting brackets and chains of operators, "+
			"JOIN and UNION; use a flat list such as IN or VALUES, or split it", lexical.MaxDepth)
	}
	return nil
}
