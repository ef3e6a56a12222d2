package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/proxy"
	"github.com/sqlward/sqlward/proxy/console"
	"github.com/sqlward/sqlward/proxy/setup"
)

// startAdmin serves the console on admin.listen, if that is set.
func startAdmin(ctx context.Context, p *proxy.Server, source setup.Source, log hclog.Logger) (stop func(), err error) {
	address := p.Config().Admin.Listen
	if address == "" {
		return func() {}, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("admin.listen: %w", err)
	}
	routes := http.NewServeMux()
	routes.Handle("/", console.New(p, console.Options{Source: source, Log: log}))
	log.Info("serving the console; `sqlward console` prints a link to it", "address", listener.Addr().String())
	return serveHTTP(listener, routes, log), nil
}

// serveHTTP serves until stop is called. There is no write timeout, since the console's event stream never ends.
func serveHTTP(listener net.Listener, handler http.Handler, log hclog.Logger) (stop func()) {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: httpHeaderTime, IdleTimeout: httpIdleTime,
		ErrorLog: log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Warn}),
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the console is no longer served", "address", listener.Addr(), "error", err)
		}
	}()
	return func() { _ = server.Close() }
}
