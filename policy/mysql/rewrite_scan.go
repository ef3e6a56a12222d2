package mysql

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/pingcap/tidb/pkg/parser"

	"github.com/sqlward/sqlward/policy/lexical"
)

// A scan finds the edits of a rewrite in one pass over a statement.
type scan struct {
	rewrite
	cursor
	// head is the statement's first word.
	head string
	// word is the token just read, in lower case, and previous the one before.
	word, previous word
	open           []bracket
	// hasRows says that an INSERT has VALUES or SET, selects that it has a query, and upserts that ON DUPLICATE KEY has begun.
	hasRows, selects, upserts bool
	// inMatch says that the columns of a MATCH without brackets are being read.
	inMatch bool
}

type word struct {
	text  string
	start int
	// qualified says that it follows a dot, and so is a name.
	qualified bool
}

// A bracket is one that is still open.
type bracket struct {
	start int
	// after is the word before it, and tight says that nothing is between them.
	after           word
	tight           bool
	isQuery, isList bool
	// rows counts those of the VALUES in it, and isRow says that it holds one of them.
	rows  int
	isRow bool
}

// calls reports whether the bracket holds the arguments of one of the grammar's functions.
func (b *bracket) calls(name string) bool { return b.after.text == name && !b.after.qualified }

func findRewrite(text string) *rewrite {
	s := &scan{cursor: cursor{sql: text}}
	s.head = lexical.Lower(s.peek())
	for !s.done() {
		s.previous, s.word = s.word, word{start: lexSpace(text, s.at), qualified: s.word.text == "."}
		switch s.word.text = lexical.Lower(s.next()); {
		case s.word.text == "(":
			ahead := s.cursor
			s.open = append(s.open, bracket{
				start: s.word.start, after: s.previous, tight: s.previous.start+len(s.previous.text) == s.word.start,
				isQuery: ahead.takeAny("select", "with", "values", "table", "("),
			})
		case s.word.text == ")" && len(s.open) > 0:
			closed := s.open[len(s.open)-1]
			s.open = s.open[:len(s.open)-1]
			s.afterBracket(closed)
		case s.word.qualified:
		case len(s.open) > 0:
			s.inBracket(&s.open[len(s.open)-1])
			s.anywhere()
		default:
			s.outsideBrackets()
			s.anywhere()
		}
	}
	return &s.rewrite
}

// replaceTo replaces the text from the current word to where a cursor has got, and goes on from there.
func (s *scan) replaceTo(ahead cursor, with string) {
	s.replace(s.word.start, ahead.at, with)
	s.cursor, s.word.text = ahead, ""
}

func (s *scan) defines() bool { return s.head == "create" || s.head == "alter" }

func (s *scan) outsideBrackets() {
	switch s.word.text {
	case "values", "value", "set":
		s.hasRows = true
	case "select", "table", "with":
		s.selects = true
	case "duplicate":
		s.upserts = s.upserts || s.previous.text == "on"
	case "as":
		ahead := s.cursor
		alias := ahead.name()
		if next := ahead; s.head == "insert" && s.hasRows && !s.selects && alias != "" && (next.done() || next.take("on", "duplicate")) {
			s.rowAlias = alias
			s.replaceTo(ahead, " ")
		}
	case "returning":
		// On MySQL it can be an alias, but no list of outputs can follow one.
		if s.head == "insert" || s.head == "replace" || s.head == "delete" {
			s.returnsAt = s.word.start
			s.replaceTo(s.cursor, "; SELECT 0, ")
		}
	}
}

