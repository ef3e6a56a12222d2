package mysql

import (
	"iter"
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy"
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

// take passes over a run of tokens, given in lower case, if all of them come next.
func (c *cursor) take(tokens ...string) bool {
	ahead := *c
	for _, want := range tokens {
		if got := ahead.next(); len(got) != len(want) || lowerASCII(got) != want {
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
	if token == "" || token[0] != '`' && policy.SkipWord(token, 0) < len(token) {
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

// splitStatements yields each statement, from its first token to its last.
func splitStatements(sql string) iter.Seq[policy.Span] {
	return func(yield func(policy.Span) bool) {
		var statement policy.Span
		for token := lex(sql, 0); ; token = lex(sql, token.End) {
			if token.Kind != policy.TokenEnd && sql[token.Start] != ';' {
				if statement.End == 0 {
					statement.Start = token.Start
				}
				statement.End = token.End
				continue
			}
			if statement.End != 0 && !yield(statement) || token.Kind == policy.TokenEnd {
				return
			}
			statement = policy.Span{}
		}
	}
}
