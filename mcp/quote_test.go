package mcp

import (
	"slices"
	"testing"

	"github.com/sqlward/sqlward/proxy/roleapi"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestNamesAreQuotedOnlyWhereNeeded(t *testing.T) {
	if !slices.IsSorted(reservedWords) {
		t.Error("reservedWords must be in order")
	}
	for name, want := range map[string][2]string{
		"orders":  {"orders", "orders"},
		"order":   {`"order"`, "`order`"},
		"Album":   {`"Album"`, "Album"},
		"2024":    {`"2024"`, "`2024`"},
		"a\"b`c;": {"\"a\"\"b`c;\"", "`a\"b``c;`"},
	} {
		if got := [2]string{dialectOf(roleapi.Postgres).name(name), dialectOf(roleapi.MySQL).name(name)}; got != want {
			t.Errorf("%s is written %q", name, got)
		}
	}
}

func TestEveryReservedWordIsQuoted(t *testing.T) {
	for kind, sql := range map[testdb.Kind]string{
		testdb.Postgres18: "SELECT word FROM pg_get_keywords() WHERE catcode IN ('R', 'T')",
		testdb.MySQL9:     "SELECT word FROM information_schema.keywords WHERE reserved",
	} {
		for _, row := range testdb.Get(t, kind).Admin().Rows(t, sql) {
			if word := row[0]; dialectOf(roleapi.MySQL).name(word) == word {
				t.Errorf("%s reserves %s", kind, word)
			}
		}
	}
}
