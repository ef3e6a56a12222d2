package mysql

import (
	"sort"
	"strings"
	"testing"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/sqlward/sqlward/policy/lexical"
)

// mostLevels allows for the nodes that this parser makes of brackets, lists and fields, which the bounds do not count.
const mostLevels = 4 * lexical.MaxDepth

// However often two parts of a statement are repeated, what passes the bounds has a tree of bounded depth.
func FuzzBounds(f *testing.F) {
	for _, seed := range [][5]string{
		{"SELECT 1", "+1"}, {"SELECT ", "- ", "a"}, {"SELECT ", "NOT ", "a"}, {"SELECT ", "BINARY ", "a"}, {"SELECT ", "@a := ", "1"},
		{"SELECT a", " COLLATE c"}, {"SELECT a", " IS NULL"}, {"SELECT a", " + INTERVAL 1 DAY"}, {"SELECT a", " XOR a"}, {"SELECT a", " || a"},
		{"SELECT a", " BETWEEN b AND c"}, {"SELECT ", "(", "a", ")"}, {"SELECT ", "(a, ", "a", ")"}, {"SELECT ", "{d ", "a", "}"},
		{"SELECT ", "f(", "1", ")"}, {"SELECT ", "CASE WHEN ", "a", " THEN 1 END"}, {"SELECT ", "sum(a) OVER (ORDER BY ", "1", ")"},
		{"SELECT ", "(SELECT ", "1", ")"}, {"", "SELECT * FROM (", "SELECT 1", ") t"}, {"", "WITH c AS (", "SELECT 1", ") SELECT 1"},
		{"SELECT 1", " UNION (SELECT 1", "", ")"}, {"SELECT 1 FROM t", " JOIN t ON a"}, {"SELECT 1 FROM ", "(", "t", " JOIN t)"},
		{"SELECT '\\''", "+1"}, {"SELECT `\\` # '\n", "+1"}, {"SELECT a", "+t.and"}, {"UPDATE t SET a = ", "(", "1", ")", " WHERE a"},
	} {
		f.Add(seed[0], seed[1], seed[2], seed[3], seed[4])
	}
	f.Fuzz(func(t *testing.T, start, opening, middle, closing, end string) {
		times := func(n int) string {
			return start + strings.Repeat(opening, n) + middle + strings.Repeat(closing, n) + end
		}
		if depthOf(times(4)) <= depthOf(times(2)) {
			return
		}
		sql := times(sort.Search(2*mostLevels, func(n int) bool { return checkBounds(times(n+1)) != nil }))
		if depth := depthOf(sql); depth > mostLevels {
			t.Errorf("%d bytes pass the bounds, and give a tree that is %d deep", len(sql), depth)
		}
	})
}

// depthOf gives zero for text that is refused or does not parse.
func depthOf(sql string) int {
	var gauge depthGauge
	if checkBounds(sql) == nil {
		if tree, err := Parse(sql); err == nil {
			tree.Accept(&gauge)
		}
	}
	return gauge.deepest
}

type depthGauge struct{ open, deepest int }

func (g *depthGauge) Enter(node ast.Node) (_ ast.Node, skipChildren bool) {
	g.open++
	g.deepest = max(g.deepest, g.open)
	return node, false
}

func (g *depthGauge) Leave(node ast.Node) (_ ast.Node, goOn bool) {
	g.open--
	return node, true
}
