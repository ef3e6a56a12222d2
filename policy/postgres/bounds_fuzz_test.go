package postgres

import (
	"sort"
	"testing"

	pgquery "github.com/pganalyze/pg_query_go/v6"

	"github.com/sqlward/sqlward/policy/lexical"
)

// However often a part of a statement is repeated, what passes the bounds has a tree of bounded depth and size.
func FuzzBounds(f *testing.F) {
	for _, r := range recursions {
		f.Add(string(r))
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		r := recursion(pattern)
		shallow, _ := treeOf(r.times(2))
		if deeper, _ := treeOf(r.times(4)); deeper <= shallow {
			return
		}
		sql := r.times(sort.Search(4*lexical.MaxDepth, func(n int) bool { return checkBounds(r.times(n+1)) != nil }))
		if depth, size := treeOf(sql); depth > mostBraces || size > 200*(len(sql)+maxCopiedTokens) {
			t.Errorf("%d bytes pass the bounds, and give a tree of %d bytes that is %d deep", len(sql), size, depth)
		}
	})
}

// mostBraces is the depth at which the parser overflows a small stack. JSON has two objects for each of the tree's levels.
const mostBraces = 2 * 1500

// treeOf measures a statement's tree as JSON. It gives zeros for text that is refused or does not parse.
func treeOf(sql string) (depth, size int) {
	if checkBounds(sql) != nil {
		return 0, 0
	}
	tree, _ := pgquery.ParseToJSON(sql)
	open := 0
	for at := 0; at < len(tree); at++ {
		switch tree[at] {
		case '"':
			end, _ := lexical.SkipQuoted(tree, at, true)
			at = end - 1
		case '{':
			open++
			depth = max(depth, open)
		case '}':
			open--
		}
	}
	return depth, len(tree)
}
