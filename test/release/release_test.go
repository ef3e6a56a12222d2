//go:build release

// Package release_test installs sqlward in each way that a user can, from the last commit, and runs it far from the checkout.
package release_test

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/install"
	"github.com/sqlward/sqlward/test/testdb"
)

const (
	module  = "github.com/sqlward/sqlward"
	standIn = "localhost/sqlward-go-stand-in"
)

const config = `
connections:
  shop: {upstream: %q, listen: %q, sensitive: {customers.email: pseudonym}}
roles:
  agent: {secret: agent-secret, tables: {shop: customers}}
`

func run(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := install.Output(cmd)
	check(t, err)
	return strings.TrimSpace(out)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func clone(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	run(t, "../..", nil, "git", "clone", "--quiet", ".", dir)
	return dir
}

// guardsTheShop starts a server, given the folder of its sqlward.yaml, and checks that it masks, refuses and stops cleanly.
func guardsTheShop(t *testing.T, serve func(configDir string) *exec.Cmd) {
	t.Helper()
	shop := testdb.Get(t, testdb.Postgres18).Shop()
	address, err := child.FreeAddr(t.Context())
	check(t, err)
	dir, err := child.NewDir()
	check(t, err)
	defer dir.Remove() //nolint:errcheck // it also goes when this process does
	check(t, os.Mkdir(dir.Join("config"), 0o755))
	check(t, os.WriteFile(dir.Join("config/sqlward.yaml"), fmt.Appendf(nil, config, shop.URL(), address), 0o644))
	server, err := dir.Start(serve(dir.Join("config")), syscall.SIGTERM)
	check(t, err)
	check(t, server.AwaitPort(t.Context(), address))

	conn, err := pgx.Connect(t.Context(), shop.Through(address, url.UserPassword("agent", "agent-secret")).URL())
	check(t, err)
	defer conn.Close(t.Context())
	var email string
	check(t, conn.QueryRow(t.Context(), "SELECT email FROM customers WHERE id = 1").Scan(&email))
	_, err = conn.Exec(t.Context(), "DELETE FROM customers WHERE id = 1")
	if !strings.HasPrefix(email, "anon_") || !strings.Contains(fmt.Sprint(err), "write_denied") {
		t.Errorf("the email is %q, and the delete gave %v", email, err)
	}
	check(t, syscall.Kill(innermost(t, server.PID), syscall.SIGTERM))
	<-server.Ended()
	if err := server.Stop(); err != nil {
		t.Errorf("%v\n%s", err, server.Output())
	}
}

// innermost finds the process that a chain of wrappers has started. A container engine signals that one, too.
func innermost(t *testing.T, pid int) int {
	t.Helper()
	children, _ := exec.CommandContext(t.Context(), "pgrep", "-P", strconv.Itoa(pid)).Output() // it fails if there is none
	if _, err := fmt.Sscan(string(children), &pid); err != nil {
		return pid
	}
	return innermost(t, pid)
}

func binaryGuardsTheShop(t *testing.T, binary string) {
	t.Helper()
	t.Log(run(t, t.TempDir(), nil, binary, "--version"))
	guardsTheShop(t, func(configDir string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), binary, "serve", "--config", filepath.Join(configDir, "sqlward.yaml"))
		cmd.Env = []string{"HOME=" + t.TempDir()}
		return cmd
	})
}

func TestGoInstall(t *testing.T) {
	repository, bin := clone(t), t.TempDir()
	run(t, bin, []string{
		"GOBIN=" + bin, "GOPRIVATE=" + module, "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}, "go", "install", module+"/cmd/sqlward@"+run(t, repository, nil, "git", "rev-parse", "HEAD"))
	binaryGuardsTheShop(t, filepath.Join(bin, "sqlward"))
}

func TestArchive(t *testing.T) {
	repository, unpacked := clone(t), t.TempDir()
	run(t, repository, nil, "make", "release", "VERSION=v0.0.0-test")
	archives, err := filepath.Glob(filepath.Join(repository, "bin", "sqlward-v0.0.0-test-*.tar.gz"))
	if err != nil || len(archives) != 1 {
		t.Fatalf("archives: %q, %v", archives, err)
	}
	run(t, filepath.Dir(archives[0]), nil, "shasum", "--check", archives[0]+".sha256")
	run(t, unpacked, nil, "tar", "-xzf", archives[0], "--strip-components=1")
	check(t, os.RemoveAll(repository))
	_, err = os.Stat(filepath.Join(unpacked, "docs", "operations.md"))
	check(t, err)
	binaryGuardsTheShop(t, filepath.Join(unpacked, "sqlward"))
}

// TestImage pulls nothing: it builds on a local stand-in for the golang image, with this machine's Go caches.
func TestImage(t *testing.T) {
	for _, name := range []string{"buildah", "debootstrap"} {
		_, err := install.Package{Name: name, File: name, Dirs: []string{"/usr/sbin"}, Apt: []string{name}}.Get(t.Context())
		check(t, err)
	}
	// These need neither a container engine nor an overlay file system.
	t.Setenv("STORAGE_DRIVER", "vfs")
	t.Setenv("BUILDAH_ISOLATION", "chroot")
	run(t, ".", nil, "./stand-in.sh", standIn)

	const image = "localhost/sqlward-test"
	run(t, clone(t), nil, "buildah", "build", "--pull-never", "--tag", image, "--build-arg", "BUILD_IMAGE="+standIn, "--build-arg", "VERSION=v0.0.0-test",
		"--volume", run(t, ".", nil, "go", "env", "GOCACHE")+":/host/build", "--volume", run(t, ".", nil, "go", "env", "GOMODCACHE")+":/host/modules:ro", ".")
	defer run(t, ".", nil, "buildah", "rmi", image)
	t.Log(run(t, ".", nil, "buildah", "images", "--format", "{{.Size}}", image))
	container := run(t, ".", nil, "buildah", "from", "--pull-never", image)
	defer run(t, ".", nil, "buildah", "rm", container)

	// buildah runs a command as the image's user, but leaves out its entry point.
	start := strings.Fields(run(t, ".", nil, "buildah", "inspect", "--format",
		"{{with .OCIv1.Config}}{{range .Entrypoint}}{{.}} {{end}}{{range .Cmd}}{{.}} {{end}}{{end}}", container))
	guardsTheShop(t, func(configDir string) *exec.Cmd {
		return exec.CommandContext(t.Context(), "buildah", append([]string{"run", "--volume", configDir + ":/etc/sqlward:ro", container, "--"}, start...)...)
	})
	state, err := os.Stat(filepath.Join(run(t, ".", nil, "buildah", "mount", container), "var/lib/sqlward/state.db"))
	check(t, err)
	if owner := state.Sys().(*syscall.Stat_t).Uid; owner == 0 {
		t.Error("the image runs as root")
	}
}
