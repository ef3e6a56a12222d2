// Package clients_test runs real drivers and command-line clients through sqlward.
// Each program in testdata browses the schema, queries, pages, survives an error and reads a masked row.
package clients_test

import (
	"context"
	"net"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

const patience = 2 * time.Minute

// A client prepares the command that runs one program, installing what it needs.
type client struct {
	name    string
	command func(t *testing.T) *exec.Cmd
}

// runClients runs each client against a server's shop. engine is "pg" or "mysql", as the programs know them.
func runClients(t *testing.T, server *testdb.Server, engine string, clients []client) {
	const role = "analyst"
	host, port, err := net.SplitHostPort(harness.StartShop(t, server.Shop()).WireAddr)
	if err != nil {
		t.Fatal(err)
	}
	env := []string{
		"DB_ENGINE=" + engine, "DB_HOST=" + host, "DB_PORT=" + port, "DB_USER=" + role, "DB_PASSWORD=" + harness.Secret(role),
		"MASKED=1", "PYTHONDONTWRITEBYTECODE=1", "LC_ALL=" + utf8Locale(),
	}
	for _, c := range clients {
		t.Run(c.name, func(t *testing.T) { wantOK(t, c.command(t), env) })
	}
}

// wantOK requires the program's closing "ok", so that an early exit is not taken for success.
func wantOK(t *testing.T, program *exec.Cmd, env []string) {
	ctx, cancel := context.WithTimeout(t.Context(), patience) // starts here, after any install
	defer cancel()
	cmd := exec.CommandContext(ctx, program.Path, program.Args[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = "testdata", append(program.Environ(), env...), time.Second
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil || !strings.HasSuffix("\n"+string(out), "\nok\n") {
		t.Errorf("%s(exit: %v)\n%s", out, err, &stderr)
	}
}

// utf8Locale matters because the command-line clients take their encoding from it.
func utf8Locale() string {
	if runtime.GOOS == "darwin" {
		return "en_US.UTF-8"
	}
	return "C.UTF-8"
}
