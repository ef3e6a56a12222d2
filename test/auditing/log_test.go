package auditing_test

import (
	"encoding/csv"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode"

	"github.com/sqlward/sqlward/test/conformance"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

const auditKey = "audit:\n  key: 0123456789abcdef0123456789abcdef\n"

func logFiles(t *testing.T, p *harness.Proxy) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(p.AuditDir(), "*"))
	must(t, err)
	return files
}

func awaitStatement(t *testing.T, p *harness.Proxy, text string) {
	t.Helper()
	p.AwaitAudit(t, func(r harness.Record) bool { return r.Statement == text })
}

func TestVerifyTellsTamperingFromUse(t *testing.T) {
	t.Parallel()
	server := testdb.Get(t, testdb.Postgres18)
	for name, settings := range map[string]string{"key in the store": "", "key in the config": auditKey, "fleet": "state: " + server.Empty(t).URL() + "\n"} {
		t.Run(name, func(t *testing.T) {
			shop := server.Shop()
			p := harness.Start(t, harness.Options{Config: conformance.Config + settings, Upstream: shop.URL()})
			verify := func(args ...string) answer {
				return sqlward(t, p.ConfigFile, append([]string{"audit", "verify"}, args...)...)
			}
			as(p, shop, "analyst").Exec(t, "SELECT name FROM products")
			awaitStatement(t, p, "SELECT name FROM products")
			verify().want(t, true, "intact", "records: 2")
			must(t, p.Stop())
			verify().want(t, true, "records: 2", "!note")
			otherKey := writeFile(t, "other.yaml", strings.Replace(readFile(t, p.ConfigFile), auditKey, "", 1)+strings.ReplaceAll(auditKey, "0", "x"))
			sqlward(t, otherKey, "audit", "verify").want(t, false, "another key")

			file := logFiles(t, p)[0]
			text := readFile(t, file)
			must(t, os.WriteFile(file, []byte(strings.Replace(text, "SELECT name", "SELECT 1234", 1)), 0o600))
			verify().want(t, false, filepath.Base(file)+":2: record 2 was edited")
			must(t, os.Remove(file))
			verify().want(t, false, "the file is missing")
			verify("--dir", filepath.Dir(writeFile(t, filepath.Base(file), text))).want(t, true, "records: 2")
		})
	}
}

func TestAKilledProcessLeavesAnIntactLog(t *testing.T) {
	t.Parallel()
	shop := testdb.Get(t, testdb.Postgres18).Shop()
	killed, err := harness.Launch(t.Context(), harness.Binary(t), harness.Options{Config: conformance.Config, Upstream: shop.URL()})
	must(t, err)
	t.Cleanup(func() { must(t, killed.Close()) })
	as(killed, shop, "analyst").Exec(t, "SELECT 1")
	awaitStatement(t, killed, "SELECT 1")
	must(t, syscall.Kill(killed.PID, syscall.SIGKILL))
	<-killed.Ended()
	file := logFiles(t, killed)[0]
	must(t, os.WriteFile(file, []byte(readFile(t, file)+`{"time":"20`), 0o600))

	p := harness.Start(t, harness.Options{Config: conformance.Config, Upstream: shop.URL(), Vars: map[string]string{"STATE_DIR": killed.StateDir}})
	as(p, shop, "analyst").Exec(t, "SELECT 2")
	must(t, p.Stop())
	sqlward(t, p.ConfigFile, "audit", "verify").want(t, true, "a crash tears it", "records: 4", "chains: 2", "!DAMAGE")
}

