package main

import (
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sqlward/sqlward/proxy/config"
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "sqlward",
		Short: "Give an AI agent a real database, safely",
		Long: `sqlward stands between agents and a PostgreSQL, MySQL or MariaDB database. It judges
each statement against a role, masks sensitive columns, bounds the answer and logs it.`,
		Example: `  # Serve a database to an agent over MCP, with no config
  sqlward mcp postgres://app@localhost/shop

  # Write a config from the schema, then add it to an MCP client
  sqlward init postgres://app@localhost/shop
  sqlward connect claude-code

  # Run as a sidecar, for SQL clients and MCP over HTTP
  sqlward serve --config sqlward.yaml`,
		Version:       version(),
		Args:          refuseUnknownCommand,
		RunE:          func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	addLogFlags(root)
	root.AddCommand(
		newInitCommand(),
		newConnectCommand(),
		newServeCommand(),
		newMCPCommand(),
		newConsoleCommand(),
		newProposalsCommand(),
		newShareCommand(),
		newDoctorCommand(),
		newCheckCommand(),
		newAuditCommand(),
		newTrustCommand(),
		newSchemaCommand(),
	)
	return root
}

// refuseUnknownCommand stands in for cobra's own message, which would print the password of a URL given with no command.
func refuseUnknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, cmd := range root.Commands() {
		if cmd.IsAvailableCommand() {
			names = append(names, cmd.Name())
		}
	}
	return fmt.Errorf("unknown command; %s", config.Suggest(args[0], names))
}

// release is set by `make portable`, since an image's build has no repository for Go to read.
var release string

// version is that, or the tag or commit that Go stamped on the build, if it did.
func version() string {
	if release != "" {
		return release
	}
	if build, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(build.Main.Version, "v") {
		return build.Main.Version
	}
	return "v0.0.0-devel"
}
