package mysql

import (
	"errors"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/sqlward/sqlward/policy/lexical"
)

// A rewrite is a copy of a statement for the parser alone, in which syntax that the parser lacks has become syntax that it has.
// The server always gets the original.
//
// No edit may hide anything that the server could evaluate: each drops only keywords, types and constants.
type rewrite struct {
	edits []edit
	// sources are the tables in FROM whose aliases stand in the copy as markers.
	sources []markedSource
	// rowAlias is that of INSERT … VALUES (…) AS alias.
	rowAlias string
	// returnsAt is where RETURNING starts, if anywhere. The copy then has a second statement: SELECT 0, followed by its list.
	returnsAt int
	// sortsArguments says that a FIRST_VALUE may stand for a function whose argument is its window's ORDER BY.
	sortsArguments bool
}

// An edit replaces a part of the original.
type edit struct {
	lexical.Span
	with string
	// at is where the replacement starts in the copy.
	at int
}

// A markedSource is a derived table with a list of columns, or a JSON_TABLE, which the copy has as LATERAL (SELECT document).
type markedSource struct {
	alias       string
	columns     []string
	isJSONTable bool
	node        *ast.TableSource
}

// marker starts no alias of a client's, since no name holds a NUL.
const marker = "\x00"

func (r *rewrite) replace(start, end int, with string) {
	r.edits = append(r.edits, edit{Span: lexical.Span{Start: start, End: end}, with: with})
}

// mark gives the alias that stands for a source in the copy.
func (r *rewrite) mark(source markedSource) string {
	r.sources = append(r.sources, source)
	return " AS `" + marker + strconv.Itoa(len(r.sources)-1) + "` "
}

// apply gives the copy.
func (r *rewrite) apply(original string) string {
	slices.SortStableFunc(r.edits, func(a, b edit) int { return a.Start - b.Start })
	var text strings.Builder
	copied := 0
	for i, e := range r.edits {
		text.WriteString(original[copied:e.Start])
		r.edits[i].at, copied = text.Len(), e.End
		text.WriteString(e.with)
	}
	return text.String() + original[copied:]
}

// origin gives the offset in the original of one in the copy. It reports false for text that an edit put there.
func (r *rewrite) origin(offset int) (int, bool) {
	before := sort.Search(len(r.edits), func(i int) bool { return r.edits[i].at > offset })
	if before == 0 {
		return offset, true
	}
	e := r.edits[before-1]
	past := offset - e.at - len(e.with)
	return e.End + past, past >= 0
}

var errMisplacedAlias = errors.New("JSON_TABLE, or an alias with a list of columns, stands outside FROM")

// restoreSources gives the marked sources their aliases and columns.
func (r *rewrite) restoreSources(tree ast.Node) error {
	if len(r.sources) > 0 {
		tree.Accept(sourceRestorer(r.sources))
	}
	if slices.ContainsFunc(r.sources, func(s markedSource) bool { return s.node == nil }) {
		return errMisplacedAlias
	}
	return nil
}

type sourceRestorer []markedSource

func (sources sourceRestorer) Enter(node ast.Node) (ast.Node, bool) {
	table, ok := node.(*ast.TableSource)
	if !ok || !strings.HasPrefix(table.AsName.O, marker) {
		return node, false
	}
	i, _ := strconv.Atoi(table.AsName.O[len(marker):])
	sources[i].node, table.AsName = table, ast.NewCIStr(sources[i].alias)
	for _, name := range sources[i].columns {
		table.ColumnNames = append(table.ColumnNames, ast.NewCIStr(name))
	}
	return node, false
}

func (sourceRestorer) Leave(node ast.Node) (ast.Node, bool) { return node, true }

// jsonTables gives the nodes that stand for JSON_TABLE.
func (r *rewrite) jsonTables() map[*ast.TableSource]bool {
	if len(r.sources) == 0 {
		return nil
	}
	tables := map[*ast.TableSource]bool{}
	for _, source := range r.sources {
		tables[source.node] = source.isJSONTable
	}
	return tables
}
