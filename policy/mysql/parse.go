package mysql

import (
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	tidb "github.com/pingcap/tidb/pkg/parser/mysql"

	"github.com/sqlward/sqlward/policy"
)

var parsers = sync.Pool{New: func() any { return parser.New() }}

var errNumberTooLong = errors.New("a number has too many digits; write it as a string")

// parse reads the rest of a statement. It gives nil after a refusal, which has the given code if the syntax is at fault.
func (t *translator) parse(c cursor, code policy.Code) ast.StmtNode {
	text := c.rest()
	t.base = len(t.sql) - len(text)
	tree, err := Parse(text)
	if err != nil {
		t.refuseSyntax(code, text, err)
	}
	return tree
}

// Parse gives the parser's tree of one statement. The text must be a server's own, or one that Translate has bounded.
func Parse(text string) (ast.StmtNode, error) {
	text, _ = cutRowAlias(text)
	tree, err := parseUnder(0, text)
	if err != nil {
		// Some drivers ask for IGNORE_SPACE. Without it, the server finds either the same tree or a stored function.
		if tree, _ = parseUnder(tidb.ModeIgnoreSpace, signIntervals(text)); tree == nil {
			return nil, err
		}
	}
	return tree, nil
}

// signIntervals turns INTERVAL (n) DAY into INTERVAL+(n) DAY, which means the same and keeps every offset.
// The parser would take the bracket for that of the function INTERVAL(n, a, b), which always has a comma.
func signIntervals(text string) string {
	signed := []byte(text)
	var gaps []int // for each open bracket, the offset of the space after INTERVAL, or zero
	var previous policy.Token
	for token := lex(text, 0); token.Kind != policy.TokenEnd; previous, token = token, lex(text, token.End) {
		switch spelled, last := text[token.Start:token.End], len(gaps)-1; {
		case spelled == "(":
			gaps = append(gaps, 0)
			if lowerASCII(text[previous.Start:previous.End]) == "interval" && text[previous.End] == ' ' {
				gaps[last+1] = previous.End
			}
		case spelled == "," && last >= 0:
			gaps[last] = 0
		case spelled == ")" && last >= 0:
			if gaps[last] > 0 {
				signed[gaps[last]] = '+'
			}
			gaps = gaps[:last]
		}
	}
	return string(signed)
}

func parseUnder(mode tidb.SQLMode, text string) (tree ast.StmtNode, err error) {
	defer func() {
		if recover() != nil {
			tree, err = nil, errNumberTooLong
		}
	}()
	p, _ := parsers.Get().(*parser.Parser)
	p.SetSQLMode(mode)
	trees, warnings, err := p.ParseSQL(text)
	switch {
	case err != nil:
	case len(warnings) > 0:
		err = warnings[0] // it has dropped something
	case len(trees) != 1:
		err = errors.New("a statement is missing")
	default:
		tree = trees[0]
	}
	p.Reset() // or its next parse would write to nodes of this tree that are left on its stack
	parsers.Put(p)
	return tree, err
}

// A lackingForm is valid on some server, but not to the parser.
type lackingForm struct {
	// pattern matches a statement's outline.
	pattern       *regexp.Regexp
	what, instead string
}

func lacks(pattern, what, instead string) lackingForm {
	return lackingForm{regexp.MustCompile(pattern), what, instead}
}

var lackingForms = sync.OnceValue(func() []lackingForm {
	return []lackingForm{
		lacks(` json_table \(`, "JSON_TABLE", "use JSON_EXTRACT, with a recursive CTE to count through an array"),
		lacks(` json_value \(.* (returning|on empty|on error) `, "JSON_VALUE with RETURNING, ON EMPTY or ON ERROR", "use CAST(JSON_VALUE(…) AS …)"),
		lacks(`^ (insert|replace|delete|update) .* returning `, "RETURNING", "SELECT the rows in the same transaction"),
		lacks(`^ insert .* (values?|set) .* as \S+ \( [^()]* \) (on duplicate |$)`, "INSERT … AS alias (columns)", "leave the list out, and write alias.column"),
		lacks(` into (@|outfile |dumpfile )`, "SELECT … INTO", "select the value, and send it back as a literal or parameter"),
		lacks(` sounds like `, "SOUNDS LIKE", "compare SOUNDEX(…) of both sides"),
		lacks(` offset \S+ rows? | with ties `, "OFFSET … ROWS or WITH TIES", "use LIMIT … OFFSET …, or RANK()"),
		lacks(` rows examined `, "LIMIT ROWS EXAMINED", "use a plain LIMIT"),
		lacks(` within group | median \(`, "MEDIAN or WITHIN GROUP", "rank the rows with ROW_NUMBER() or PERCENT_RANK()"),
		lacks(` for system_time `, "FOR SYSTEM_TIME", "only current rows can be read"),
		lacks(` group by (rollup|cube|grouping sets) \(`, "GROUP BY ROLLUP (…)", "use GROUP BY … WITH ROLLUP"),
		lacks(` (group_concat|json_arrayagg) \( [^()]* limit | json_arrayagg \( (distinct|[^()]* order by) `, "LIMIT, ORDER BY or DISTINCT in this aggregate", "do that in a subquery"),
		lacks(` at time zone `, "CAST(… AT TIME ZONE …)", "use CONVERT_TZ"),
		lacks(` as (int|integer|varchar|nchar|uuid|inet[46]|point|polygon|linestring) [()]`, "a cast to this type", "cast to SIGNED or CHAR"),
		lacks(` cycle .* restrict `, "CYCLE … RESTRICT", "carry a depth or a path in the CTE"),
		lacks(` values \( .*\) (\)|select|union)|^ values \(`, "VALUES as a table", "use SELECT … UNION ALL SELECT …"),
		lacks(` full (outer )?join `, "FULL JOIN", "the servers lack it too, so use a UNION of a LEFT JOIN and a RIGHT JOIN"),
		lacks(" \\) (as )?\\S+ \\( [\\w`]+ (, [\\w`]+ )*\\) ", "a column list after a derived table's alias", "put the names in its select list, or use WITH name (columns) AS (…)"),
	}
})

// outline is a statement in lower case, with a space around each token, and without the contents of quotes.
func outline(text string) string {
	var b strings.Builder
	for c := (cursor{sql: text}); !c.done(); {
		token := c.next()
		if strings.ContainsAny(token, "'\"`") {
			token = "``"
		}
		b.WriteString(" " + lowerASCII(token))
	}
	return b.String() + " "
}

func (t *translator) refuseSyntax(code policy.Code, text string, err error) {
	tokens := outline(text)
	for _, form := range lackingForms() {
		if form.pattern.MatchString(tokens) {
			t.refuse(code, "sqlward's parser cannot read %s; %s", form.what, form.instead)
		}
	}
	t.refuse(code, "a syntax error, or SQL that sqlward's parser cannot read: %.160s", strings.TrimSpace(err.Error()))
}
