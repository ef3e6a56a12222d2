package roleserver

import (
	"strings"
	"testing"

	"github.com/sqlward/sqlward/proxy/roleapi"
)

var people = &roleapi.Schema{Tables: []roleapi.Table{{
	Name: roleapi.Name{Schema: "public", Relation: "people"}, Columns: roleapi.ColumnsOf([]roleapi.Column{{Name: "name"}, {Name: "Full Name"}}),
}}}

// Each statement hides the word name, which would show if it were mistaken for SQL.
var outlines = []struct {
	engine    roleapi.Engine
	sql, want string
}{
	{roleapi.Postgres, "SELECT p.id FROM people p\n  WHERE id IN (12, 1.5e3, .5, 0xff, $1) OR true", "SELECT p.id FROM people p WHERE id IN (?, ?, ?, ?, $1) OR ?"},
	{roleapi.Postgres, `SELECT "name" FROM vault`, `SELECT "name" FROM ?`},
	{roleapi.Postgres, `SELECT "Hidden" FROM people`, `SELECT ? FROM people`},
	{roleapi.Postgres, "SELECT 'name''name', E'name', U&'name', 1", "SELECT ?, E?, U&?, ?"},
	{roleapi.Postgres, "SELECT $$name$$, $a$ $$ name $a$, $é1$name$é1$, 1", "SELECT ?, ?, ?, ?"},
	{roleapi.Postgres, "SELECT /* /* name */ name */ 1 -- name\r, 'a\nname'", "SELECT ? , ?"},
	{roleapi.Postgres, `SELECT E'\' name', 'name'`, "SELECT E?…"},
	{roleapi.Postgres, `SELECT '\', ' name '`, "SELECT ?…"},
	{roleapi.MySQL, "SELECT \"name\", x'ab', `name` # name\n, 1 -- name", "SELECT ?, x?, `name` , ?"},
	{roleapi.MySQL, "SELECT 1--'a\nname', 2 --\n, 3", "SELECT ?--?, ? , ?"},
	{roleapi.MySQL, "SELECT /* /* name */ 1, /*!40001 name */ 2", "SELECT ?, ?"},
	{roleapi.MySQL, "SELECT /*! '*/ name' */", "SELECT …"},
	{roleapi.MySQL, `SELECT "\" name"`, "SELECT ?…"},
	{roleapi.MySQL, "SELECT " + strings.Repeat("1,", 300), "SELECT " + strings.Repeat("?,", 246) + "?…"},
}

func TestOutline(t *testing.T) {
	for _, c := range outlines {
		if got := newOutliner(c.engine, people, nil).outline(c.sql); got != c.want {
			t.Errorf("%q became %q, not %q", c.sql, got, c.want)
		}
	}
}

// Servers cut a statement off at any byte.
func TestOutlineOfTruncatedText(t *testing.T) {
	for _, c := range outlines {
		o := newOutliner(c.engine, people, nil)
		for end := range c.sql {
			if got := o.outline(c.sql[:end]); strings.Count(got, "na") > strings.Count(c.want, "na") {
				t.Errorf("%q became %q", c.sql[:end], got)
			}
		}
	}
}