func (s *scan) inBracket(in *bracket) {
	ahead := s.cursor
	switch text := s.word.text; {
	case text == "values" && s.previous.text == "(" && !s.upserts && ahead.take("("):
		s.valuesRow(in, ahead, "SELECT ")
	case text == "," && in.rows > 0 && in.rows < lexical.MaxDepth && s.previous.text == ")" && ahead.take("("):
		s.valuesRow(in, ahead, " UNION ALL SELECT ")
	case text == "as" && in.tight && (in.calls("column_create") || in.calls("column_add") || in.calls("column_get")):
		if ahead.takeType() && (ahead.peek() == ")" || ahead.peek() == ",") {
			s.replaceTo(ahead, "")
		}
	case text == ",":
		in.isList = true
		s.afterFirstArgument(in)
	case in.tight && in.calls("cast") && (text == "as" || text == "at" && ahead.takeTimeZone()):
		if ahead.takeType() && ahead.peek() == ")" {
			s.replace(in.after.start, in.start, " ~")
			s.replaceTo(ahead, "")
		}
	case (text == "asc" || text == "desc") && in.calls(withinGroup):
		s.replaceTo(ahead, "")
	case text == "limit" && in.tight && !in.isQuery && (in.calls("group_concat") || in.calls("json_arrayagg")):
		if ahead.takeConstant() && (ahead.peek() == ")" || ahead.takeAny(",", "offset") && ahead.takeConstant() && ahead.peek() == ")") {
			s.replaceTo(ahead, "")
		}
	}
}

// valuesRow starts a row of MariaDB's (VALUES (…), (…)), which names its columns as a union does.
func (s *scan) valuesRow(in *bracket, afterOpen cursor, with string) {
	in.rows++
	s.replaceTo(afterOpen, with)
	s.open = append(s.open, bracket{isRow: true})
}

func (s *scan) afterFirstArgument(in *bracket) {
	isValue, isTable := in.calls("json_value"), in.calls("json_table")
	path := s.cursor
	if !isValue && !isTable || !path.takeConstant() {
		return
	}
	ahead, table := path, markedSource{isJSONTable: true}
	switch {
	case isValue && (!ahead.take("returning") || ahead.takeType()) && ahead.takeFallbacks() && ahead.peek() == ")":
		s.replace(path.at, ahead.at, "")
		s.cursor = ahead
	case isTable && ahead.takeJSONColumns(&table.columns, 0) && ahead.take(")"):
		ahead.take("as")
		if table.alias = ahead.name(); table.alias != "" {
			s.replace(in.after.start, in.start+1, "LATERAL (SELECT ~(")
			s.replaceTo(ahead, "))"+s.mark(table))
			s.open = s.open[:len(s.open)-1]
		}
	}
}

// otherTypes are those of columns that the parser lacks. A reserved word stands in, which parses only where a type does.
var otherTypes = strings.Fields(`uuid inet4 inet6 geometry point linestring polygon multipoint multilinestring multipolygon geometrycollection geomcollection`)

// freeWords are reserved to the parser, and names to some server.
var freeWords = strings.Fields(`array cume_dist dense_rank first_value groups lag last_value lead nth_value ntile percent_rank rank until`)

func (s *scan) anywhere() {
	ahead := s.cursor
	switch text := s.word.text; {
	case text == "offset", text == "fetch":
		s.paging()
	case slices.Contains(freeWords, text) && ahead.peek() != "(":
		s.replaceTo(ahead, "`"+s.sql[s.word.start:s.at]+"`")
	case text == "collate" && s.head != "set" && ahead.name() != "":
		s.replaceTo(ahead, "COLLATE utf8mb4_bin") // the parser knows only some
	case text == "value" && (s.upserts || s.selects) && ahead.peek() == "(":
		s.replaceTo(ahead, "`value`") // a call, since on MySQL it is a stored function
	case text == "lock" && ahead.take("in", "share", "mode"):
		s.replaceTo(ahead, "FOR SHARE") // only that can be followed by NOWAIT
	case text == "match" && !s.defines() && ahead.peek() != "(":
		s.inMatch = true
		s.replaceTo(ahead, "MATCH (")
	case text == "against" && s.inMatch:
		s.inMatch = false
		s.replaceTo(ahead, ") AGAINST")
	case !s.defines():
	case text == "if" && s.previous.text == "constraint" && ahead.take("exists"):
		s.replaceTo(ahead, "")
	case text == "persistent" && s.previous.text == ")":
		s.replaceTo(ahead, "STORED")
	case slices.Contains(otherTypes, text) && isName(s.previous.text) && ahead.peek() != "(":
		s.replaceTo(ahead, "BLOB")
	}
}

