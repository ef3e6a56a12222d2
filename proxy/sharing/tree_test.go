package sharing

import (
	"slices"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/policy"
)

func place(name string) policy.Place {
	parts := append(strings.Split(name, "."), "", "")
	return policy.Place{Database: parts[0], Schema: parts[1], Table: parts[2]}
}

// treeOf has two databases. It is narrowed to the places named, unless those are "all".
func treeOf(narrowedTo string) *Tree {
	tree := &Tree{Access: Access{Narrowed: narrowedTo != "all"}}
	for name := range strings.FieldsSeq(strings.TrimPrefix(narrowedTo, "all")) {
		tree.Access.Places = append(tree.Access.Places, place(name))
	}
	for _, tables := range [][]string{{"a.s.orders", "a.s.Orders", "a.t.a"}, {"b.s.orders"}} {
		database := Database{Place: policy.Place{Database: tables[0][:1]}}
		for _, name := range tables {
			database.Tables = append(database.Tables, Table{Place: place(name)})
		}
		tree.Databases = append(tree.Databases, database)
	}
	return tree
}

func TestTickingOnePlaceLeavesTheRest(t *testing.T) {
	for _, c := range []struct {
		before, place string
		shared        bool
		want          string
	}{
		{"all", "a.t.a", false, "a.s.orders a.s.Orders b"},
		{"all", "a", false, "b"},
		{"a.s b", "a.t.a", true, "a b"},
		{"", "a.t.a", true, "a.t.a"},
		{"b.s.orders", "a", true, "a b.s.orders"},
		{"a.s.closed c b", "b", false, "a.s.closed c"},
		{"a.s.closed b", "a", false, "b"},
	} {
		var got []string
		for _, p := range treeOf(c.before).placesWith(place(c.place), c.shared) {
			got = append(got, PlaceName(p))
		}
		if !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestFindPlaceNeverGuesses(t *testing.T) {
	for typed, want := range map[string]string{
		"a":          "a",
		"t.a":        "a.t.a",
		"Orders":     "a.s.Orders",
		"B.S.ORDERS": "b.s.orders",
		"t":          "a.t",
		"orders":     `"orders" could be a.s.orders or b.s.orders; write it in full`,
	} {
		found, err := treeOf("all").FindPlace(typed)
		got := PlaceName(found)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", typed, got, want)
		}
	}
}
