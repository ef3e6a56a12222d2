package mcp_test

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/conformance"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestFrontOfARemoteServer(t *testing.T) {
	testdb.Each(t, servers, func(t *testing.T, s *testdb.Server) {
		p := harness.StartShop(t, s.Shop())
		remote := "http://" + p.MCPAddr + "/mcp"
		front := listenFor(t, remote)
		stdio := overStdio(t, usualRevision, mcpCommand(t, []string{"SQLWARD_SECRET=analyst-secret"}, "--url", remote))
		agents := []*agent{&stdio.agent, &overHTTP(t, usualRevision, front, "analyst").agent}
		for _, a := range agents {
			has(t, a.ask(t, "query", args{"sql": "SELECT email FROM customers WHERE id = 1"}), `"masked":true`, "anon_")
			has(t, a.ask(t, "list_tables", args{}), "orders")
		}
		stranger := &httpAgent{url: "http://" + front + "/mcp", secret: "guess"}
		_, err := stranger.post(t.Context(), args{"params": args{}})
		has(t, fmt.Sprint(err), "401")

		if err := p.Stop(); err != nil {
			t.Fatal(err)
		}
		for _, a := range agents {
			a.refused(t, "query", args{"sql": "SELECT 1"}, "nothing was run", "cannot be reached")
		}
		harness.Start(t, harness.Options{Config: conformance.Config, Vars: p.Vars})
		for _, a := range agents {
			a.stillAnswers(t)
		}
	})
}

// listenFor runs `sqlward mcp --url --listen` and returns its address.
func listenFor(t *testing.T, remote string) string {
	t.Helper()
	addr, err := child.FreeAddr(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	_, port, _ := net.SplitHostPort(addr)
	dir, err := child.NewDir()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = dir.Remove() })
	process, err := dir.Start(mcpCommand(t, nil, "--url", remote, "--listen", port), syscall.SIGTERM)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := process.Stop(); err != nil {
			t.Error(err)
		}
		has(t, process.Output(), "http://127.0.0.1:"+port+"/mcp")
	})
	if err := process.AwaitPort(t.Context(), addr); err != nil {
		t.Fatal(err)
	}
	return addr
}

func TestBareURL(t *testing.T) {
	testdb.Each(t, servers, func(t *testing.T, s *testdb.Server) {
		db := s.Empty(t)
		db.Exec(t, "CREATE TABLE people (id int, email varchar(50)); INSERT INTO people VALUES (1, 'zq7@example.com')")
		insert := args{"sql": "SELECT 2 AS id", "table": "people"}

		a := overStdio(t, usualRevision, mcpCommand(t, nil, db.URL()))
		has(t, a.ask(t, "query", args{"sql": "SELECT * FROM people"}), `[[1,"anon_`)
		has(t, a.ask(t, "copy_data", insert), `"status":"waiting"`)
		db.Exec(t, "CREATE TABLE later AS SELECT 'zq7@example.org' AS login, 'zq7' AS ssn, 'Oslo' AS city") // it is never seen empty
		has(t, a.ask(t, "query", args{"sql": "SELECT * FROM later"}), `[["anon_`, "Oslo")
		db.Exec(t, "ALTER TABLE later DROP ssn; ALTER TABLE later ADD email varchar(20) DEFAULT 'zq7'; ALTER TABLE later ADD last_name varchar(20) DEFAULT 'Lee'")
		has(t, a.ask(t, "query", args{"sql": "SELECT email, last_name FROM later"}), `[["anon_`, "Lee")
		_, password := db.Login()
		lacks(t, a.stop(), password)

		overStdio(t, usualRevision, mcpCommand(t, nil, db.URL(), "--read-only")).refused(t, "copy_data", insert, "write_denied")
		has(t, overStdio(t, usualRevision, mcpCommand(t, nil, db.URL(), "--allow-write")).ask(t, "copy_data", insert), "committed")
	})
}

