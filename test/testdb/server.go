package testdb

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"syscall"

	"github.com/sqlward/sqlward/test/child"
)

// A Server is a running database server on loopback.
type Server struct {
	Kind   Kind
	engine engine
	admin  *url.URL

	// Set if this process started the server.
	dir     *child.Dir
	process *child.Process
	command *exec.Cmd
	stop    syscall.Signal
}

// Start starts an empty server, installing it if need be. It lives until Stop is called or this process ends.
func Start(ctx context.Context, kind Kind) (*Server, error) {
	found, err := kind.software()
	if err != nil {
		return nil, err
	}
	addr, err := child.FreeAddr(ctx)
	if err != nil {
		return nil, err
	}
	s := &Server{Kind: kind, engine: found.engine, admin: found.engine.adminURL(addr, rand.Text())}
	if s.dir, err = child.NewUnprivilegedDir(); err != nil {
		return nil, err
	}
	if err := s.launch(ctx, found); err != nil {
		return nil, errors.Join(fmt.Errorf("start %s: %w", kind, err), s.Stop())
	}
	return s, nil
}

// StartWithShop is Start, with the conformance fixture loaded as Shop and FreshShop need it.
func StartWithShop(ctx context.Context, kind Kind) (*Server, error) {
	s, err := Start(ctx, kind)
	if err != nil {
		return nil, err
	}
	if err := s.engine.loadShop(ctx, s); err != nil {
		return nil, errors.Join(fmt.Errorf("load the shop into %s: %w", kind, err), s.Stop())
	}
	return s, nil
}

func (s *Server) launch(ctx context.Context, found software) error {
	program, err := found.server.Get(ctx)
	if err != nil {
		return err
	}
	if s.command, s.stop, err = s.engine.prepare(ctx, program, s.dir, s.admin); err != nil {
		return err
	}
	return s.Restart(ctx)
}

// Crash ends a server that Start returned, with no time to finish anything, and keeps its files.
func (s *Server) Crash() { _ = s.process.Stop() }

// Restart follows Crash, and returns once the server has recovered.
func (s *Server) Restart(ctx context.Context) (err error) {
	if s.process, err = s.dir.Start(s.command, s.stop); err != nil {
		return err
	}
	return s.process.Await(ctx, func(ctx context.Context) error { return s.Admin().Run(ctx, "SELECT 1") })
}

// Stop ends a server that Start returned, and removes its files.
func (s *Server) Stop() error {
	if s.process != nil {
		s.Crash() // the data is thrown away
	}
	return s.dir.Remove()
}

// Admin returns the server's maintenance database.
func (s *Server) Admin() *Database {
	return s.Database(s.admin.Path[1:])
}

// Database returns the named database, reached as a superuser.
func (s *Server) Database(name string) *Database {
	u := *s.admin
	u.Path = "/" + name
	return &Database{Server: s, Name: name, url: u}
}

// Create makes an empty database. The name must need no quoting.
func (s *Server) Create(ctx context.Context, name string) (*Database, error) {
	return s.Database(name), s.Admin().Run(ctx, "CREATE DATABASE "+name)
}

// A Database is one database of a server. Each of its methods that runs SQL uses a new connection.
type Database struct {
	Server *Server
	Name   string
	url    url.URL
}

// URL is a postgres:// or mysql:// URL with a superuser's name and password.
// PostgreSQL's has sslmode=disable, though the server also offers TLS.
func (d *Database) URL() string {
	return d.url.String()
}

// Through returns the same database as seen through a proxy that listens at addr.
func (d *Database) Through(addr string, login *url.Userinfo) *Database {
	proxied := *d
	proxied.url.Host, proxied.url.User = addr, login
	return &proxied
}

// Addr is the server's host and port.
func (d *Database) Addr() string {
	return d.url.Host
}

// Login is the superuser's name and password.
func (d *Database) Login() (user, password string) {
	password, _ = d.url.User.Password()
	return d.url.User.Username(), password
}

// Run runs one or more statements.
func (d *Database) Run(ctx context.Context, sql string) error {
	_, err := d.Server.engine.run(ctx, &d.url, sql)
	return err
}
