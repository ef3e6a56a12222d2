package harness

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/install"
)

// binaryEnv may name a binary that is already built, which spares each test package its own build.
const binaryEnv = "SQLWARD_TEST_BINARY"

var (
	binary = sync.OnceValues(findOrBuild)
	// buildDir stays referenced, and so on disk, until this process ends.
	buildDir *child.Dir
)

// Binary returns the path of the sqlward binary. It has the race detector if the tests do.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := binary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func findOrBuild() (string, error) {
	ctx := context.Background()
	module, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return "", err
	}
	root := filepath.Dir(strings.TrimSpace(string(module)))
	if err := dependOnSources(root); err != nil {
		return "", err
	}
	if path := os.Getenv(binaryEnv); path != "" {
		return path, nil
	}
	if buildDir, err = child.NewDir(); err != nil {
		return "", err
	}
	path := buildDir.Join("sqlward")
	build := exec.CommandContext(ctx, "go", "build", "-o", path)
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		build.Args = append(build.Args, "-race")
	}
	build.Dir = filepath.Join(root, "cmd", "sqlward")
	_, err = install.Output(build)
	return path, err
}

// dependOnSources lists the module's folders. `go test` watches what a test opens,
// and would otherwise replay a cached pass after the product has changed.
func dependOnSources(root string) error {
	return filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.IsDir() {
			return filepath.SkipDir
		}
		return err
	})
}
