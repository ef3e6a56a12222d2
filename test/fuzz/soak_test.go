//go:build soak

package fuzz_test

import (
	"flag"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sqlward/sqlward/test/install"
)

var each = flag.Duration("each", 10*time.Minute, "how long to run each fuzz target")

var lastCount = regexp.MustCompile(`execs: \d+`)

// A failing input is written under its package's testdata/fuzz, where every later `go test` replays it.
func TestSoakFuzz(t *testing.T) {
	goTest := func(args ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), "go", append([]string{"test"}, args...)...)
		cmd.Dir = filepath.Join("..", "..")
		return install.Output(cmd)
	}
	listing, err := goTest("-list", "^Fuzz", "./...")
	if err != nil {
		t.Fatal(err)
	}
	// Each package's line follows those of its targets.
	var targets []string
	for line := range strings.Lines(listing) {
		words := strings.Fields(line)
		if len(words) == 1 {
			targets = append(targets, words[0])
			continue
		}
		for _, target := range targets {
			t.Run(strings.ReplaceAll(strings.SplitN(words[1], "/", 4)[3], "/", "-")+"/"+target, func(t *testing.T) {
				output, err := goTest("-run", "^$", "-fuzz", "^"+target+"$", "-fuzztime", each.String(), "-fuzzminimizetime", "200x", words[1])
				counts := lastCount.FindAllString(output, -1)
				if err != nil || len(counts) == 0 {
					t.Fatalf("%v\n%s", err, output)
				}
				t.Log(counts[len(counts)-1])
			})
		}
		targets = nil
	}
}