func TestOnlyServePrintsTheCopy(t *testing.T) {
	t.Parallel()
	shop := testdb.Get(t, testdb.Postgres18).Shop()
	p := harness.Start(t, harness.Options{Config: conformance.Config + "audit: {stdout: true, retention: 30d}\n", Upstream: shop.URL()})
	as(p, shop, "analyst").Exec(t, "SELECT 1")
	must(t, p.Stop())
	for line := range strings.Lines(string(p.AuditText(t))) {
		if !strings.Contains(p.Output(), line) {
			t.Errorf("the copy lacks %s", line)
		}
	}

	mcp := exec.CommandContext(t.Context(), harness.Binary(t), "mcp", "--config", p.ConfigFile, "--role", "analyst")
	input, err := mcp.StdinPipe()
	must(t, err)
	var stdout strings.Builder
	mcp.Stdout = &stdout
	must(t, mcp.Start())
	_, err = input.Write([]byte(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"query","arguments":{"sql":"SELECT 2"}}}
`))
	must(t, err)
	called := func(r harness.Record) bool { return r.Tool == "query" }
	for deadline := time.Now().Add(time.Minute); !slices.ContainsFunc(p.Audit(t), called); {
		if time.Now().After(deadline) {
			t.Fatal("the call was never logged")
		}
		sqlward(t, p.ConfigFile, "audit", "verify").want(t, true)
	}
	must(t, input.Close())
	must(t, mcp.Wait())
	if strings.Contains(stdout.String(), `"mac"`) {
		t.Errorf("records are on MCP's stdout: %s", &stdout)
	}
}

func TestListFiltersAndKeepsTextAsText(t *testing.T) {
	t.Parallel()
	const hostile = "=cmd|' /C calc'!A0;@SUM(1)\x1b[2J\u202e\u009b\U000e0041\r\n+1"
	shop := testdb.Get(t, testdb.Postgres18).Shop()
	p := harness.StartShop(t, shop)
	as(p, shop, "analyst").Exec(t, "SELECT email FROM customers WHERE id = 1")
	as(p, shop, "writer").Exec(t, "SELECT count(*) FROM orders")
	if as(p, shop, "analyst").Run(t.Context(), hostile) == nil {
		t.Fatal("that is no SQL")
	}
	must(t, p.Stop())
	before := logFiles(t, p)
	list := func(args ...string) answer {
		return sqlward(t, p.ConfigFile, append([]string{"audit", "list"}, args...)...)
	}

	for filter, want := range map[string]int{
		"": 6, "--role writer": 2, "--table CUSTOMERS": 1, "--table public.orders --role analyst": 0, "--verdict deny": 1, "--code unparsable": 1,
		"--since 1h": 6, "--until 1h": 0, "--since 2001-02-03 --until 2999-01-01T00:00:00+02:00": 6, "--connection other": 0,
	} {
		if got := decode[[]harness.Record](t, list(strings.Fields(filter+" --json")...).want(t, true)); len(got) != want {
			t.Errorf("%q gives %d records, want %d", filter, len(got), want)
		}
	}
	list("--verdict", "denied").want(t, false, "allow, ask, deny")
	list("--since", "01/02/2026").want(t, false, "write a time as")

	table, asJSON, asCSV := list("--verdict", "deny"), list("--verdict", "deny", "--json"), list("--verdict", "deny", "--csv")
	replay := sqlward(t, edited(t, p.ConfigFile, "  analyst:", "  renamed:"), "check", "--replay", "--json")
	for _, a := range []answer{table, asJSON, asCSV, replay} {
		if strings.ContainsFunc(a.stdout, func(c rune) bool { return c != '\n' && !unicode.IsPrint(c) }) {
			t.Errorf("unseen characters in %q", a.stdout)
		}
	}
	table.want(t, true, "<U+001B>[2J<U+202E>")
	if got := decode[[]harness.Record](t, asJSON)[0].Statement; got != hostile {
		t.Errorf("JSON has %q", got)
	}
	rows, err := csv.NewReader(strings.NewReader(asCSV.stdout)).ReadAll()
	must(t, err)
	if cell := rows[1][slices.Index(rows[0], "statement")]; !strings.HasPrefix(cell, "'=cmd|' /C calc'!A0;'@SUM") || strings.Count(asCSV.stdout, "\n") != 2 {
		t.Errorf("the cell is %q", cell)
	}

	sqlward(t, p.ConfigFile, "check", "--role", "analyst", "SELECT 1").want(t, true)
	sqlward(t, p.ConfigFile, "doctor").want(t, false)
	sqlward(t, p.ConfigFile, "audit", "verify").want(t, true)
	if after := logFiles(t, p); !slices.Equal(after, before) {
		t.Errorf("commands that only read left %v", after)
	}
	must(t, os.WriteFile(before[0], []byte("nonsense\n"+readFile(t, before[0])), 0o600))
	list().want(t, false, "count(*)", ".jsonl:1", "audit verify")
}

func TestAStateDirWithNoLogIsAnError(t *testing.T) {
	t.Parallel()
	config := shopConfig(t, testdb.Get(t, testdb.Postgres18).Shop())
	for _, command := range []string{"audit verify", "audit list"} {
		sqlward(t, config, strings.Fields(command)...).want(t, false, "there is no audit log at")
	}
}
