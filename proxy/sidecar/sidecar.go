// Package sidecar runs a proxy as a process: it opens the HTTP ports, follows the config, answers probes, and drains at the end.
package sidecar

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/proxy"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/console"
	"github.com/sqlward/sqlward/proxy/roleapi"
	"github.com/sqlward/sqlward/proxy/roleserver"
	"github.com/sqlward/sqlward/proxy/setup"
	"github.com/sqlward/sqlward/proxy/web"
)

// Tools are MCP over HTTP.
type Tools interface {
	http.Handler
	web.Bearers
	// Recheck ends the sessions of secrets that no longer hold.
	Recheck(ctx context.Context)
	// EndStreams ends the responses that would otherwise never end.
	EndStreams()
	Close()
}

// Options are what `sqlward serve` and an MCP front have in common.
type Options struct {
	// NewTools builds the tools on the API of the role that has a secret.
	NewTools func(as func(secret string) roleapi.API) Tools
	// Query is for the console, which an MCP front has not.
	Query console.Query
	// DrainTime is how long work may go on once the process is asked to stop.
	DrainTime time.Duration
	Log       hclog.Logger
	// Stdout takes the copy of the audit log, if the config asks for one.
	Stdout io.Writer
}

type sidecar struct {
	Options
	proxy      *proxy.Server
	tools      Tools
	mcp, admin *web.Server
	socket     socket
}

// Serve runs the config of a source until ctx ends, then drains.
func Serve(ctx context.Context, source setup.Source, options Options) (err error) {
	reloads := newReloader(source.Follow(), options.Log)
	cfg, err := reloads.files.Load(options.Log)
	if err != nil {
		return err
	}
	p, err := proxy.Open(cfg, options.Log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.Close()) }()
	if cfg.Audit.Stdout {
		p.Audit().CopyTo(options.Stdout)
	}
	s := newSidecar(p, source, options)
	defer s.admin.Close()
	defer s.drain(ctx)

	if err := p.Listen(ctx); err != nil {
		return unlessStopped(ctx, err)
	}
	if err := s.move(ctx, cfg, func() error { return nil }); err != nil {
		return unlessStopped(ctx, err)
	}
	reloads.tried = p.Metrics().Reloaded
	reloads.apply = func(cfg *config.Config) error {
		defer s.tools.Recheck(ctx)
		return s.move(ctx, cfg, func() error { return p.Reload(ctx, cfg) })
	}
	go paceMemory(ctx)
	reloads.run(ctx)
	return nil
}

// unlessStopped forgives a start that failed because it was called off.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func newSidecar(p *proxy.Server, source setup.Source, options Options) *sidecar {
	roles := roleserver.New(p)
	s := &sidecar{Options: options, proxy: p, tools: options.NewTools(roles.As)}

	routes := http.NewServeMux()
	routes.Handle(roleapi.PathTools, s.tools)
	routes.Handle(roleapi.PathPrefix, roles.Handler())
	paced := web.PaceBearers(roles, routes)
	s.mcp = web.NewServer(paced, p.Certificate, s.Log.Named("mcp"))
	s.mcp.Path = roleapi.PathTools
	s.socket = socket{handler: paced, log: s.Log}

	admin := probes(p)
	admin.Handle("/", console.New(p, console.Options{Source: source, Query: s.Query, Log: s.Log}))
	s.admin = web.NewServer(admin, p.Certificate, s.Log.Named("admin"))
	return s
}

// move opens a config's HTTP ports, lets adopt give it to the proxy, and serves the ports of whichever config the proxy has then.
func (s *sidecar) move(ctx context.Context, cfg *config.Config, adopt func() error) (err error) {
	defer func() {
		settled := s.proxy.Config()
		old := s.socket.follow(ctx, settled)
		s.mcp.Settle(settled.MCP.Listen)
		s.admin.Settle(settled.Admin.Listen)
		// This may take seconds, in which a port that the config has left must not be open without its certificate.
		old.handOver(ctx)
	}()
	if err := s.mcp.Bind(ctx, cfg.MCP.Listen); err != nil {
		return fmt.Errorf("mcp.listen: %w", err)
	}
	if err := s.admin.Bind(ctx, cfg.Admin.Listen); err != nil {
		return fmt.Errorf("admin.listen: %w", err)
	}
	return adopt()
}

// drain leaves the admin port open, so that probes can see it happen.
func (s *sidecar) drain(ctx context.Context) {
	s.Log.Info("stopping")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.DrainTime)
	defer cancel()
	s.proxy.StopAccepting()
	s.tools.EndStreams()
	var fronts sync.WaitGroup
	fronts.Go(func() { s.mcp.Drain(ctx) })
	fronts.Go(func() { s.socket.drain(ctx) })
	fronts.Wait()
	s.tools.Close()
	if left := s.proxy.Drain(ctx); left > 0 && ctx.Err() != nil {
		s.Log.Warn("ending the sessions that did not finish in time; their transactions are rolled back", "sessions", left)
	}
}
