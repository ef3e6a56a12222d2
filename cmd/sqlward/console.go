package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/sqlward/sqlward/mcp"
	"github.com/sqlward/sqlward/proxy"
	"github.com/sqlward/sqlward/proxy/console"
	"github.com/sqlward/sqlward/proxy/roleapi"
	"github.com/sqlward/sqlward/proxy/setup"
	"github.com/sqlward/sqlward/proxy/web"
)

func newConsoleCommand() *cobra.Command {
	var source setup.Source
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Print a link that signs you in to the console",
		Long: `The console shows activity, proposals and what is shared. The link works once.
If "sqlward serve" is not running with admin.listen, this serves the console itself,
to this machine alone, until Ctrl-C.`,
		Example: `  sqlward console
  kubectl exec deploy/app -c sqlward -- sqlward console --config /etc/sqlward/sqlward.yaml`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			servers, closeAll, err := openForPerson(cmd, source)
			if err != nil {
				return err
			}
			defer closeAll()
			if address, ok := console.Find(cmd.Context(), servers[0].Config()); ok {
				return printLink(cmd, servers[0], address)
			}
			return serveConsole(cmd, servers[0], source)
		},
	}
	addSourceFlags(cmd, &source)
	return cmd
}

func serveConsole(cmd *cobra.Command, server *proxy.Server, source setup.Source) error {
	listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	log := newLogger(cmd)
	front := web.NewServer(console.New(server, console.Options{Source: source, Query: queryTool(log), Log: log}), web.NoTLS, log)
	front.Serve(listener)
	defer front.Close()
	if err := printLink(cmd, server, "http://"+listener.Addr().String()); err != nil {
		return err
	}
	cmd.PrintErrln("The console is served from here until Ctrl-C.")
	<-cmd.Context().Done()
	return nil
}

// printLink puts the link alone on stdout, for a script to open.
func printLink(cmd *cobra.Command, server *proxy.Server, address string) error {
	link, err := console.NewLink(cmd.Context(), server.State(), address, personName())
	if err != nil {
		return err
	}
	cmd.PrintErrf("This link signs you in once, within %.0f minutes:\n", console.LinkLife.Minutes())
	_, err = fmt.Fprintln(cmd.OutOrStdout(), link)
	return err
}

// queryTool lends the console the agents' own query tool, which it may not import.
func queryTool(log hclog.Logger) console.Query {
	return func(ctx context.Context, api roleapi.API, secret, person string, arguments json.RawMessage) ([]byte, error) {
		server, err := mcp.NewServer(ctx, api, secret, mcp.Options{Log: log})
		if err != nil {
			return nil, err
		}
		defer server.Close()
		return server.Query(ctx, person, arguments)
	}
}
