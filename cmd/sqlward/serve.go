package main

import (
	"context"
	"errors"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/sqlward/sqlward/proxy"
	"github.com/sqlward/sqlward/proxy/setup"
)

func newServeCommand() *cobra.Command {
	var source setup.Source
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the proxy, for SQL clients and MCP over HTTP",
		Long: `Opens each connection's listen address for SQL clients, and mcp.listen for MCP over HTTP.
It runs until Ctrl-C or SIGTERM.`,
		Example: `  sqlward serve
  sqlward serve --config /etc/sqlward/sqlward.yaml`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return serve(cmd.Context(), source, newLogger(cmd)) },
	}
	addSourceFlags(cmd, &source)
	return cmd
}

func serve(ctx context.Context, source setup.Source, log hclog.Logger) (err error) {
	cfg, err := source.Load(log)
	if err != nil {
		return err
	}
	server, err := proxy.Open(cfg, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	if err := server.Listen(ctx); err != nil {
		return err
	}
	stopMCP, err := startMCP(ctx, server, log)
	if err != nil {
		return err
	}
	defer stopMCP()
	stopAdmin, err := startAdmin(ctx, server, source, log)
	if err != nil {
		return err
	}
	defer stopAdmin()
	<-ctx.Done()
	log.Info("stopping")
	return nil
}
