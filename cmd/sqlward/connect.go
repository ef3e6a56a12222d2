package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sqlward/sqlward/proxy/setup"
)

func newConnectCommand() *cobra.Command {
	var options setup.Connect
	cmd := &cobra.Command{
		Use:   "connect [" + strings.Join(setup.Clients(), "|") + "]",
		Short: "Add sqlward to an MCP client",
		Long: `Shows what it will write or run, asks, and keeps everything else in the client's settings.
With no client, it prints the entry to paste into any other.`,
		Example: `  sqlward connect claude-code
  sqlward connect cursor --profile crm --name crm --read-only
  sqlward connect`,
		ValidArgs: setup.Clients(),
		Args:      cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) > 0 {
				options.Client = args[0]
			}
			if options.Program, err = os.Executable(); err != nil {
				return err
			}
			return options.Run(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), newLogger(cmd))
		},
	}
	addSourceFlags(cmd, &options.Agent.Source)
	addNarrowingFlags(cmd, &options.Agent.Access)
	cmd.Flags().StringVar(&options.Agent.Role, "role", "", "the `ROLE` that the agent gets (default the only one, or agent)")
	cmd.Flags().StringVar(&options.Name, "name", "sqlward", "the server's `NAME` in the client")
	cmd.Flags().BoolVarP(&options.Yes, "yes", "y", false, "do not ask")
	return cmd
}
