// Package install finds the programs that the tests, the demo and the benchmarks run, and installs those that are missing.
package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

// A Package says how to recognise a piece of software and where to get it.
type Package struct {
	Name string // names its folder in the cache

	// File is a program or data file that the package provides.
	File string
	// Dirs are patterns for the folders that hold File, besides PATH and Homebrew's.
	// They are tried as they are and under the package's folder in the cache.
	Dirs []string
	// Check is the arguments of a run of File that must succeed and print something that Want matches.
	// Without them, any File will do.
	Check []string
	Want  string

	Conda []string // conda-forge specifications
	Apt   []string // Debian packages
	Brew  string   // a Homebrew formula
	Maven string   // the coordinates of a jar
}

// HAProxy is the benchmarks' plain relay, and the balancer before a fleet.
var HAProxy = Package{Name: "haproxy", File: "haproxy", Dirs: []string{"/usr/sbin"}, Apt: []string{"haproxy"}, Brew: "haproxy"}

// PgBouncer is the benchmarks' plain pooler, and an upstream that sqlward must refuse.
var PgBouncer = Package{Name: "pgbouncer", File: "pgbouncer", Dirs: []string{"/usr/sbin"}, Apt: []string{"pgbouncer"}, Brew: "pgbouncer"}

// A Tool is a file of an installed package.
type Tool struct {
	Path string
	env  []string // what a program unpacked outside its usual place needs
}

// Sibling returns another file in the same folder.
func (t Tool) Sibling(name string) Tool {
	return Tool{Path: filepath.Join(filepath.Dir(t.Path), name), env: t.env}
}

// Command prepares a run of the tool. Its Env is set, so callers may append to it.
func (t Tool) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, t.Path, args...)
	cmd.Env = append(os.Environ(), t.env...)
	return cmd
}

// Get returns the package's file. It prefers a copy that is already there, then conda-forge, apt, Homebrew and Maven.
func (p Package) Get(ctx context.Context) (Tool, error) {
	dir, unlock, err := lockCache(p.Name)
	if err != nil {
		return Tool{}, err
	}
	defer unlock()
	if tool, ok := p.find(ctx, dir); ok {
		return tool, nil
	}
	var failures []error
	for _, source := range p.sources() {
		err := source.try(ctx, p.Name, dir)
		if err == nil {
			if tool, ok := p.find(ctx, dir); ok {
				return tool, nil
			}
			err = fmt.Errorf("it gave no suitable %s", p.File)
		}
		failures = append(failures, fmt.Errorf("  %s: %w", source.manager, err))
	}
	return Tool{}, fmt.Errorf("cannot find or install %s: put its %s on PATH, or make one of these work:\n%w",
		p.Name, p.File, errors.Join(failures...))
}

func (p Package) find(ctx context.Context, cache string) (Tool, bool) {
	for _, tool := range p.candidates(ctx, cache) {
		// Following links puts the tool beside its siblings.
		path, err := filepath.EvalSymlinks(tool.Path)
		if err != nil {
			continue
		}
		if filepath.Base(path) == p.File {
			tool.Path = path
		}
		if p.accepts(ctx, tool) {
			return tool, true
		}
	}
	return Tool{}, false
}

func (p Package) candidates(ctx context.Context, cache string) []Tool {
	var tools []Tool
	add := func(pattern string, env []string) {
		paths, _ := filepath.Glob(filepath.Join(pattern, p.File)) // a folder whose name is no valid pattern is passed over
		for _, path := range paths {
			tools = append(tools, Tool{Path: path, env: env})
		}
	}
	bin := filepath.Join(cache, "bin")
	add(bin, []string{"PATH=" + bin + ":" + os.Getenv("PATH")}) // its scripts look for their interpreter on PATH
	for _, dir := range p.Dirs {
		add(dir, nil)
		add(filepath.Join(cache, dir), unpackedEnv(cache))
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		add(dir, nil)
	}
	if p.Brew != "" {
		if prefix, err := Output(exec.CommandContext(ctx, "brew", "--prefix")); err == nil {
			add(filepath.Join(strings.TrimSpace(prefix), "opt", p.Brew, "bin"), nil)
		}
	}
	return tools
}

func (p Package) accepts(ctx context.Context, tool Tool) bool {
	if p.Check == nil {
		return true
	}
	out, err := Output(tool.Command(ctx, p.Check...))
	return err == nil && regexp.MustCompile(p.Want).MatchString(out)
}

// lockCache returns the path of a folder in the user's cache, which may not exist yet,
// and keeps other processes out of it until unlock is called.
func lockCache(name string) (dir string, unlock func(), err error) {
	root := "/var/cache" // root's servers run as another user, who cannot enter root's home
	if os.Geteuid() != 0 {
		if root, err = os.UserCacheDir(); err != nil {
			return "", nil, err
		}
	}
	dir = filepath.Join(root, "sqlward-test", name)
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", nil, err
	}
	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return "", nil, err
	}
	unlock = func() { _ = lock.Close() }
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		unlock()
		return "", nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	return dir, unlock, nil
}

// Output runs cmd and returns all that it printed. An error includes that text.
func Output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, out)
	}
	return string(out), nil
}
