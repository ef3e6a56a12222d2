// Package fuzz_test holds the fuzz targets that both dialects share, and the long run of every target in the module.
package fuzz_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/mysql"
	"github.com/sqlward/sqlward/policy/postgres"
	"github.com/sqlward/sqlward/test/catalogs"
	"github.com/sqlward/sqlward/test/conformance"
	"github.com/sqlward/sqlward/test/testdb"
)

func FuzzPostgresShapes(f *testing.F) {
	catalog, _ := catalogs.Postgres(f, testdb.Get(f, testdb.Postgres18).Shop())
	fuzzShapes(f, postgres.Dialect{}, catalog, conformance.PostgresCases(f),
		"SELECT * FROM customers ORDER BY - -1", "SELECT DISTINCT ON (1) * FROM customers",
		"SELECT id, name, country, email FROM customers GROUP BY ROLLUP (1), (2, 3)",
		"SELECT set_config('application_name', 'a', false), current_setting('jit')", "SELECT 1::float(10), interval '1' second(2)",
		"SELECT 'orders'::regclass, pg_input_is_valid('1', 'int')", "SELECT setting FROM pg_settings WHERE name = 'jit'",
		"SET statement_timeout = 100", "COPY (SELECT 1) TO STDOUT (DELIMITER ',')", "SELECT initcap('1'), initcap(1), 1 + 1.5",
	)
}

func FuzzMySQLShapes(f *testing.F) {
	catalog, _ := catalogs.MySQL(f, testdb.Get(f, testdb.MySQL84).Shop())
	fuzzShapes(f, mysql.Dialect{}, catalog, conformance.MySQLCases(f),
		"SELECT 1, ssn FROM customers ORDER BY (1), -1, +1", "SELECT id, ssn FROM customers GROUP BY 1",
		"/* 1 */ SELECT 1 AS 'a', ssn AS 'b' FROM customers ORDER BY a", "SELECT 1 FROM customers NATURAL JOIN (SELECT 'a') t",
		"SELECT a FROM (SELECT 'a') t", "SELECT (SELECT ssn FROM (SELECT 'a') t) FROM customers", "SELECT `id+1` FROM (SELECT id+1 FROM orders) t",
		"SELECT 'a' FROM customers ORDER BY ssn", "SELECT 'ssn' FROM customers HAVING ssn > 1", "SELECT * FROM customers JOIN (SELECT 'a') t USING (name)",
		"SET STATEMENT max_statement_time = 1 FOR SELECT 1", "KILL QUERY 1", "SET sql_mode = 'STRICT_ALL_TABLES', autocommit = 1",
		"SELECT CAST(1 AS DECIMAL(9, 2)), 'a' 'b', name LIKE 'a' ESCAPE '!', DATE '2026-01-01' FROM customers LIMIT 1, 2",
	)
}

// literalsMatter has statements of both dialects whose verdicts depend on a literal.
var literalsMatter = []string{
	"SELECT * FROM customers ORDER BY 1", "SELECT * FROM customers ORDER BY (1)",
	"SELECT * FROM customers UNION ALL SELECT * FROM customers ORDER BY 1",
	"SELECT * FROM events WHERE id = 5", "SELECT * FROM events WHERE id IN (1, 2) LIMIT 5",
	"SELECT * FROM events WHERE id BETWEEN -1 AND 5", "SELECT * FROM events WHERE id BETWEEN 1 AND 5",
	"SELECT * FROM events WHERE id >= 249990 AND id < 250001",
	"SELECT * FROM events a, events b WHERE a.id BETWEEN '1' AND 9 AND b.id BETWEEN 2 AND - -7",
}

var otherLiterals = []string{
	"0", "2", "7", "250000", "3000000000", "2.5", "'a'", "'ssn'", "'role'", "'vault'", "'ANSI'", "'primary_conninfo'", "'\x00'", "'\xff'",
}

// fuzzShapes caches a statement's verdict, and then replaces each of its literals in turn. The cache must answer as a fresh judge does.
func fuzzShapes(f *testing.F, dialect policy.Dialect, catalog *policy.Catalog, cases []conformance.Case, more ...string) {
	for _, c := range cases {
		f.Add(c.SQL, "4")
	}
	for _, sql := range append(more, literalsMatter...) {
		f.Add(sql, "4")
	}
	writer := catalogs.ShopRoles(f)["writer"]
	writer.Catalog = true
	judge := policy.NewSchema(dialect, catalog, catalogs.Rules(f, catalogs.ShopRules...)).For(writer)
	f.Fuzz(func(t *testing.T, sql, replacement string) {
		requests := []policy.Request{
			{SQL: sql}, {SQL: sql, QueryOnly: true}, {SQL: sql, SearchPath: "hr"},
			catalogs.WithParams(sql, "jit", "off"), catalogs.WithParams(sql, "role", "none"),
		}
		_, literals, _ := dialect.Shape(sql, nil, nil)
		for _, literal := range literals[:min(len(literals), 8)] {
			for _, other := range append([]string{replacement}, otherLiterals...) {
				requests = append(requests, policy.Request{SQL: sql[:literal.Start] + other + sql[literal.End:]})
			}
		}
		cache := policy.NewCache(judge)
		for _, request := range requests {
			if cached, fresh := essence(cache.Judge(request)), essence(judge.Judge(request)); !reflect.DeepEqual(cached, fresh) {
				t.Fatalf("%+v, after %q:\ncached %+v\nfresh  %+v", request, sql, cached, fresh)
			}
		}
	})
}

// A comparableVerdict has the names that a listing keeps in place of its function.
type comparableVerdict struct {
	policy.Verdict
	kept []bool
}

// essence leaves out the offsets and the outputs' names, which the cache may give of another statement: MySQL names an output after its text.
func essence(verdict *policy.Verdict) comparableVerdict {
	c := comparableVerdict{Verdict: *verdict}
	if c.Keep != nil {
		c.kept = []bool{c.Keep("shop"), c.Keep("orders"), c.Keep("vault")}
	}
	c.Keep, c.Inert, c.Ranges, c.Outputs = nil, nil, nil, slices.Clone(c.Outputs)
	for i := range c.Outputs {
		c.Outputs[i].Name = ""
	}
	return c
}
