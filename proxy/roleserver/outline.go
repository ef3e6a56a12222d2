package roleserver

import (
	"regexp"
	"strings"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/roleapi"
)

const (
	hidden = "?"
	cutOff = "…"
	// maxOutline is enough to tell what a statement does.
	maxOutline = 500
	// A word this short is kept, since it is an alias.
	longestAlias = 2
)

const sqlWords = `add all alter analyze and any array as asc autovacuum begin between by call cascade case cast check checkpoint close cluster
	column commit concurrently conflict constraint copy create cross current cursor database deallocate declare default delete desc discard
	distinct do drop duplicate else end escape except execute exists explain fetch filter first following for foreign from full function
	grant group having if ignore ilike in index inner insert intersect interval into is isolation join key last lateral left level like limit
	listen local lock locked matched materialized merge mode natural next not nothing notify nowait null nulls offset on only optimize or order
	outer over partition password preceding prepare primary procedure range read recursive references refresh regexp reindex release rename
	replace reset returning revoke right role rollback row rows savepoint schema select session set share show skip start stdin stdout table
	tables temporary then time to transaction trigger truncate unbounded union unique unlock update use user using vacuum values view when where
	window with within write zone
	avg benchmark coalesce concat convert count date date_format extract get_lock greatest group_concat ifnull json_extract least length lower
	max min now nullif rand rank round row_number sleep substring sum upper`

// The tokens that end by a pattern. One that the server's truncation left open runs to the end.
var (
	wordToken      = regexp.MustCompile(`^[\pL_][\pL\pN_$]*`)
	numberToken    = regexp.MustCompile(`^\.?\d[\w.]*`)
	parameterToken = regexp.MustCompile(`^\$\d+`)
	dollarQuote    = regexp.MustCompile(`^\$(?:[^\x00-@\[-^\x60{-\x7f][^\x00-/:-@\[-^\x60{-\x7f]*)?\$`)
	postgresRemark = regexp.MustCompile(`^--[^\r\n]*`)
	mysqlRemark    = regexp.MustCompile(`^(?:#|--(?:[\x00-\x09\x0b-\x20\x7f]|(?m:$)))[^\n]*`)
)

// An outliner shows another session's statement without its literals and comments, and with only the words that the role knows.
// Keeping known words, and not hiding secret ones, also means that it cannot be used to test whether a table exists.
type outliner struct {
	engine roleapi.Engine
	// known is nil if every word is.
	known map[string]bool
	limit int
}

func newOutliner(engine roleapi.Engine, schema *roleapi.Schema, functions []*policy.Function) *outliner {
	o := &outliner{engine: engine, known: map[string]bool{}, limit: maxOutline}
	learn := func(word string) { o.known[strings.ToLower(word)] = true }
	for word := range strings.FieldsSeq(sqlWords) {
		learn(word)
	}
	for _, function := range functions {
		if function.Provenance == policy.BuiltIn {
			learn(function.Name)
		}
	}
	for _, name := range schema.TypeNames {
		learn(name)
	}
	for _, table := range schema.Tables {
		learn(table.Schema)
		learn(table.Relation)
		for column := range table.Columns.All() {
			learn(column.Name)
		}
	}
	return o
}

// HideLiterals gives a statement with all of its words, but without its literals and comments.
func HideLiterals(engine roleapi.Engine, sql string) string {
	return (&outliner{engine: engine, limit: policy.MaxSQLBytes}).outline(sql)
}

func (o *outliner) knows(word string) bool { return o.known == nil || o.known[strings.ToLower(word)] }

func (o *outliner) outline(sql string) string {
	var shown strings.Builder
	for sql != "" && shown.Len() < o.limit {
		token, length := o.next(sql)
		if token != " " || !strings.HasSuffix(shown.String(), " ") {
			shown.WriteString(token)
		}
		sql = sql[length:]
	}
	if sql != "" {
		shown.WriteString(cutOff)
	}
	return strings.TrimSpace(shown.String())
}

// next gives what to show for the token that sql starts with, and that token's length.
func (o *outliner) next(sql string) (string, int) {
	if shown, length := o.comment(sql); length > 0 {
		return shown, length
	}
	if shown, length := o.quoted(sql); length > 0 {
		return shown, length
	}
	if word := wordToken.FindString(sql); word != "" {
		if len(word) <= longestAlias || o.knows(word) {
			return word, len(word)
		}
		return hidden, len(word)
	}
	if number := numberToken.FindString(sql); number != "" {
		return hidden, len(number)
	}
	if parameter := parameterToken.FindString(sql); parameter != "" {
		return parameter, len(parameter)
	}
	switch c := sql[0]; {
	case c <= ' ':
		return " ", 1
	case c > '~':
		// It may be part of a name or of a dollar quote, so the rest cannot be read for certain.
		return cutOff, len(sql)
	}
	return sql[:1], 1
}

func (o *outliner) comment(sql string) (string, int) {
	remark := postgresRemark
	if o.engine == roleapi.MySQL {
		remark = mysqlRemark
	}
	if !strings.HasPrefix(sql, "/*") {
		return " ", len(remark.FindString(sql))
	}
	depth := 1
	for i := 2; i+1 < len(sql); i++ {
		switch pair := sql[i : i+2]; {
		case pair == "/*" && o.engine == roleapi.Postgres:
			depth, i = depth+1, i+1
		case pair == "*/" && depth > 1:
			depth, i = depth-1, i+1
		case pair == "*/" && o.engine == roleapi.MySQL && strings.ContainsAny(sql[2:3], "!M+") && strings.ContainsAny(sql[:i], "'\"`"):
			// MySQL runs such a comment, so this end of it may be inside a string.
			return cutOff, len(sql)
		case pair == "*/":
			return " ", i + 2
		}
	}
	return " ", len(sql)
}

func (o *outliner) quoted(sql string) (string, int) {
	if tag := dollarQuote.FindString(sql); tag != "" {
		_, rest, _ := strings.Cut(sql[len(tag):], tag)
		return hidden, len(sql) - len(rest)
	}
	quote := sql[0]
	isName := quote == '"' && o.engine == roleapi.Postgres || quote == '`' && o.engine == roleapi.MySQL
	if !isName && quote != '\'' && quote != '"' {
		return "", 0
	}
	content, rest, closed := strings.Cut(sql[1:], sql[:1])
	length := len(sql) - len(rest)
	switch {
	case isName && closed && o.knows(content):
		return sql[:length], length
	case !isName && strings.HasSuffix(content, `\`):
		// Whether that backslash escapes the quote depends on the other session's settings.
		return hidden + cutOff, len(sql)
	case strings.HasPrefix(rest, sql[:1]):
		// A doubled quote goes on with the same literal.
		return "", length
	}
	return hidden, length
}
