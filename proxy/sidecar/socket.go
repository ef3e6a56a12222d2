package sidecar

import (
	"context"
	"net/http"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/roleserver"
	"github.com/sqlward/sqlward/proxy/web"
)

// handOverTime is how long the requests on a socket get to finish when its name no longer holds.
const handOverTime = 5 * time.Second

// A socket is where `sqlward mcp` looks for a server. It is named after the policy, so it moves when that changes,
// and its clients then look again for a server that has their config.
type socket struct {
	handler http.Handler
	log     hclog.Logger
	path    string
	server  *web.Server
}

// follow moves to a config's socket, and gives the one that it has left, if any.
func (s *socket) follow(ctx context.Context, cfg *config.Config) (old socket) {
	path := roleserver.SocketPath(cfg)
	if path == s.path {
		return socket{}
	}
	old = *s
	s.path, s.server = path, web.NewServer(s.handler, web.NoTLS, s.log)
	if listener, err := roleserver.ListenSocket(ctx, path); err == nil {
		s.server.Serve(listener)
	} else {
		s.log.Warn("`sqlward mcp` will not find this server, and will serve by itself", "error", err)
	}
	return old
}

func (s *socket) handOver(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, handOverTime)
	defer cancel()
	s.drain(ctx)
}

func (s *socket) drain(ctx context.Context) {
	if s.server != nil {
		s.server.Drain(ctx)
	}
}
