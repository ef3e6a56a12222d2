package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"

	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/install"
	"github.com/sqlward/sqlward/test/testdb"
)

// toolbox is Google's MCP Toolbox for Databases, which guards nothing.
var toolbox = peer{"Toolbox", child.NewDir, func(ctx context.Context, at site) (*exec.Cmd, error) {
	host, port := hostAndPort(at.addr)
	return toolboxCommand(ctx, at.dir, at.db, "--address", host, "--port", port)
}}.route()

const toolboxManifest = `{"private": true, "dependencies": {"@toolbox-sdk/server": "1.12.0"}}`

// Its one tool has the name and the argument of sqlward's, and its pool a connection for each client.
const toolboxConfig = `kind: source
name: bench
type: postgres
host: %s
port: %s
database: %s
user: %s
password: %s
queryParams: {sslmode: disable, pool_max_conns: "8"}
---
kind: tool
name: query
type: postgres-execute-sql
source: bench
description: Runs SQL.
`

// toolboxCommand runs the native program, and so spares it the start of npm's wrapper.
// It sends telemetry only if a flag asks for that.
func toolboxCommand(ctx context.Context, dir *child.Dir, db *testdb.Database, flags ...string) (*exec.Cmd, error) {
	modules, err := install.NodeModules(ctx, "toolbox", []byte(toolboxManifest))
	if err != nil {
		return nil, err
	}
	programs, err := filepath.Glob(filepath.Join(modules, "@toolbox-sdk/server-*/bin/toolbox"))
	if len(programs) == 0 {
		return nil, errors.Join(errors.New("npm has no build of it for this machine: leave it out with -routes"), err)
	}
	host, port := hostAndPort(db.Addr())
	user, password := db.Login()
	flags = append(flags, "--config", dir.Join("tools.yaml"), "--disable-version-check", "--disable-reload", "--log-level", "error")
	return exec.CommandContext(ctx, programs[0], flags...), dir.WriteFile("tools.yaml", fmt.Sprintf(toolboxConfig, host, port, db.Name, user, password))
}
