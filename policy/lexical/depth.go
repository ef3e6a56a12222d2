package lexical

import "strings"

// MaxDepth is in levels of the syntax tree. PostgreSQL's parser recurses in C, and overflows a 512 KB stack at about 1,500.
const MaxDepth = 1000

// TooDeep reports whether a statement's tree could be deeper than MaxDepth.
// Brackets, CASE and chains of operators, joins or set operations add depth. Lists, and runs of AND or OR, do not.
func TooDeep(sql string, lex Lexer) bool {
	// No byte adds as many levels as a query does, so a short text need not be measured.
	return len(sql)*nestLevelsOfQuery > MaxDepth && measureDepth(sql, lex) > MaxDepth
}

// The levels that a construct puts between itself and an expression inside it.
const (
	nestLevelsOfRow   = 1
	nestLevelsOfCall  = 2 // also CASE and subscripts
	nestLevelsOfQuery = 4 // also a window or an ordered aggregate
)

// A keyword is what a word does to the depth of the tree. The zero value is any other word.
type keyword uint8

const (
	keywordOperator keyword = iota + 1
	keywordEscape           // wraps its pattern in a call
	keywordBetween
	keywordAnd
	keywordOr
	keywordBreak // ends an expression
	keywordDistinct
	keywordFrom
	keywordCase
	keywordEnd
	keywordQuery
	keywordJoin
	keywordSetOperation
	keywordBody // opens a routine's body, which can hold another routine
)

const keywordMaxLength = len("straight_join")

// keywords serves every dialect. A word that is only a name in one of them makes the estimate higher, never lower:
// those that end an expression or a chain are reserved in all.
var keywords = func() map[string]keyword {
	all := map[string]keyword{}
	for kind, words := range map[keyword]string{
		keywordOperator: "at binary collate div ilike in interval is isnull like member mod not notnull operator " +
			"overlaps regexp rlike sounds xor",
		keywordEscape:       "escape similar",
		keywordBetween:      "between",
		keywordAnd:          "and",
		keywordOr:           "or",
		keywordBreak:        "else on then when where",
		keywordDistinct:     "distinct",
		keywordFrom:         "from",
		keywordCase:         "case",
		keywordEnd:          "end",
		keywordQuery:        "by delete insert merge select table update values with",
		keywordJoin:         "join straight_join",
		keywordSetOperation: "except intersect union",
		keywordBody:         "atomic",
	} {
		for word := range strings.FieldsSeq(words) {
			all[word] = kind
		}
	}
	return all
}()

func keywordOf(word string) keyword {
	var lower [keywordMaxLength]byte
	if len(word) > len(lower) {
		return 0
	}
	for i := range len(word) {
		lower[i] = lowerByte(word[i])
	}
	return keywords[string(lower[:len(word)])]
}

// A nest is the text inside one pair of brackets or one CASE, or the whole statement.
type nest struct {
	isCase bool
	// own is the levels of the construct itself, and and and or are 1 once that operator has been seen.
	own, and, or int
	// setOperations counts the whole nest's, and joins those since the last set operation.
	setOperations, joins, mostJoins int

	// operators and inner describe the current expression: its chain of operators, and the deepest nest in it.
	operators, inner int
	inBetween        bool

	deepestExpression, deepestInner int
}

func (n *nest) endExpression() {
	n.deepestExpression = max(n.deepestExpression, n.operators+n.inner)
	n.deepestInner = max(n.deepestInner, n.inner)
	n.operators, n.inner, n.inBetween = 0, 0, false
}

// depth is an upper bound: it takes the deepest expression to lie at the far end of every chain.
func (n *nest) depth() int {
	n.endExpression()
	return max(n.deepestInner+1, n.own+n.setOperations+n.mostJoins+n.and+n.or+n.deepestExpression)
}

// A nestStack holds the nests that are open, outermost first.
type nestStack []nest

// measureDepth estimates the depth of a statement's tree. It stops early once that is over MaxDepth.
func measureDepth(sql string, lex Lexer) int {
	open := make(nestStack, 1, 8)
	var previous Kind
	var previousWord keyword
	afterName := false
	for token := lex(sql, 0); token.Kind != End; token = lex(sql, token.End) {
		var word keyword
		if token.Kind == Word && previous != Dot { // after a dot, even a reserved word is a name
			word = keywordOf(sql[token.Start:token.End])
		}
		top := &open[len(open)-1]
		switch {
		case word == keywordFrom && previousWord == keywordDistinct: // IS DISTINCT FROM goes on with the expression
		case word != 0:
			open = open.keyword(word)
		case token.Kind == Operator, token.Kind == Dot && previous == Close:
			top.operators++
		case token.Kind == Separator:
			top.own = max(top.own, nestLevelsOfRow)
			top.endExpression()
		case token.Kind == Open && (afterName || sql[token.Start] != '('):
			open = append(open, nest{own: nestLevelsOfCall})
		case token.Kind == Open:
			open = append(open, nest{})
		case token.Kind == Close:
			open = open.closeBracket()
		}
		if len(open) > MaxDepth {
			return len(open)
		}
		previous, previousWord = token.Kind, word
		// Many keywords can also name a function.
		afterName = token.Kind == Name || token.Kind == Word && word != keywordAnd && word != keywordOr
	}
	for len(open) > 1 {
		open = open.close()
	}
	return open[0].depth()
}

func (s nestStack) keyword(word keyword) nestStack {
	top := &s[len(s)-1]
	switch word {
	case keywordOperator:
		top.operators++
	case keywordEscape:
		top.operators += 2
	case keywordBetween:
		top.operators += 2 // the test, and the list of its bounds
		top.inBetween = true
	case keywordAnd:
		if top.inBetween {
			top.inBetween = false
			break
		}
		top.and = 1
		top.endExpression()
	case keywordOr:
		top.or = 1
		top.endExpression()
	case keywordDistinct: // matters only to a FROM after it
	case keywordBreak, keywordFrom:
		top.endExpression()
	case keywordCase:
		return append(s, nest{isCase: true, own: nestLevelsOfCall})
	case keywordEnd:
		if top.isCase {
			return s.close()
		}
	case keywordQuery:
		top.own = nestLevelsOfQuery
	case keywordJoin:
		top.joins++
		top.mostJoins = max(top.mostJoins, top.joins)
	case keywordSetOperation:
		top.setOperations++
		top.joins = 0
		top.endExpression()
	case keywordBody:
		top.setOperations += nestLevelsOfQuery
	}
	return s
}

// closeBracket also closes any CASE that is still open, since that word can be a column's label.
func (s nestStack) closeBracket() nestStack {
	for s[len(s)-1].isCase {
		s = s.close()
	}
	if len(s) == 1 {
		return s
	}
	return s.close()
}

func (s nestStack) close() nestStack {
	closed, outer := &s[len(s)-1], &s[len(s)-2]
	if closed.isCase {
		// A real CASE holds no chain. These ran between two labels, so they belong to the query around them.
		outer.setOperations += closed.setOperations + closed.mostJoins
	}
	outer.inner = max(outer.inner, closed.depth())
	return s[:len(s)-1]
}
