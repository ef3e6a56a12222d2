package sidecar

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"unicode/utf8"

	"github.com/sqlward/sqlward/proxy/certs"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/roleapi"
	"github.com/sqlward/sqlward/proxy/web"
)

// ServeFront serves the tools of a server in another process until ctx ends, under the rules that mcp.listen has.
func ServeFront(ctx context.Context, server *roleapi.Remote, listen string, security config.TLS, options Options) error {
	address, err := config.ListenAddress(listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	exposed := !config.IsLoopback(address)
	var holder *certs.Holder
	switch {
	case security.Cert != "":
		if holder, err = certs.Load(security.Cert, security.Key, options.Log); err != nil {
			return err
		}
	case exposed && !security.Off:
		return errors.New("other machines can reach " + address + ", so it needs --tls-cert and --tls-key, or --tls-off if something else encrypts the traffic")
	}
	tools := options.NewTools(func(secret string) roleapi.API {
		if secret == "" || exposed && utf8.RuneCountInString(secret) < config.ShortestExposedSecret {
			return nil
		}
		return server.As(secret)
	})
	defer tools.Close()
	routes := http.NewServeMux()
	routes.Handle(roleapi.PathTools, tools)
	front := web.NewServer(web.PaceBearers(tools, routes), holder.Certificate, options.Log.Named("mcp"))
	front.Path = roleapi.PathTools
	if err := front.Bind(ctx, address); err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	front.Settle(address)

	go paceMemory(ctx)
	<-ctx.Done()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), options.DrainTime)
	defer cancel()
	tools.EndStreams()
	front.Drain(ctx)
	return nil
}
