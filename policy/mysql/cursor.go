package mysql

import (
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy/lexical"
)

// A cursor reads a text token by token, for the statements that are too simple to need the parser, or that it lacks.
type cursor struct {
	sql string
	at  int
}

// next gives the text of the next token, which is empty at the end.
func (c *cursor) next() string {
	token := lex(c.sql, c.at)
	c.at = token.End
	return c.sql[token.Start:token.End]
}

func (c *cursor) peek() string {
	ahead := *c
	return ahead.next()
}

func (c *cursor) done() bool { return c.peek() == "" }

// rest is the text from the next token on.
func (c *cursor) rest() string { return c.sql[lexSpace(c.sql, c.at):] }

// take passes over a run of tokens, in any case, if all of them come next.
func (c *cursor) take(tokens ...string) bool {
	ahead := *c
	for _, want := range tokens {
		if got := ahead.next(); !lexical.Same(got, want) {
			return false
		}
	}
	*c = ahead
	return true
}

// takeAny passes over the next token if it is one of some.
func (c *cursor) takeAny(tokens ...string) bool {
	return slices.ContainsFunc(tokens, func(token string) bool { return c.take(token) })
}

// name reads an identifier. It is empty if none comes next.
func (c *cursor) name() string {
	token := c.next()
	if token == "" || token[0] != '`' && lexical.SkipWord(token, 0) < len(token) {
		return ""
	}
	return unquote(token)
}

func unquote(name string) string {
	if len(name) < 2 || name[0] != '`' {
		return name
	}
	return strings.ReplaceAll(name[1:len(name)-1], "``", "`")
}
