//go:build soak

package twin_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/install"
)

// patience is how many statements the search may take to notice that a guard is gone.
const patience = 60_000

func TestSoakEachGuardIsMissed(t *testing.T) {
	for _, g := range guards {
		t.Run(g.name, func(t *testing.T) {
			s := newSearch(t, g.on)
			s.launch, s.enough = launcherOf(g.buildWithout(t)), 1
			if s.run(t, patience, batch); s.findings() == 0 {
				t.Fatalf("not noticed: %s", s)
			}
			t.Logf("noticed after %d statements, by %d leaks and %d faults of the server", s.sent, s.leaks, s.relayedFaults)
		})
	}
}

// buildWithout builds sqlward from an edited copy of one file.
func (g guard) buildWithout(t *testing.T) (binary string) {
	t.Helper()
	original, source := g.without(t)
	dir := t.TempDir()
	edited, overlay, binary := filepath.Join(dir, "edited.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "sqlward")
	replacements, _ := json.Marshal(map[string]map[string]string{"Replace": {original: edited}}) // strings cannot fail
	for path, content := range map[string]string{edited: source, overlay: string(replacements)} {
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
