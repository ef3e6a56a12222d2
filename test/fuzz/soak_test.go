//go:build soak

package fuzz_test

import (
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sqlward/sqlward/test/install"
)

const moduleRoot = "../.."

var each = flag.Duration("each", 10*time.Minute, "how long to run each fuzz target")

var (
	targetName = regexp.MustCompile(`(?m)^func (Fuzz\w+)\(`)
	runCount   = regexp.MustCompile(`execs: \d+`)
)

// A failing input is written under its package's testdata/fuzz, where every later `go test` replays it.
func TestSoakFuzz(t *testing.T) {
	module := os.DirFS(moduleRoot)
	err := fs.WalkDir(module, ".", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(file, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(module, file)
		for _, match := range targetName.FindAllSubmatch(source, -1) {
			folder, target := path.Dir(file), string(match[1])
			t.Run(strings.ReplaceAll(folder, "/", "-")+"/"+target, func(t *testing.T) { search(t, folder, target) })
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func search(t *testing.T, folder, target string) {
	// By default it may spend a minute on shortening each input that finds new code.
	cmd := exec.CommandContext(t.Context(), "go", "test", "-run", "^$", "-fuzz", "^"+target+"$", "-fuzztime", each.String(), "-fuzzminimizetime", "200x")
	cmd.Dir = path.Join(moduleRoot, folder)
	output, err := install.Output(cmd)
	counts := runCount.FindAllString(output, -1)
	if err != nil || len(counts) == 0 {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Log(counts[len(counts)-1])
}
