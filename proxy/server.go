// Package proxy runs the boundary: it listens, keeps each connection's catalog current, and answers
// the protocols' questions from the policy, recording every answer.
//
// A client is admitted in gate.go. Each of its statements is judged in guard.go, and checked,
// masked and recorded in statement.go.
package proxy

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/proxy/audit"
	"github.com/sqlward/sqlward/proxy/config"
)

// acceptPause is the wait after a failed accept, which mostly means that the process is out of files.
const acceptPause = 50 * time.Millisecond

// A Server stands in front of the connections of one config.
type Server struct {
	config       *config.Config
	log          hclog.Logger
	audit        *audit.Log
	pseudonymKey []byte
	connections  map[string]*connection
	// seats holds a token for each open session of a role.
	seats map[*config.Role]chan struct{}

	// life ends with Close, and tasks counts the goroutines that it then waits for.
	life    context.Context //nolint:containedctx // it is the server's own lifetime, not a call's
	endLife context.CancelFunc
	tasksMu sync.Mutex
	tasks   sync.WaitGroup
}

// Open prepares a server and its state folder. It connects to nothing and opens no port.
func Open(cfg *config.Config, log hclog.Logger) (*Server, error) {
	s := &Server{config: cfg, log: log, connections: map[string]*connection{}, seats: map[*config.Role]chan struct{}{}}
	for _, role := range cfg.Roles {
		s.seats[role] = make(chan struct{}, role.Limits.Connections)
	}
	var err error
	for _, c := range cfg.Connections {
		if s.connections[c.Name], err = newConnection(s, c); err != nil {
			return nil, fmt.Errorf("connection %s: %w", c.Name, err)
		}
	}
	if s.pseudonymKey, err = loadPseudonymKey(cfg.StateDir); err != nil {
		return nil, err
	}
	if s.audit, err = audit.Open(filepath.Join(cfg.StateDir, "audit")); err != nil {
		return nil, err
	}
	s.life, s.endLife = context.WithCancel(context.Background())
	return s, nil
}

// Listen tries each connection's catalog once, then opens the wire ports. They are served until Close.
func (s *Server) Listen(ctx context.Context) error {
	var loading sync.WaitGroup
	for _, c := range s.connections {
		loading.Go(func() { c.home.fresh(ctx) })
	}
	loading.Wait()
	for _, c := range s.config.Connections {
		if c.Listen == "" {
			continue
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Listen)
		if err != nil {
			return fmt.Errorf("connection %s: %w", c.Name, err)
		}
		context.AfterFunc(s.life, func() { _ = listener.Close() })
		s.log.Info("listening", "connection", c.Name, "engine", c.Engine, "address", listener.Addr().String())
		s.spawn(func() { s.accept(listener, s.connections[c.Name]) })
	}
	return nil
}

func (s *Server) accept(listener net.Listener, c *connection) {
	for {
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			s.log.Error("cannot accept a client", "connection", c.config.Name, "error", err)
			time.Sleep(acceptPause)
			continue
		}
		go s.serve(s.life, c, client, &Origin{Client: client.RemoteAddr().String()})
	}
}

// Attach serves one client that did not come through a port, until it leaves or ctx ends. It closes client.
func (s *Server) Attach(ctx context.Context, connection string, client net.Conn, origin *Origin) {
	c := s.connections[connection]
	if c == nil {
		_ = client.Close()
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	s.serve(ctx, c, client, origin)
}

func (s *Server) serve(ctx context.Context, c *connection, client net.Conn, origin *Origin) {
	defer client.Close()
	if !s.beginTask() {
		return
	}
	defer s.endTask()
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	if err := c.engine.Serve(ctx, client, &gate{connection: c, origin: origin}); err != nil && ctx.Err() == nil {
		s.log.Debug("session ended", "connection", c.config.Name, "client", origin.Client, "error", err)
	}
}

func (s *Server) spawn(task func()) {
	if s.beginTask() {
		go func() {
			defer s.endTask()
			task()
		}()
	}
}

func (s *Server) beginTask() bool {
	s.tasksMu.Lock()
	defer s.tasksMu.Unlock()
	if s.life.Err() != nil {
		return false
	}
	s.tasks.Add(1)
	return true
}

// endTask is deferred, and keeps a fault in one task from ending the others.
func (s *Server) endTask() {
	if fault := recover(); fault != nil {
		s.log.Error("panic: a session was closed by a fault in sqlward", "fault", fault, "stack", string(debug.Stack()))
	}
	s.tasks.Done()
}

// Close ends every session, stopping its work upstream, and flushes the audit log.
func (s *Server) Close() error {
	s.tasksMu.Lock()
	s.endLife()
	s.tasksMu.Unlock()
	s.tasks.Wait()
	for _, c := range s.connections {
		c.close()
	}
	return s.audit.Close()
}

// Config is the config that the server runs.
func (s *Server) Config() *config.Config { return s.config }

// Audit is the server's audit log.
func (s *Server) Audit() *audit.Log { return s.audit }

// Authenticate finds the role that has a secret, or gives nil. Its time tells nothing about any secret.
func (s *Server) Authenticate(secret string) *config.Role {
	var found *config.Role
	offered := sha256.Sum256([]byte(secret))
	for _, role := range s.config.Roles {
		if own := sha256.Sum256([]byte(role.Secret)); subtle.ConstantTimeCompare(offered[:], own[:]) == 1 {
			found = role
		}
	}
	return found
}