func TestConnectionStrings(t *testing.T) {
	s := testdb.Get(t, testdb.Postgres18)
	db := s.Empty(t)
	const password = "p@ss#w/rd%"
	db.Exec(t, "CREATE TABLE t (id int); CREATE ROLE "+db.Name+" LOGIN PASSWORD '"+password+"'")
	defer db.Exec(t, "DROP ROLE "+db.Name)
	host, port, _ := net.SplitHostPort(db.Addr())
	for _, upstream := range []string{
		"postgresql://" + url.UserPassword(db.Name, password).String() + "@" + db.Addr() + "/" + db.Name + "?sslmode=prefer",
		fmt.Sprintf("host=%s port=%s user=%s dbname=%[3]s password=%s", host, port, db.Name, password),
	} {
		a := overStdio(t, usualRevision, mcpCommand(t, nil, upstream))
		a.stillAnswers(t)
		lacks(t, a.stop(), "ss#w", "ss%23w")
	}
	output, err := mcpCommand(t, nil, "postgres://"+db.Name+":"+password+"@"+db.Addr()+"/"+db.Name).CombinedOutput()
	if err != nil {
		has(t, string(output), "%40")
	}
	lacks(t, string(output), "ss#w", "rd%")
}

// The running server knows nothing of the flags, so going through it would undo them.
func TestNarrowedRoleDoesNotGoThroughTheServer(t *testing.T) {
	db := testdb.Get(t, testdb.Postgres18).Empty(t)
	slowTable(t, db)
	p := startOpen(t, db)
	a := overStdio(t, usualRevision, mcpCommand(t, nil, "--config", p.ConfigFile, "--role", "writer", "--read-only"))
	a.refused(t, "copy_data", args{"sql": "SELECT 1 AS n", "table": "slow"}, "write_denied")
}

// The front's own logins must not follow the variables that are meant for the upstream, or for psql.
func TestPostgresVariablesDoNotReachTheFront(t *testing.T) {
	env := []string{"SQLWARD_SECRET=analyst-secret", "PGSSLMODE=require", "PGDATABASE=other", "PGOPTIONS=-c role=x", "PGHOST=a,b", "PGREQUIREAUTH=md5"}
	overStdio(t, usualRevision, mcpCommand(t, env, "--url", "http://"+startShop(t).MCPAddr)).stillAnswers(t)
}

func TestUnusableStateEndsTheProcess(t *testing.T) {
	file := filepath.Join(t.TempDir(), "sqlward.yaml")
	config := "state_dir: sqlward.yaml/state\nconnections: {db: {upstream: 'postgres://app@localhost/db'}}\nroles: {agent: {secret: s, tables: {db: '*'}}}"
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := mcpCommand(t, nil, "--config", file)
	if _, err := cmd.StdinPipe(); err != nil { // which stays open
		t.Fatal(err)
	}
	output, err := cmd.CombinedOutput()
	has(t, fmt.Sprint(err, string(output)), "exit status 1", "cannot use state_dir")
}

func TestWrongCommandLines(t *testing.T) {
	remote := "http://" + startShop(t).MCPAddr
	for _, c := range []struct {
		secret, want string
		flags        []string
	}{
		{"", "SQLWARD_SECRET", []string{"--url", remote}},
		{"guess", "no role has this secret", []string{"--url", remote}},
		{"analyst-secret", "http://HOST:PORT", []string{"--url", "postgres://app:zq7@localhost/shop"}},
		{"analyst-secret", "leave out the other flags", []string{"--url", remote, "--read-only"}},
		{"", "--listen go with --url", []string{"--listen", "0"}},
	} {
		output, err := mcpCommand(t, []string{"SQLWARD_SECRET=" + c.secret}, c.flags...).CombinedOutput()
		if err == nil {
			t.Errorf("%v succeeded", c.flags)
		}
		has(t, string(output), c.want)
		lacks(t, string(output), canary)
	}
}
