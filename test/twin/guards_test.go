//go:build soak

package twin_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/install"
	"github.com/sqlward/sqlward/test/testdb"
)

// A guard is a piece of the product that the promise rests on, and an edit that disables it.
type guard struct {
	name           string
	on             testdb.Kind
	file, from, to string
}

const pg, my = testdb.Postgres18, testdb.MariaDB

var guards = []guard{
	{"masks", my, "policy/bind_statement.go", "v.Outputs[i].Mask, v.Outputs[i].Class = c.secret.mask(), c.class", ""},
	{"grants", pg, "policy/bind_table.go", "case j.granted[relation]:", "case true:"},
	{"function arguments", pg, "policy/bind_call.go", "b.read(arg, where)", ""},
	{"comparisons", my, "policy/bind_call.go", "b.read(left, where)\n\t\tb.read(right, where)", ""},
	{"order by", pg, "policy/bind_call.go", `b.read(key, "in ORDER BY")`, ""},
	{"whole rows", pg, "policy/scope.go", "b.use(c.value, where)", ""},
	{"union with a guess", pg, "policy/bind_query.go", "if !l.null && !r.null && ", "if false && "},
	{"match with a guess", pg, "policy/bind_call.go", "left.secret != nil && right.secret != nil && (left.class == ClassText) == (right.class == ClassText)", "true"},
	{"aliases of secrets", my, "policy/scope.go", "s.add(outputs[i].value, decisive && sure)", "s.add(value{}, decisive && sure)"},
	{"views", my, "policy/trace.go", "t.columns[i].secret.join(inner[i].secret)", "nil"},
	{"partitions and inheritance", pg, "policy/secret.go", "s.spread(origin{relative, i}, added)", ""},
	{"generated columns", my, "policy/secret.go", "s.spread(origin{at.relation, i}, added.derived())", ""},
	{"unlisted functions", pg, "policy/grant.go", "return j.role.Mode != Strict && slices.ContainsFunc(j.role.Functions", "return true || slices.ContainsFunc(j.role.Functions"},
	{"storing a guess", pg, "policy/judge.go", "case b.unlessApproved != nil:", "case false:"},
	{"error scrubbing", pg, "wire/postgres/errors.go", "r.ErrorResponse = safe", ""},
	{"plan rebuilding", pg, "policy/bind_statement.go", "if !b.touchesHidden() {", "if true {"},
	{"read-only sessions", pg, "proxy/postgres/upstream.go", "default_transaction_read_only", "enable_seqscan"},
}

// patience is how many statements the search may take to notice that a guard is gone.
const patience = 60_000

func TestSoakEachGuardIsMissed(t *testing.T) {
	running := map[testdb.Kind]*testdb.Server{pg: startServer(t, pg), my: startServer(t, my)}
	for _, g := range guards {
		t.Run(g.name, func(t *testing.T) {
			s := newSearch(t, g.on)
			s.server, s.launch, s.enough = running[g.on], launcherOf(g.buildWithout(t)), 1
			if s.run(t, patience, batch); s.leaks == 0 {
				t.Fatalf("not noticed: %s", s)
			}
			t.Logf("noticed after %d statements", s.sent)
		})
	}
}

// buildWithout builds sqlward from an edited copy of one file.
func (g guard) buildWithout(t *testing.T) (binary string) {
	t.Helper()
	original, err := filepath.Abs(filepath.Join("..", "..", g.file))
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(original)
	if err != nil || !strings.Contains(string(source), g.from) {
		t.Fatalf("%s no longer has %q (%v); point the test at where this guard is now", g.file, g.from, err)
	}
	dir := t.TempDir()
	edited, overlay, binary := filepath.Join(dir, "edited.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "sqlward")
	replacements, _ := json.Marshal(map[string]map[string]string{"Replace": {original: edited}}) // strings cannot fail
	for path, content := range map[string]string{edited: strings.ReplaceAll(string(source), g.from, g.to), overlay: string(replacements)} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := install.Output(exec.CommandContext(t.Context(), "go", "build", "-overlay", overlay, "-ldflags", "-s -w", "-o", binary, "../../cmd/sqlward")); err != nil {
		t.Fatal(err)
	}
	return binary
}

func launcherOf(binary string) launcher {
	return func(t testing.TB, options harness.Options) *harness.Proxy {
		proxy, err := harness.Launch(t.Context(), binary, options)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = proxy.Close() }) // this build is broken on purpose
		return proxy
	}
}
