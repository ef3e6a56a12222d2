package postgres

import (
	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/lexical"
)

// checkBounds refuses text that could crash the parser, or that it would not read to the end.
func checkBounds(sql string) *policy.Refusal {
	if refusal := policy.CheckText(sql); refusal != nil {
		return refusal
	}
	if refusal := policy.CheckDepth(sql, lex); refusal != nil {
		return refusal
	}
	if copiedTokens(sql) > maxCopiedTokens {
		return policy.Refuse(policy.Unparsable, "SET (…) = … repeats a long source for too many columns; "+
			"assign them one by one, from a FROM clause")
	}
	return nil
}

// maxCopiedTokens lets a source of 2,000 tokens set 100 columns.
const maxCopiedTokens = 200_000

// An assignmentList follows the text inside one pair of brackets, in case it holds a SET clause.
type assignmentList struct {
	// copies is how often the parser writes out the whole list, and current how often the item now being read.
	copies, current int
	items           int
	afterSet        bool
	// isTarget says that the brackets stand where the columns of SET (a, b) = … would.
	isTarget bool
}

// copiedTokens counts the tokens that the parser writes out more than once, and stops when they are too many.
// It repeats the source of SET (a, b) = … for each column, so nesting those makes a short statement fill any memory.
func copiedTokens(sql string) int {
	open := append(make([]assignmentList, 0, 8), assignmentList{copies: 1, current: 1})
	copied, atTarget, afterClose := 0, false, false
	for token := lex(sql, 0); token.Kind != lexical.End && copied <= maxCopiedTokens; token = lex(sql, token.End) {
		top, text := &open[len(open)-1], sql[token.Start:token.End]
		copied += (top.current - 1) * (1 + len(text)/16) // a long name or string counts as several
		startsItem := false
		switch {
		case lexical.Same(text, "set"):
			top.afterSet, startsItem = true, true
		case afterClose && (lexical.Same(text, "from") || lexical.Same(text, "where")):
			top.current = top.copies
		case token.Kind == lexical.Separator:
			top.items++
			top.current, startsItem = top.copies, top.afterSet
		case token.Kind == lexical.Open:
			open = append(open, assignmentList{copies: top.current, current: top.current, items: 1, isTarget: atTarget})
		case token.Kind == lexical.Close && len(open) > 1:
			open = open[:len(open)-1]
			if top.isTarget && lexical.ByteAt(sql, lexSpace(sql, token.End)) == '=' {
				open[len(open)-1].current *= top.items
			}
		}
		atTarget, afterClose = startsItem, token.Kind == lexical.Close
	}
	return copied
}
