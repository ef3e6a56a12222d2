package mysql

import (
	"strings"
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/lexical"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestEveryFunctionOfTheServerIsListed(t *testing.T) {
	// MySQL lists its functions only in its help tables, among these operators.
	const documented = `SELECT topic.name FROM mysql.help_topic topic JOIN mysql.help_category category USING (help_category_id)
		WHERE (category.name LIKE '%Function%' OR category.name IN ('XML', 'MBR', 'WKT')) AND topic.name REGEXP '^[A-Z0-9_]+$'
		AND topic.name NOT IN ('DIV', 'LIKE', 'REGEXP')`
	testdb.Each(t, testdb.AllMySQL, func(t *testing.T, server *testdb.Server) {
		query := documented
		if server.Kind == testdb.MariaDB {
			query = "SELECT function FROM information_schema.sql_functions"
		}
		rows := server.Shop().Rows(t, query)
		if len(rows) < 200 {
			t.Fatalf("the server lists only %d functions", len(rows))
		}
		for _, row := range rows {
			if functionList().About(lexical.Lower(row[0])) == "" {
				t.Errorf("%s is neither allowed nor denied for a reason", row[0])
			}
		}
	})
}

func TestEverySystemRelationIsListed(t *testing.T) {
	testdb.Each(t, testdb.AllMySQL, func(t *testing.T, server *testdb.Server) {
		for _, row := range server.Shop().Rows(t, `SELECT table_schema, table_name FROM information_schema.tables
			WHERE table_schema IN ('information_schema', 'mysql', 'performance_schema', 'sys')`) {
			if relationList().About(qualifyBuiltin(row[0], row[1])) == "" {
				t.Errorf("%s.%s is neither allowed nor denied for a reason", row[0], row[1])
			}
		}
	})
}

func TestBuiltinsIgnoreOnlyTheCaseOfASCII(t *testing.T) {
	for name, want := range map[string]policy.Access{"IfNull": policy.Harmless, "İFNULL": policy.Denied, "LOAD_FILE": policy.Denied} {
		if got := builtinFunction(name); got != want {
			t.Errorf("%s: access %d, want %d", name, got, want)
		}
	}
	if reason := deniedBecause("LOAD_FILE"); !strings.Contains(reason, "files") {
		t.Errorf("LOAD_FILE %s", reason)
	}
}

func TestRelationsThatShowSecretsAreDenied(t *testing.T) {
	for qualified, want := range map[string]policy.Access{
		"INFORMATION_SCHEMA.Columns":           policy.CatalogOnly,
		"information_schema.collations":        policy.Harmless,
		"information_schema.column_statistics": policy.Denied,
		"information_schema.processlist":       policy.Denied,
		"mysql.user":                           policy.Denied,
		"shop.columns":                         policy.Denied,
	} {
		schema, name, _ := strings.Cut(qualified, ".")
		if got := builtinRelation(schema, name); got != want {
			t.Errorf("%s: access %d, want %d", qualified, got, want)
		}
	}
}
