package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/sqlward/sqlward/proxy/certs"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/throttle"
)

// acceptPause is the wait after a failed accept, which mostly means that the process is out of files.
const acceptPause = 50 * time.Millisecond

// Listen tries each connection's catalog once, then opens the wire ports. They are served until StopAccepting or Close.
func (s *Server) Listen(ctx context.Context) error {
	s.reloadMu.Lock()
	defer s.reloadMu.Unlock()
	defer context.AfterFunc(ctx, s.endLife)() // so that Ctrl-C need not wait for a silent upstream
	certificate, err := s.loadCertificate(s.Config())
	if err != nil {
		return err
	}
	s.certificate.Store(certificate)
	var loading sync.WaitGroup
	for _, c := range s.lineup.Load().connections {
		loading.Go(func() { c.home.fresh() })
	}
	loading.Wait()
	s.startHistory()
	s.listeners = map[string]net.Listener{}
	return s.openListeners(ctx, s.Config())
}

// loadCertificate gives nil for a config without one.
func (s *Server) loadCertificate(cfg *config.Config) (*certs.Holder, error) {
	if cfg.TLS.Cert == "" {
		return nil, nil
	}
	return certs.Load(cfg.TLS.Cert, cfg.TLS.Key, s.log)
}

func (s *Server) openListeners(ctx context.Context, cfg *config.Config) error {
	for _, c := range cfg.Connections {
		if c.Listen == "" || s.listeners[c.Listen] != nil {
			continue
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Listen)
		if err != nil {
			return fmt.Errorf("connection %s: %w", c.Name, err)
		}
		s.listeners[c.Listen] = listener
		context.AfterFunc(s.portsOpen, func() { _ = listener.Close() })
		s.log.Info("listening", "connection", c.Name, "engine", c.Engine, "address", listener.Addr().String(), "tls", cfg.TLS.Cert != "")
		s.spawn(func() { s.accept(listener, c.Listen) })
	}
	return nil
}

func (s *Server) closeUnusedListeners() {
	for address, listener := range s.listeners {
		if s.lineup.Load().listeningAt(address) == nil {
			_ = listener.Close()
			delete(s.listeners, address)
		}
	}
}

func (l *lineup) listeningAt(address string) *connection {
	for _, c := range l.config.Connections {
		if c.Listen == address {
			return l.connections[c.Name]
		}
	}
	return nil
}

func (s *Server) accept(listener net.Listener, address string) {
	for {
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			s.log.Error("cannot accept a client", "address", address, "error", err)
			time.Sleep(acceptPause)
			continue
		}
		go s.servePort(address, client)
	}
}

func (s *Server) servePort(address string, client net.Conn) {
	g := &gate{
		connection: s.lineup.Load().listeningAt(address), origin: &Origin{Client: client.RemoteAddr().String()},
		certificate: s.Certificate(), welcome: s.portsOpen,
	}
	ctx, evict := context.WithCancel(s.life)
	defer evict()
	g.leaveLobby = s.lobby.Enter(throttle.SourceOf(g.origin.Client), evict)
	defer g.leaveLobby()
	s.serve(ctx, client, g)
}

// Attach serves one client that did not come through a port, until it leaves or ctx ends. It closes client.
func (s *Server) Attach(ctx context.Context, connection string, client net.Conn, origin *Origin) {
	s.startHistory()
	s.serve(ctx, client, &gate{connection: s.lineup.Load().connections[connection], origin: origin, welcome: s.doorsOpen, leaveLobby: func() {}})
}

func (s *Server) serve(ctx context.Context, client net.Conn, g *gate) {
	defer client.Close()
	s.clients.Add(1)
	defer s.clients.Add(-1)
	c := g.connection
	if c == nil || g.welcome.Err() != nil || !s.beginTask() {
		return
	}
	defer s.endTask()
	ctx, end := context.WithCancel(ctx)
	defer end()
	defer context.AfterFunc(c.life, end)()
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	g.session, g.endSession = ctx, end
	if err := c.engine.Serve(ctx, client, g); err != nil && ctx.Err() == nil {
		s.log.Debug("session ended", "connection", c.config.Name, "client", g.origin.Client, "error", err)
	}
}
