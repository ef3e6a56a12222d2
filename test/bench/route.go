package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"slices"
	"syscall"

	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

// A route is one way to the database.
type route struct {
	name   string
	binary string // set for a sqlward
	start  func(ctx context.Context, s *stage, a access) (endpoint, error)
}

// Access is how the clients come in.
type access struct {
	role string // sqlward's; the default is reader
	tls  bool   // on both sides of the proxy
}

// An endpoint is a route that has been started.
type endpoint struct {
	db      *testdb.Database
	mcpAddr string
	proxy   *child.Process // nil on the direct route
}

const (
	sqlwardName = "sqlward"
	beforeName  = "before"

	reader   = "reader"
	writer   = "writer"
	proposer = "proposer"
	exporter = "exporter"
)

// routesOf gives the peers that the flags pick, and then each sqlward.
func (s settings) routesOf(l load) []route {
	routes := slices.DeleteFunc(slices.Clone(l.peers), func(r route) bool { return !s.routes.picks(r.name) })
	if s.before != "" {
		routes = append(routes, sqlward(beforeName, s.before))
	}
	return append(routes, sqlward(sqlwardName, s.sqlward))
}

var direct = route{name: "direct", start: func(_ context.Context, s *stage, _ access) (endpoint, error) {
	return endpoint{db: s.db}, nil
}}

func sqlward(name, binary string) route {
	return route{name: name, binary: binary, start: func(ctx context.Context, s *stage, a access) (endpoint, error) {
		proxy, err := s.serve(ctx, binary, a)
		if err != nil {
			return endpoint{}, err
		}
		role := cmp.Or(a.role, reader)
		return endpoint{s.db.Through(proxy.WireAddr, url.UserPassword(role, harness.Secret(role))), proxy.MCPAddr, proxy.Process}, nil
	}}
}

//go:embed sqlward.yaml
var configText string

// serve runs `sqlward serve` until the load ends.
func (s *stage) serve(ctx context.Context, binary string, a access) (*harness.Proxy, error) {
	text := configText
	if a.tls {
		dir, err := s.folder(child.NewDir)
		if err != nil {
			return nil, err
		}
		if err := writeCertificate(dir); err != nil {
			return nil, err
		}
		text += fmt.Sprintf("tls: {cert: %q, key: %q}\n", dir.Join(certFile), dir.Join(keyFile))
	}
	proxy, err := harness.Launch(ctx, binary, harness.Options{Config: text, Upstream: s.engine.url(s.db, a.tls)})
	if err == nil {
		s.cleanups.add(proxy.Close)
	}
	return proxy, err
}

// configure returns a config file whose state folder has been in use, with no server running.
func (s *stage) configure(ctx context.Context, binary string) (string, error) {
	proxy, err := s.serve(ctx, binary, access{})
	if err != nil {
		return "", err
	}
	return proxy.ConfigFile, proxy.Stop()
}

const certFile, keyFile = "tls.crt", "tls.key"

func writeCertificate(dir *child.Dir) error {
	certificate, key, err := testdb.SelfSigned()
	return errors.Join(err, dir.WriteFile(certFile, certificate), dir.WriteFile(keyFile, key))
}

// A peer is someone else's proxy.
type peer struct {
	name string
	// folder decides whose process it is: some refuse to run as root.
	folder func() (*child.Dir, error)
	// command writes its configuration, and returns what runs it.
	command func(context.Context, site) (*exec.Cmd, error)
}

// A site is where a peer runs, and what it serves at addr.
type site struct {
	dir  *child.Dir
	db   *testdb.Database
	addr string
	tls  bool
}

func (p peer) route() route {
	return route{name: p.name, start: p.start}
}

func (p peer) start(ctx context.Context, s *stage, a access) (endpoint, error) {
	dir, dirErr := s.folder(p.folder)
	addr, addrErr := child.FreeAddr(ctx)
	if err := errors.Join(dirErr, addrErr); err != nil {
		return endpoint{}, err
	}
	cmd, err := p.command(ctx, site{dir, s.db, addr, a.tls})
	if err != nil {
		return endpoint{}, err
	}
	process, err := dir.Start(cmd, syscall.SIGTERM)
	if err != nil {
		return endpoint{}, err
	}
	s.cleanups.add(func() error {
		_ = process.Stop() // some report the signal as a failure
		return nil
	})
	return endpoint{s.db.Through(addr, url.UserPassword(s.db.Login())), addr, process}, process.AwaitPort(ctx, addr)
}
