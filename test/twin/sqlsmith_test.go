//go:build soak

package twin_test

import (
	"bufio"
	"flag"
	"iter"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/test/install"
	"github.com/sqlward/sqlward/test/testdb"
)

var (
	smithStatements = flag.Int("sqlsmith", 10_000, "how many statements TestSoakSQLsmith sends")
	sqlsmith        = install.Package{Name: "sqlsmith", File: "sqlsmith", Dirs: []string{"/usr/bin"}, Apt: []string{"sqlsmith"}}
)

const (
	smith role = "smith"
	// longestSmithStatement leaves out the longer ones, of which nearly all filter by some secret and are refused.
	longestSmithStatement = 1500
)

// SQLsmith's statements come from the server's own catalog, so they reach functions and operators that the grammar lacks.
func TestSoakSQLsmith(t *testing.T) {
	tool, err := sqlsmith.Get(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	s := newSearch(t, testdb.Postgres15)
	s.scripts = func(p *pair) iter.Seq[script] { return smithScripts(p, tool) }
	s.run(t, *smithStatements, batch/5)
	s.report(t)
}

// smithDatabase has the tables that SQLsmith is to use, and offers it only the functions that a role may call:
// one call of any other would get the whole statement refused.
func smithDatabase(p *pair) *testdb.Database {
	list, err := os.ReadFile("../../policy/postgres/builtins/functions.txt")
	if err != nil {
		p.t.Fatal(err)
	}
	builtins := policy.MustParseBuiltins(string(list))
	p.twins[0].Exec(p.t, "DROP DATABASE IF EXISTS smith WITH (FORCE)")
	p.twins[0].Exec(p.t, "CREATE DATABASE smith")
	db := p.twins[0].Server.Database("smith")
	db.Exec(p.t, strings.Join(p.definitions, ";\n"))

	var harmless []string
	for _, row := range db.Rows(p.t, "SELECT DISTINCT proname FROM pg_proc") {
		if builtins.Access(row[0]) == policy.Harmless {
			harmless = append(harmless, row[0])
		}
	}
	// It passes over the names that start like this. A volatile function would give answers that cannot be compared.
	db.Exec(p.t, "UPDATE pg_proc SET proname = 'ri_fkey_' || oid WHERE provolatile = 'v' OR proname <> ALL ('{"+strings.Join(harmless, ",")+"}')")
	return db
}

func smithScripts(p *pair, tool install.Tool) iter.Seq[script] {
	return func(yield func(script) bool) {
		cmd := tool.Command(p.t.Context(), "--target="+smithDatabase(p).URL(), "--dry-run", "--exclude-catalog", "--seed="+strconv.Itoa(p.IntN(1<<30)))
		output, err := cmd.StdoutPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			p.t.Fatal(err)
		}
		defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }() // it never ends by itself

		var sql strings.Builder
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if sql.WriteString(lines.Text() + "\n"); !strings.HasSuffix(lines.Text(), ";") {
				continue
			}
			if sql.Len() <= longestSmithStatement && !yield(smithScript(p, sql.String())) {
				return
			}
			sql.Reset()
		}
		p.t.Fatal("sqlsmith ended early")
	}
}

var sample = regexp.MustCompile(`tablesample \w+ \([\d.]+\)`)

// smithScript leaves it to the server's privileges to say whether a statement touches a secret.
func smithScript(p *pair, sql string) script {
	sql = sample.ReplaceAllString(sql, "$0 repeatable (1)")
	planned, err := p.ask(0, script{role: bare, route: asText, statements: []statement{{sql: "EXPLAIN " + sql}}})
	if err != nil {
		p.t.Fatal(err)
	}
	made := script{role: smith, route: asText, touched: strings.HasPrefix(planned.failure, "permission denied"), statements: []statement{{sql: sql}}}
	if !strings.HasPrefix(sql, "select") || strings.Contains(sql, "for update") {
		made.statements = []statement{{sql: "BEGIN"}, {sql: sql}, {sql: "ROLLBACK"}}
	}
	return made
}
