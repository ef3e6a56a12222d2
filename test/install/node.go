package install

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
)

var (
	node = Package{
		Name: "node", File: "node", Check: []string{"--version"}, Want: `^v(1[89]|[2-9]\d)\.`,
		Conda: []string{"nodejs"}, Apt: []string{"npm"}, Brew: "node",
	}
	npm = Package{Name: node.Name, File: "npm", Conda: node.Conda, Apt: node.Apt, Brew: node.Brew}
)

// Node prepares a run of Node.js that can require the dependencies of a package.json, which NodeModules installs.
func Node(ctx context.Context, name, manifestPath string, args ...string) (*exec.Cmd, error) {
	program, programErr := node.Get(ctx)
	manifest, manifestErr := os.ReadFile(manifestPath)
	if err := errors.Join(programErr, manifestErr); err != nil {
		return nil, err
	}
	modules, err := NodeModules(ctx, name, manifest)
	if err != nil {
		return nil, err
	}
	cmd := program.Command(ctx, args...)
	cmd.Env = append(cmd.Env, "NODE_PATH="+modules)
	return cmd, nil
}

// NodeModules returns the folder that holds the dependencies of a package.json.
// They are installed in the cache, under the given name, unless they are there already.
func NodeModules(ctx context.Context, name string, manifest []byte) (string, error) {
	program, err := npm.Get(ctx)
	if err != nil {
		return "", err
	}
	dir, unlock, err := lockCache(name)
	if err != nil {
		return "", err
	}
	defer unlock()
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, "package.json"), manifest, 0o644)); err != nil {
		return "", err
	}
	if program.Command(ctx, "ls", "--prefix", dir).Run() != nil {
		_, err = Output(program.Command(ctx, "install", "--prefix", dir, "--ignore-scripts", "--no-audit"))
	}
	return filepath.Join(dir, "node_modules"), err
}
