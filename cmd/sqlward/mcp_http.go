package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/mcp"
	"github.com/sqlward/sqlward/proxy"
	"github.com/sqlward/sqlward/proxy/roleapi"
	"github.com/sqlward/sqlward/proxy/roleserver"
)

const (
	httpHeaderTime = 10 * time.Second
	httpIdleTime   = 2 * time.Minute
)

// An httpFront is the HTTP server of the tools.
type httpFront struct {
	tools  *mcp.Handler
	routes *http.ServeMux
	server *http.Server
	log    hclog.Logger
}

// startMCP serves the tools and the role API of a proxy, on mcp.listen and on the socket that `sqlward mcp` looks for.
func startMCP(ctx context.Context, p *proxy.Server, log hclog.Logger) (stop func(), err error) {
	roles := roleserver.New(p)
	front := newHTTPFront(roles.As, mcp.Options{Version: version(), Log: log})
	front.routes.Handle(roleapi.PathPrefix, roles.Handler())
	if socket, err := roleserver.ListenSocket(ctx, p.Config()); err == nil {
		go front.serve(socket)
	} else {
		log.Warn("`sqlward mcp` will not find this server, and will serve by itself", "error", err)
	}
	if address := p.Config().MCP.Listen; address != "" {
		if err := front.listen(ctx, address); err != nil {
			front.close()
			return nil, err
		}
	}
	return front.close, nil
}

func newHTTPFront(authenticate mcp.Authenticator, options mcp.Options) *httpFront {
	front := &httpFront{tools: mcp.NewHandler(authenticate, options), routes: http.NewServeMux(), log: options.Log}
	front.routes.Handle(mcp.Path, front.tools)
	front.server = &http.Server{
		Handler: front.routes, ReadHeaderTimeout: httpHeaderTime, IdleTimeout: httpIdleTime,
		ErrorLog: options.Log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Warn}),
	}
	return front
}

func (f *httpFront) listen(ctx context.Context, address string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("cannot serve MCP: %w", err)
	}
	f.log.Info("serving MCP", "url", "http://"+listener.Addr().String()+mcp.Path)
	go f.serve(listener)
	return nil
}

func (f *httpFront) serve(listener net.Listener) {
	if err := f.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		f.log.Error("MCP is no longer served", "address", listener.Addr(), "error", err)
	}
}

func (f *httpFront) close() {
	_ = f.server.Close()
	f.tools.Close()
}