// paging turns [OFFSET m ROWS] [FETCH FIRST [n] ROWS ONLY or WITH TIES] into LIMIT m, n.
func (s *scan) paging() {
	const all = "18446744073709551615"
	ahead, offset, count := cursor{s.sql, s.word.start}, "0", all
	if ahead.take("offset") {
		if offset = ahead.count(); offset == "" || !ahead.takeAny("row", "rows") {
			return
		}
	}
	if ahead.take("fetch") {
		if !ahead.takeAny("first", "next") {
			return
		}
		count = cmp.Or(ahead.count(), "1")
		switch rows := ahead.takeAny("row", "rows"); {
		case rows && count != "?" && ahead.take("with", "ties"):
			count = all
		case !rows || !ahead.take("only"):
			return
		}
	}
	s.replaceTo(ahead, "LIMIT "+offset+", "+count)
}

func (s *scan) afterBracket(closed bracket) {
	switch {
	case closed.isRow:
		s.replace(s.word.start, s.at, " ")
	case closed.calls("interval") && !closed.isList:
		// The parser would take the bracket for that of the function INTERVAL(n, a, b), which always has a comma.
		s.replace(closed.start, closed.start, " +")
	case closed.calls("default") && s.defines():
		// It takes only a call as a computed default.
		s.replace(closed.start, closed.start, "(abs")
		s.replace(s.at, s.at, ")")
	case closed.tight && closed.calls("json_arrayagg") && s.peekWord() != "over":
		// It knows DISTINCT and ORDER BY only there.
		s.replace(closed.after.start, closed.start, "group_concat")
	case closed.tight && (closed.calls("median") || closed.calls("percentile_cont") || closed.calls("percentile_disc") || closed.calls("st_collect")):
		s.otherWindow(closed)
	case closed.calls("last_value") && !slices.Contains([]string{"over", "respect", "ignore"}, s.peekWord()):
		s.replace(closed.after.start, closed.start, "coalesce") // MariaDB's gives the last of its arguments
	case closed.isQuery:
		s.derivedColumns()
	}
}

// withinGroup stands before the bracket of that clause, and is no token.
const withinGroup = "within group"

// otherWindow turns MEDIAN(x) OVER and PERCENTILE_CONT(p) WITHIN GROUP (ORDER BY x) OVER into FIRST_VALUE(x) and FIRST_VALUE(p OR x).
func (s *scan) otherWindow(call bracket) {
	ahead := s.cursor
	s.sortsArguments = true
	switch {
	case s.peekWord() == "over":
		s.replace(call.after.start, call.start, "first_value")
	case ahead.take("within", "group", "(", "order", "by"):
		s.replace(call.after.start, call.start, "first_value")
		s.replaceTo(ahead, " OR ")
		s.open = append(s.open, bracket{after: word{text: withinGroup}})
	}
}

func (s *scan) peekWord() string { return lexical.Lower(s.peek()) }

// derivedColumns follows a subquery, and marks it if it has an alias with a list of columns.
func (s *scan) derivedColumns() {
	ahead := s.cursor
	ahead.take("as")
	if !isName(lexical.Lower(ahead.peek())) {
		return
	}
	table := markedSource{alias: ahead.name()}
	for more := ahead.take("("); more; more = ahead.take(",") {
		table.columns = append(table.columns, ahead.name())
	}
	if table.columns != nil && !slices.Contains(table.columns, "") && ahead.take(")") {
		s.replace(s.at, ahead.at, s.mark(table))
		s.cursor = ahead
	}
}

var reservedWords = sync.OnceValue(func() map[string]bool {
	reserved := map[string]bool{}
	for _, keyword := range parser.Keywords {
		reserved[lexical.Lower(keyword.Word)] = keyword.Reserved
	}
	return reserved
})

// isName reports whether a token in lower case can be an identifier.
func isName(token string) bool {
	return token != "" && (token[0] == '`' || lexical.SkipWord(token, 0) == len(token) && !reservedWords()[token])
}
