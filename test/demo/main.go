// Command demo serves a throwaway PostgreSQL shop through sqlward, shows what a role gets, and waits for Ctrl-C.
// Run it with `make demo`.
package main

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"al.essio.dev/pkg/shellescape"

	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

const (
	role     = "analyst"
	wirePort = 6543
	mcpPort  = 8765
)

//go:embed shop.sql
var shopSQL string

func main() {
	binary := flag.String("sqlward", "bin/sqlward", "the sqlward `binary`")
	policy := flag.String("config", "configs/demo.yaml", "the policy `file`")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *binary, *policy)
	interrupted := ctx.Err() != nil
	stop()
	if !interrupted {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
	fmt.Println("\nStopped.")
}

// run returns when ctx ends or something fails, and in either case after cleaning up.
func run(ctx context.Context, binary, policyFile string) (err error) {
	if binary, err = filepath.Abs(binary); err != nil {
		return err
	}
	policy, err := os.ReadFile(policyFile)
	if err != nil {
		return err
	}

	fmt.Println("Starting a throwaway PostgreSQL, and sqlward in front of it.")
	server, err := testdb.Start(ctx, testdb.AnyPostgres)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	shop, err := server.Create(ctx, "shop")
	if err != nil {
		return err
	}
	if err := shop.Run(ctx, shopSQL); err != nil {
		return err
	}
	return serve(ctx, binary, string(policy), shop)
}

func serve(ctx context.Context, binary, policy string, shop *testdb.Database) (err error) {
	wireAddr, wireErr := child.FreeAddrPreferring(ctx, wirePort)
	mcpAddr, mcpErr := child.FreeAddrPreferring(ctx, mcpPort)
	psql, psqlErr := shop.Server.Kind.Client(ctx)
	if err := errors.Join(wireErr, mcpErr, psqlErr); err != nil {
		return err
	}
	secret, assistantSecret := "demo-"+strings.ToLower(rand.Text()), rand.Text()
	proxy, err := harness.Launch(ctx, binary, harness.Options{
		Config:   policy,
		Upstream: shop.URL(),
		Vars:     map[string]string{"WIRE_ADDR": wireAddr, "MCP_ADDR": mcpAddr, "ANALYST_SECRET": secret, "ASSISTANT_SECRET": assistantSecret},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, proxy.Close()) }()

	roleURL := shop.Through(wireAddr, url.UserPassword(role, secret)).URL()
	if err := showTour(ctx, psql, roleURL); err != nil {
		return err
	}
	if err := playAgent(ctx, proxy, assistantSecret); err != nil {
		return err
	}
	link, err := proxy.ConsoleLink(ctx, binary)
	if err != nil {
		return err
	}
	quote := shellescape.Quote
	fmt.Printf(invitation, quote(psql.Path), quote(roleURL), quote(binary), quote(proxy.ConfigFile), role,
		mcpAddr, secret, proxy.AuditDir(), link)

	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-proxy.Ended():
		return fmt.Errorf("sqlward has ended:\n%s", proxy.Output())
	}
}

const invitation = `
Try it from another terminal:
  %s %s

Give it to an agent, as an MCP server on stdio:
  %s mcp --config %s --role %s

Or over HTTP:
  http://%s/mcp
  Authorization: Bearer %s

Every statement is recorded in %s

An agent has proposed a change. Review it, and all of the above, in the console:
  %s
That link works once. For another: %[3]s console --config %[4]s

Press Ctrl-C to stop everything and delete the data.
`
