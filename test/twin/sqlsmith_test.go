//go:build soak

package twin_test

import (
	"bufio"
	"flag"
	"iter"
	"os"
	"regexp"
	"slices"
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

// tellsUser matches the functions whose answer is another for the account that the server is asked as.
var tellsUser = regexp.MustCompile(`_user$|username$`)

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
		if builtins.Access(row[0]) == policy.Harmless && !tellsUser.MatchString(row[0]) {
			harmless = append(harmless, row[0])
		}
	}
	// It passes over the names that start like this. A volatile function would give answers that cannot be compared.
	db.Exec(p.t, `UPDATE pg_proc SET proname = 'ri_fkey_' || oid
		WHERE prorettype <> 'tsm_handler'::regtype AND (provolatile = 'v' OR proname <> ALL ('{`+strings.Join(harmless, ",")+"}'))")
	return db
}

func smithScripts(p *pair, tool install.Tool) iter.Seq[script] {
	return func(yield func(script) bool) {
		db := smithDatabase(p)
		probe, err := connect(p.t.Context(), db)
		if err != nil {
			p.t.Fatal(err)
		}
		defer probe.close()
		cmd := tool.Command(p.t.Context(), "--target="+db.URL(), "--dry-run", "--exclude-catalog", "--seed="+strconv.Itoa(p.IntN(1<<30)))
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
			if sql.Len() <= longestSmithStatement && !yield(smithScript(p, probe, sql.String())) {
				return
			}
			sql.Reset()
		}
		p.t.Fatal("sqlsmith ended early")
	}
}

var (
	sample = regexp.MustCompile(`tablesample \w+ \([\d.]+\)`)
	// SQLsmith quotes no name.
	oddName       = regexp.MustCompile(`Odd Name|Other View|Order Note`)
	keywordColumn = regexp.MustCompile(`select( =| from|\))`)
)

func smithScript(p *pair, probe session, sql string) script {
	sql = sample.ReplaceAllString(sql, "$0 repeatable (1)")
	sql = keywordColumn.ReplaceAllString(oddName.ReplaceAllString(sql, `"$0"`), `"select"$1`)
	made := script{role: smith, route: asText, touched: namesSecret(p, probe, sql), statements: []statement{{sql: sql}}}
	if !strings.HasPrefix(sql, "select") || strings.Contains(sql, "for update") {
		made.statements = []statement{{sql: "BEGIN"}, {sql: sql}, {sql: "ROLLBACK"}}
	}
	return made
}

// namesSecret asks the server which columns a function with this body depends on. Privileges could not tell,
// since the server checks none in a part that it has folded away.
func namesSecret(p *pair, probe session, sql string) bool {
	var named answer
	err := probe.send(p.t.Context(), statement{sql: "CREATE OR REPLACE FUNCTION probe() RETURNS void BEGIN ATOMIC " + sql + ` END;
		SELECT replace(relname, '_low', ''), attname FROM pg_depend JOIN pg_class c ON c.oid = refobjid JOIN pg_attribute ON attrelid = c.oid AND attnum = refobjsubid
		WHERE objid = 'probe'::regproc`}, asText, &named)
	if err != nil {
		p.t.Fatal(err)
	}
	return slices.ContainsFunc(p.relations, func(r relation) bool {
		return slices.ContainsFunc(r.columns, func(c column) bool { return c.secret && slices.Contains(named.results, "|"+r.name+"|"+c.name) })
	})
}
