package postgres

import (
	"slices"
	"strings"
	"testing"

	pgquery "github.com/pganalyze/pg_query_go/v6"

	"github.com/sqlward/sqlward/policy/lexical"
)

// In any text that parses, lex finds the brackets, separators and literals that the parser's own scanner does.
func FuzzLexAgreesWithTheParser(f *testing.F) {
	for _, r := range recursions {
		f.Add(r.times(2))
	}
	f.Add("SELECT 1., .5, 1e3, 1.5E-3, 0x1F, 1_000, 'it''s', b'1', x'f', n'a', U&\"a\", 'a' -- c\n 'b', é$1, $é$a$é$")
	f.Fuzz(func(t *testing.T, sql string) {
		if checkBounds(sql) != nil {
			return
		}
		if _, err := pgquery.Parse(sql); err != nil {
			return
		}
		scanned, err := pgquery.Scan(sql)
		if err != nil {
			t.Fatal(err)
		}
		var want, got []int
		literals := map[int]bool{}
		for _, token := range scanned.GetTokens() {
			switch kind := token.GetToken(); {
			case kind < 128 && strings.ContainsRune("()[],;", rune(kind)):
				want = append(want, int(token.GetStart()))
			case kind == pgquery.Token_ICONST, kind == pgquery.Token_FCONST, kind == pgquery.Token_SCONST:
				literals[int(token.GetStart())] = true
			}
		}
		for token := lex(sql, 0); token.Kind != lexical.End; token = lex(sql, token.End) {
			switch token.Kind {
			case lexical.Open, lexical.Close, lexical.Separator:
				got = append(got, token.Start)
			case lexical.Number, lexical.String:
				if !literals[token.Start] {
					t.Errorf("%q: the parser has no literal at %d", sql, token.Start)
				}
			default:
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: punctuation at %v, want %v", sql, got, want)
		}
	})
}

func TestShape(t *testing.T) {
	shape := func(sql string) string {
		key, _, plain := Dialect{}.Shape(sql, nil, nil)
		if !plain {
			return "unusual"
		}
		return string(key)
	}
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"SELECT 1, 'a', 1.5", "SELECT 2147483647, 'it''s \\', .25", true},
		{"SELECT 2147483648", "SELECT 9223372036854775807", true},
		{"SELECT 2147483647", "SELECT 2147483648", false},
		{"SELECT 1", "SELECT '1'", false},
		{"SELECT 1", "SELECT 1.0", false},
		{"SELECT 1", "SELECT -1", false},
		{"SELECT a1", "SELECT a2", false},
		{"SELECT $1", "SELECT $2", false},
		{`SELECT "1"`, `SELECT "2"`, false},
		{"SELECT /* 1 */ a", "SELECT /* 2 */ a", false},
	} {
		if a, b := shape(c.a), shape(c.b); a == "unusual" || b == "unusual" || (a == b) != c.same {
			t.Errorf("%q is %q and %q is %q; want same = %v", c.a, a, c.b, b, c.same)
		}
	}
	for _, sql := range []string{`E'a'`, `U&'a'`, `x'1'`, `$$a$$`, "'a'\n'b'", `'open`, `0x1F`, `1_000`, `1a`} {
		if got := shape("SELECT " + sql); got != "unusual" {
			t.Errorf("%q has the shape %q", sql, got)
		}
	}
}
