// Package auditing_test runs audit, check and doctor as an operator does, on real servers.
package auditing_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/test/conformance"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

// bothEngines has one server of each protocol, for what does not depend on the version.
var bothEngines = []testdb.Kind{testdb.Postgres18, testdb.MariaDB}

// An answer is what a command printed, and whether it exited 0.
type answer struct {
	stdout, stderr string
	ok             bool
}

func sqlward(t *testing.T, configFile string, args ...string) answer {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), harness.Binary(t), append(args, "--config", configFile)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1) {
		t.Fatalf("sqlward %q: %v\n%s", args, err, &stderr)
	}
	return answer{stdout.String(), stderr.String(), err == nil}
}

// want takes parts of the output. One that starts with ! must be absent.
func (a answer) want(t *testing.T, ok bool, parts ...string) answer {
	t.Helper()
	output := a.stdout + a.stderr
	if a.ok != ok {
		t.Errorf("success is %v, want %v:\n%s", a.ok, ok, output)
	}
	for _, part := range parts {
		if text, absent := strings.CutPrefix(part, "!"); strings.Contains(output, text) == absent {
			t.Errorf("want %q in:\n%s", part, output)
		}
	}
	return a
}

func decode[T any](t *testing.T, a answer) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(a.stdout), &value); err != nil {
		t.Fatalf("%v in:\n%s%s", err, a.stdout, a.stderr)
	}
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// configFor writes a config that no server runs.
func configFor(t *testing.T, config, upstream string) string {
	t.Helper()
	return writeFile(t, "sqlward.yaml", strings.NewReplacer(
		"${STATE_DIR}", "state", "${UPSTREAM_URL}", upstream, "${WIRE_ADDR}", "127.0.0.1:1", "${MCP_ADDR}", "127.0.0.1:2").Replace(config))
}

func shopConfig(t *testing.T, db *testdb.Database) string {
	t.Helper()
	return configFor(t, conformance.Config, db.URL())
}

// edited copies a config with some texts replaced.
func edited(t *testing.T, configFile string, oldAndNew ...string) string {
	t.Helper()
	return writeFile(t, "next.yaml", strings.NewReplacer(oldAndNew...).Replace(readFile(t, configFile)))
}

func as(p *harness.Proxy, db *testdb.Database, role string) *testdb.Database {
	return db.Through(p.WireAddr, url.UserPassword(role, harness.Secret(role)))
}

func isPostgres(db *testdb.Database) bool { return strings.HasPrefix(db.URL(), "postgres") }
