//go:build soak

package twin_test

import (
	"bufio"
	"flag"
	"iter"
	"strconv"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/test/install"
	"github.com/sqlward/sqlward/test/testdb"
)

var (
	soakStatements  = flag.Int("soak", 200_000, "how many statements TestSoakTwins sends to each server")
	smithStatements = flag.Int("sqlsmith", 10_000, "how many statements TestSoakSQLsmith sends")
)

func TestSoakTwins(t *testing.T) { searchEach(t, servers, *soakStatements) }

func TestSoakOlderServers(t *testing.T) {
	searchEach(t, []testdb.Kind{testdb.Postgres15, testdb.MySQL84}, *soakStatements/10)
}

var sqlsmith = install.Package{Name: "sqlsmith", File: "sqlsmith", Dirs: []string{"/usr/bin"}, Apt: []string{"sqlsmith"}}

// SQLsmith's statements come from the server's own catalog, so they reach functions and operators that the grammar lacks.
func TestSoakSQLsmith(t *testing.T) {
	tool, err := sqlsmith.Get(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	s := newSearch(t, testdb.Postgres15)
	s.scripts = func(p *pair) iter.Seq[script] { return smithScripts(p, tool) }
	s.run(t, *smithStatements, batch)
	t.Logf("%d statements: %d allowed, %d answered, %d unsteady", s.sent, s.allowed, s.answered, s.unsteady)
	s.failOnLeaks(t)
	if s.answered < s.sent/100 {
		t.Error("too few statements were answered for this to show anything")
	}
}

func smithScripts(p *pair, tool install.Tool) iter.Seq[script] {
	return func(yield func(script) bool) {
		// The tables that order rows by a secret are outside the promise, and the ungranted ones would only be refused.
		p.twins[0].Exec(p.t, "DROP DATABASE IF EXISTS smith")
		p.twins[0].Exec(p.t, "CREATE DATABASE smith")
		shapes := p.twins[0].Server.Database("smith")
		shapes.Exec(p.t, strings.Join(p.definitions, ";\n"))

		cmd := tool.Command(p.t.Context(), "--target="+shapes.URL(), "--dry-run", "--exclude-catalog", "--seed="+strconv.Itoa(p.IntN(1<<30)))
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
			if !yield(smithScript(sql.String())) {
				return
			}
			sql.Reset()
		}
		p.t.Fatal("sqlsmith ended early")
	}
}

// smithScript counts each as touching a secret: most call a function that no role may, so refusing them is not wrong.
func smithScript(sql string) script {
	if strings.HasPrefix(sql, "select") && !strings.Contains(sql, "for update") {
		return script{role: reader, route: asText, touched: true, statements: []statement{{sql: sql}}}
	}
	return script{role: writer, route: asText, touched: true, statements: []statement{{sql: "BEGIN"}, {sql: sql}, {sql: "ROLLBACK"}}}
}
