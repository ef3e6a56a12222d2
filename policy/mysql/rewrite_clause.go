package mysql

import (
	"slices"
	"strings"

	"github.com/sqlward/sqlward/policy/lexical"
)

// The methods here pass over clauses that hold no expression. After false, the cursor is of no more use.

// takeConstant passes over a string or a number.
func (c *cursor) takeConstant() bool {
	c.takeAny("-", "+")
	token := lex(c.sql, c.at)
	c.at = token.End
	return token.Kind == lexical.String || token.Kind == lexical.Number ||
		token.Kind == lexical.Unusual && strings.HasSuffix(c.sql[:token.End], "'")
}

// count reads a number of rows, or a placeholder. It is empty if neither comes next.
func (c *cursor) count() string {
	if next := c.peek(); next == "?" || lexical.SkipDigits(next, 0) == len(next) {
		return c.next()
	}
	return ""
}

// afterType are the words that can follow a type, and are no part of one.
var afterType = []string{"as", "default", "error", "exists", "null", "path"}

// takeType passes over the words of a type, with its length or values, character set and collation.
func (c *cursor) takeType() bool {
	for words := 0; ; words++ {
		switch token := lex(c.sql, c.at); {
		case token.Kind == lexical.Word && !slices.Contains(afterType, lexical.Lower(c.peek())):
			c.at = token.End
		case words > 0 && c.take("("):
			for more := true; more; more = c.take(",") {
				if !c.takeConstant() {
					return false
				}
			}
			if !c.take(")") {
				return false
			}
		default:
			return words > 0
		}
	}
}

// takeTimeZone passes over what follows AT in CAST(x AT TIME ZONE 'UTC' AS DATETIME), up to the type.
func (c *cursor) takeTimeZone() bool {
	if !c.take("time", "zone") {
		return false
	}
	c.take("interval")
	return c.takeConstant() && c.take("as")
}

// takeFallbacks passes over any ON EMPTY and ON ERROR.
func (c *cursor) takeFallbacks() bool {
	for {
		switch {
		case c.takeAny("null", "error"):
		case !c.take("default"):
			return true
		case !c.takeConstant():
			return false
		}
		if !c.take("on") || !c.takeAny("empty", "error") {
			return false
		}
	}
}

// deepestJSONColumns is above the servers' own limit.
const deepestJSONColumns = 64

// takeJSONColumns passes over the COLUMNS of JSON_TABLE, and adds their names in the order of the table's own.
func (c *cursor) takeJSONColumns(names *[]string, depth int) bool {
	if depth > deepestJSONColumns || !c.take("columns", "(") {
		return false
	}
	for more := true; more; more = c.take(",") {
		if nested := *c; (nested.take("nested", "path") || nested.take("nested")) && nested.takeConstant() {
			if *c = nested; !c.takeJSONColumns(names, depth+1) {
				return false
			}
			continue
		}
		name := c.name()
		if *names = append(*names, name); name == "" || !c.take("for", "ordinality") && !c.takeJSONColumn() {
			return false
		}
	}
	return c.take(")")
}

func (c *cursor) takeJSONColumn() bool {
	return c.takeType() && (c.take("path") || c.take("exists", "path")) && c.takeConstant() && c.takeFallbacks()
}
