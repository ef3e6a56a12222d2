package mysql

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	tidb "github.com/pingcap/tidb/pkg/parser/mysql"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/lexical"
)

var parsers = sync.Pool{New: func() any { return parser.New() }}

var errNumberTooLong = errors.New("a number has too many digits; write it as a string")

// parse reads the rest of a statement. It gives nil after a refusal, which has the given code if the syntax is at fault.
func (t *translator) parse(c cursor, code policy.Code) ast.StmtNode {
	text := c.rest()
	t.base = len(t.sql) - len(text)
	var err error
	if t.syntax, err = parseText(text); err != nil {
		t.refuseSyntax(code, text, err)
	}
	return t.syntax.tree
}

// place gives the offset in the statement of one that the parser reports, or -1 if a rewrite made that text up.
func (t *translator) place(offset int) int {
	if at, written := t.syntax.origin(offset); written {
		return t.base + at
	}
	return -1
}

// Parse gives the parser's tree of one statement, without any RETURNING. The text must be a server's own, or one that Translate has bounded.
func Parse(text string) (ast.StmtNode, error) {
	parsed, err := parseText(text)
	return parsed.tree, err
}

// syntax is what the parser has made of one statement.
type syntax struct {
	tree       ast.StmtNode
	returning  []*ast.SelectField
	jsonTables map[*ast.TableSource]bool
	rewrite
}

func parseText(text string) (syntax, error) {
	trees, err := parseUnder(0, text)
	if err == nil {
		return newSyntax(trees, &rewrite{})
	}
	r := findRewrite(text)
	if text = r.apply(text); len(r.edits) > 0 {
		trees, err = parseUnder(0, text)
	}
	if err != nil {
		// Some drivers ask for IGNORE_SPACE. Without it, the server finds either the same tree or a stored function.
		if trees, _ = parseUnder(tidb.ModeIgnoreSpace, text); trees == nil {
			return syntax{}, err
		}
	}
	return newSyntax(trees, r)
}

func newSyntax(trees []ast.StmtNode, r *rewrite) (syntax, error) {
	var returning []*ast.SelectField
	if r.returnsAt > 0 && len(trees) == 2 {
		list, ok := trees[1].(*ast.SelectStmt)
		if !ok || list.From != nil || list.Where != nil || list.GroupBy != nil || list.Having != nil || list.WindowSpecs != nil ||
			list.OrderBy != nil || list.Limit != nil || list.LockInfo != nil || list.SelectIntoOpt != nil {
			return syntax{}, errors.New("nothing can follow the list of RETURNING")
		}
		trees, returning = trees[:1], list.Fields.Fields[1:]
	}
	if len(trees) != 1 {
		return syntax{}, errors.New("this is not one statement")
	}
	if err := r.restoreSources(trees[0]); err != nil {
		return syntax{}, err
	}
	return syntax{tree: trees[0], returning: returning, jsonTables: r.jsonTables(), rewrite: *r}, nil
}

func parseUnder(mode tidb.SQLMode, text string) (trees []ast.StmtNode, err error) {
	defer func() {
		if recover() != nil {
			trees, err = nil, errNumberTooLong
		}
	}()
	p, _ := parsers.Get().(*parser.Parser)
	p.SetSQLMode(mode)
	parsed, warnings, err := p.ParseSQL(text)
	if err == nil && len(warnings) > 0 {
		err = warnings[0] // it has dropped something
	}
	if err == nil {
		trees = slices.Clone(parsed)
	}
	p.Reset() // or its next parse would write to nodes of this tree that are left on its stack
	parsers.Put(p)
	return trees, err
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
		lacks(`^ insert .* (values?|set) .* as \S+ \( [^()]* \) (on duplicate |$)`, "INSERT … AS alias (columns)", "leave the list out, and write alias.column"),
		lacks(` into (@|outfile |dumpfile )`, "SELECT … INTO", "select the value, and send it back as a literal or parameter"),
		lacks(` sounds like `, "SOUNDS LIKE", "compare SOUNDEX(…) of both sides"),
		lacks(` with ties `, "WITH TIES after a parameter", "give the number in the text"),
		lacks(` rows examined `, "LIMIT ROWS EXAMINED", "use a plain LIMIT"),
		lacks(` for system_time `, "FOR SYSTEM_TIME", "only current rows can be read"),
		lacks(` group by (rollup|cube|grouping sets) \(`, "GROUP BY ROLLUP (…)", "use GROUP BY … WITH ROLLUP"),
		lacks(` cycle .* restrict `, "CYCLE … RESTRICT", "carry a depth or a path in the CTE"),
		lacks(`(^|\(|union|all|except|intersect) values \(`, "VALUES outside brackets", "select from it, as in WITH t (a, b) AS (VALUES …), with at most 1,000 rows"),
		lacks(` full (outer )?join `, "FULL JOIN", "the servers lack it too, so use a UNION of a LEFT JOIN and a RIGHT JOIN"),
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
		b.WriteString(" " + lexical.Lower(token))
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
	t.refuse(code, "a syntax error, or SQL that sqlward's parser cannot read: %.160s", strings.ReplaceAll(strings.TrimSpace(err.Error()), marker, ""))
}
