package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sqlward/sqlward/mcp"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/roleapi"
	"github.com/sqlward/sqlward/proxy/setup"
	"github.com/sqlward/sqlward/proxy/sidecar"
)

// secretVariable holds the role's secret for --url. A flag would show it in the list of processes.
const secretVariable = "SQLWARD_SECRET"

func newMCPCommand() *cobra.Command {
	var agent setup.Agent
	var remote front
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
  sqlward mcp --url https://sqlward.internal --ca ca.pem --listen 8080`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options := mcp.Options{Version: version(), Log: newLogger(cmd)}
			if len(args) > 0 {
				agent.URL = args[0]
			}
			switch {
			case remote.listen == "" && remote.tls != config.TLS{}:
				return errors.New("the --tls flags go with --listen; to check the server's certificate, use --ca")
			case remote.url == "" && remote != front{}:
				return errors.New("--ca and --listen go with --url; to serve HTTP from a config, set mcp.listen and run `sqlward serve`")
			case remote.url == "":
				return serveAgent(cmd, agent, options)
			case agent != setup.Agent{}:
				return errors.New("with --url the server's config decides everything, and the secret picks the role: leave out the other flags and arguments")
			}
			return remote.serve(cmd, options)
		},
	}
	addSourceFlags(cmd, &agent.Source)
	addAccessFlags(cmd, &agent.Access)
	cmd.Flags().StringVar(&agent.Role, "role", "", "serve the role of this `NAME` (default the only one, or agent)")
	remote.addFlags(cmd)
	return cmd
}

func serveAgent(cmd *cobra.Command, agent setup.Agent, options mcp.Options) (err error) {
	host, err := sidecar.OpenHost(cmd.Context(), agent, options.Log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, host.Close()) }()
	connect := func() (roleapi.API, error) { return host.Connect(cmd.Context()) }
	return serveStdio(cmd, mcp.NewRovingServer(host.Summary(), string(host.Role.Secret), connect, options))
}

// A front is the flags with which `sqlward mcp` stands before a server in another process.
type front struct {
	url, caFile, listen string
	tls                 config.TLS
}

func (f *front) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.url, "url", "", "be only the front of the server whose mcp.listen is at this `URL`, as the role whose secret is $"+secretVariable)
	flags.StringVar(&f.caFile, "ca", "", "with --url: trust the authorities in this PEM `FILE`, in place of the system's")
	flags.StringVar(&f.listen, "listen", "", "with --url: serve Streamable HTTP on this `ADDRESS`, to any role with its bearer token")
	flags.StringVar(&f.tls.Cert, "tls-cert", "", "with --listen: show the certificate in this PEM `FILE`")
	flags.StringVar(&f.tls.Key, "tls-key", "", "with --listen: the PEM `FILE` of that certificate's key")
	flags.BoolVar(&f.tls.Off, "tls-off", false, "with --listen: let other machines connect without TLS")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	cmd.MarkFlagsMutuallyExclusive("tls-cert", "tls-off")
}

func (f *front) serve(cmd *cobra.Command, options mcp.Options) error {
	remote, err := roleapi.NewRemote(f.url)
	if err == nil && f.caFile != "" {
		err = remote.Trust(f.caFile)
	}
	if err != nil {
		return err
	}
	if f.listen != "" {
		return sidecar.ServeFront(cmd.Context(), remote, f.listen, f.tls, sidecarOptions(cmd, defaultDrainTime))
	}
	secret := os.Getenv(secretVariable)
	if secret == "" {
		return fmt.Errorf("--url needs a role's secret in the environment variable %s", secretVariable)
	}
	server, err := mcp.NewServer(cmd.Context(), remote.As(secret), secret, options)
	if err != nil {
		return err
	}
	return serveStdio(cmd, server)
}

func serveStdio(cmd *cobra.Command, server *mcp.Server) error {
	defer server.Close()
	return server.ServeStdio(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
}
