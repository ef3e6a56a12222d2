package setup_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
)

var quiet = hclog.NewNullLogger()

const userConfig = `connections:
  shop: {upstream: "postgres://app:hunter2@localhost/shop"}
roles:
  agent: {secret: hunter2, mode: confirm, statements: {insert: allow}, tables: {shop: "*"}}
  reader: {secret: other, tables: {shop: "*"}}
`

// newUser gives the test an empty home folder, and an empty workspace as its current folder.
func newUser(t *testing.T) (home, workspace string) {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	home, workspace = filepath.Join(root, "home"), filepath.Join(root, "work")
	check(t, os.Mkdir(workspace, 0o700))
	t.Setenv("HOME", home)
	for _, variable := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "CLAUDE_CONFIG_DIR", "PGPASSWORD"} {
		t.Setenv(variable, "")
	}
	t.Chdir(workspace)
	return home, workspace
}

func userFile(home string) string { return filepath.Join(home, ".config/sqlward/sqlward.yaml") }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(text), 0o700))
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

func wantText(t *testing.T, got any, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("want %q in:\n%v", want, got)
		}
	}
}
