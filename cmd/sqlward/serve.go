package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/sqlward/sqlward/mcp"
	"github.com/sqlward/sqlward/proxy/roleapi"
	"github.com/sqlward/sqlward/proxy/setup"
	"github.com/sqlward/sqlward/proxy/sidecar"
)

// defaultDrainTime lets a statement that has the default time limit finish.
const defaultDrainTime = 10 * time.Second

func newServeCommand() *cobra.Command {
	var source setup.Source
	var drainTime time.Duration
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the proxy, for SQL clients and MCP over HTTP",
		Long: `Opens each connection's listen address for SQL clients, mcp.listen for MCP over HTTP, and admin.listen
for the console, metrics and probes. It reloads the config when its files change, and on SIGHUP.
Ctrl-C or SIGTERM lets running work finish; a second one stops it at once.`,
		Example: `  sqlward serve
  sqlward serve --config /etc/sqlward/sqlward.yaml`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return sidecar.Serve(cmd.Context(), source, sidecarOptions(cmd, drainTime))
		},
	}
	addSourceFlags(cmd, &source)
	cmd.Flags().DurationVar(&drainTime, "drain-time", defaultDrainTime, "how long statements and transactions may go on after SIGTERM")
	return cmd
}

func sidecarOptions(cmd *cobra.Command, drainTime time.Duration) sidecar.Options {
	log := newServerLogger(cmd)
	return sidecar.Options{DrainTime: drainTime, Query: queryTool(log), Log: log, Stdout: cmd.OutOrStdout(), NewTools: func(as func(string) roleapi.API) sidecar.Tools {
		return mcp.NewHandler(as, mcp.Options{Version: version(), Log: log})
	}}
}
