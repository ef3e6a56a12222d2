package main

import (
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/hashicorp/go-hclog"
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
	root.PersistentFlags().BoolP("verbose", "v", false, "log details too")
	root.AddCommand(
		newInitCommand(),
		newConnectCommand(),
		newServeCommand(),
		newMCPCommand(),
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

// version is the tag or commit that Go stamped on the build, if it did.
func version() string {
	if build, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(build.Main.Version, "v") {
		return build.Main.Version
	}
	return "v0.0.0-devel"
}

// newLogger logs to stderr, since stdout may be carrying MCP.
func newLogger(cmd *cobra.Command) hclog.Logger {
	level := hclog.Info
	if verbose, _ := cmd.Flags().GetBool("verbose"); verbose {
		level = hclog.Debug
	}
	return hclog.New(&hclog.LoggerOptions{Name: "sqlward", Output: cmd.ErrOrStderr(), Level: level})
}
