package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sqlward/sqlward/mcp"
	"github.com/sqlward/sqlward/proxy"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/roleapi"
	"github.com/sqlward/sqlward/proxy/roleserver"
	"github.com/sqlward/sqlward/proxy/setup"
)

// secretVariable holds the role's secret for --url. A flag would show it in the list of processes.
const secretVariable = "SQLWARD_SECRET"

func newMCPCommand() *cobra.Command {
	var agent setup.Agent
	var serverURL, listen string
	cmd := &cobra.Command{
		Use:   "mcp [DATABASE_URL]",
		Short: "Serve an agent over MCP on stdin and stdout",
		Long: `Serves one role's tools. It goes through a running "sqlward serve" that has the same config,
and otherwise runs the same proxy by itself. With a database URL it needs no config: every table is
granted, changes wait for approval, and columns that look sensitive are masked.`,
		Example: `  sqlward mcp postgres://app@localhost/shop --read-only
  sqlward mcp --config sqlward.yaml --role analyst

  # Only the front of a remote sidecar, on stdio or on HTTP
  SQLWARD_SECRET=… sqlward mcp --url https://sqlward.internal
  sqlward mcp --url https://sqlward.internal --listen 8080`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options := mcp.Options{Version: version(), Log: newLogger(cmd)}
			if len(args) > 0 {
				agent.URL = args[0]
			}
			switch {
			case serverURL == "" && listen != "":
				return errors.New("--listen goes with --url; to serve HTTP from a config, set mcp.listen and run `sqlward serve`")
			case serverURL == "":
				return serveAgent(cmd, agent, options)
			case agent != setup.Agent{}:
				return errors.New("with --url the server's config decides everything, and the secret picks the role: leave out the other flags and arguments")
			case listen != "":
				return serveRemoteHTTP(cmd, serverURL, listen, options)
			}
			return serveRemote(cmd, serverURL, options)
		},
	}
	addSourceFlags(cmd, &agent.Source)
	addAccessFlags(cmd, &agent.Access)
	cmd.Flags().StringVar(&agent.Role, "role", "", "serve the role of this `NAME` (default the only one, or agent)")
	cmd.Flags().StringVar(&serverURL, "url", "", "be only the front of the server whose mcp.listen is at this `URL`, as the role whose secret is $"+secretVariable)
	cmd.Flags().StringVar(&listen, "listen", "", "with --url: serve Streamable HTTP on this `ADDRESS`, to any role with its bearer token")
	return cmd
}

// serveAgent opens a proxy of its own only if no server has this config, or once that server goes away.
func serveAgent(cmd *cobra.Command, agent setup.Agent, options mcp.Options) (err error) {
	cfg, role, err := setup.ForAgent(cmd.Context(), agent, options.Log)
	if err != nil {
		return err
	}
	var own *proxy.Server
	defer func() {
		if own != nil {
			err = errors.Join(err, own.Close())
		}
	}()
	options.TakeOver = func() (api roleapi.API, err error) {
		if own, err = proxy.Open(cfg, options.Log); err != nil {
			return nil, err
		}
		return roleserver.New(own).As(string(role.Secret)), nil
	}
	api := roleserver.Find(cmd.Context(), cfg, role)
	if api != nil {
		options.Log.Info("going through the running server", "role", role.Name)
	} else if api, err = options.TakeOver(); err != nil {
		return err
	}
	return serveStdio(cmd, api, string(role.Secret), options)
}

func serveRemote(cmd *cobra.Command, serverURL string, options mcp.Options) error {
	secret := os.Getenv(secretVariable)
	if secret == "" {
		return fmt.Errorf("--url needs a role's secret in the environment variable %s", secretVariable)
	}
	remote, err := roleapi.NewRemote(serverURL)
	if err != nil {
		return err
	}
	return serveStdio(cmd, remote.As(secret), secret, options)
}

func serveStdio(cmd *cobra.Command, api roleapi.API, secret string, options mcp.Options) error {
	server, err := mcp.NewServer(cmd.Context(), api, secret, options)
	if err != nil {
		return err
	}
	defer server.Close()
	return server.ServeStdio(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
}

func serveRemoteHTTP(cmd *cobra.Command, serverURL, listen string, options mcp.Options) error {
	address, err := config.ListenAddress(listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	remote, err := roleapi.NewRemote(serverURL)
	if err != nil {
		return err
	}
	front := newHTTPFront(remote.As, options)
	defer front.close()
	if err := front.listen(cmd.Context(), address); err != nil {
		return err
	}
	<-cmd.Context().Done()
	return nil
}
