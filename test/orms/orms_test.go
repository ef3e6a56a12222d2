// Package orms_test runs real ORMs twice, directly and through sqlward, and wants the same answers and no refusal.
//
// Each program in testdata makes its own tables in an empty database, and prints one line for each step of its work.
package orms_test

import (
	"context"
	_ "embed"
	"net"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

//go:embed testdata/sqlward.yaml
var config string

const (
	role     = "app"
	patience = 5 * time.Minute
	// members has the one sensitive column, which a role may read but not fill.
	members = `CREATE TABLE members (id int PRIMARY KEY, name varchar(20), email varchar(40));
		INSERT INTO members VALUES (1, 'one', 'zq7.one@example.com'), (2, 'two', NULL)`
)

// Two pairs run here, since each definition costs a load of the catalog. TestSoakORMs runs them all.
func TestORMs(t *testing.T) {
	for name, kind := range map[string]testdb.Kind{"sequelize": testdb.Postgres18, "sqlalchemy": testdb.MariaDB} {
		t.Run(name, func(t *testing.T) { compare(t, programs[name], testdb.Get(t, kind)) })
	}
}

func compare(t *testing.T, p program, server *testdb.Server) {
	direct, guarded := server.Empty(t), server.Empty(t)
	direct.Exec(t, members)
	guarded.Exec(t, members)
	proxy := harness.Start(t, harness.Options{Config: config, Upstream: guarded.URL()})

	want := run(t, p(t), direct, "MASKED=0")
	got := run(t, p(t), guarded.Through(proxy.WireAddr, url.UserPassword(role, harness.Secret(role))), "MASKED=1")
	for i, line := range want[:min(len(want), len(got))] {
		if got[i] != line {
			t.Errorf("through sqlward, %.500s\ndirectly, %.500s", got[i], line)
			break // the later steps build on it
		}
	}

	if err := proxy.Stop(); err != nil { // which completes the audit log
		t.Fatal(err)
	}
	statements, refused := 0, 0
	for _, record := range proxy.Audit(t) {
		if record.Event == "statement" && record.Outcome != "started" {
			statements++
		}
		// For a missing name, the client gets the server's own error number. Were it wrong, the answers would differ.
		if record.Code != "" && record.Code != "unknown_name" {
			refused++
			t.Errorf("%.600s\nwas refused, %s: %s", record.Statement, record.Code, record.Reason)
		}
	}
	t.Logf("%d steps, %d statements, %d refused", len(want), statements, refused)
}

// run gives the lines that a program prints. The last must be "ok", which says that no step failed.
func run(t *testing.T, program *exec.Cmd, db *testdb.Database, masked string) []string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, program.Path, program.Args[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = "testdata", slices.Concat(program.Environ(), environment(t, db), []string{masked}), time.Second
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	if err != nil || lines[len(lines)-1] != "ok" {
		t.Errorf("with %s, the program failed (exit: %v)\n%.2000s", masked, err, stderr.String())
	}
	return lines
}

func environment(t *testing.T, db *testdb.Database) []string {
	t.Helper()
	host, port, err := net.SplitHostPort(db.Addr())
	if err != nil {
		t.Fatal(err)
	}
	engine, _, _ := strings.Cut(string(db.Server.Kind), "-")
	user, password := db.Login()
	return []string{
		"DB_ENGINE=" + engine, "DB_HOST=" + host, "DB_PORT=" + port, "DB_NAME=" + db.Name, "DB_USER=" + user, "DB_PASSWORD=" + password,
		"PYTHONDONTWRITEBYTECODE=1", "TZ=UTC",
	}
}
