package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/sqlward/sqlward/proxy/certs"
	"github.com/sqlward/sqlward/proxy/config"
	"github.com/sqlward/sqlward/proxy/ports"
	"github.com/sqlward/sqlward/proxy/throttle"
)

const (
	// acceptPause is the wait after a failed accept, which mostly means that the process is out of files.
	acceptPause = 50 * time.Millisecond
	// drainPoll is how often Drain looks whether the last session has gone.
	drainPoll = 5 * time.Millisecond
)

// Listen tries each connection's catalog once, then opens the wire ports. They are served until StopAccepting or Close.
func (s *Server) Listen(ctx context.Context) (err error) {
	s.reloadMu.Lock()
	defer s.reloadMu.Unlock()
	defer context.AfterFunc(ctx, s.endLife)() // so that Ctrl-C need not wait for a silent upstream
	listening := *s.lineup.Load()
	if listening.certificate, err = s.loadCertificate(listening.config); err != nil {
		return err
	}
	s.lineup.Store(&listening)
	var loading sync.WaitGroup
	for _, c := range listening.connections {
		loading.Go(func() { c.home.fresh() })
	}
	loading.Wait()
	s.startHistory()
	s.ports = &ports.Set{Serve: s.servePort}
	return s.ports.Settle(ctx, listening.addresses()...)
}

// loadCertificate gives nil for a config without one.
func (s *Server) loadCertificate(cfg *config.Config) (*certs.Holder, error) {
	if cfg.TLS.Cert == "" {
		return nil, nil
	}
	return certs.Load(cfg.TLS.Cert, cfg.TLS.Key, s.log)
}

// Certificate is the one that every listener shows just now. It is nil without TLS, and before Listen.
func (s *Server) Certificate() *tls.Certificate { return s.lineup.Load().certificate.Certificate() }

func (l *lineup) addresses() (all []string) {
	for _, c := range l.config.Connections {
		all = append(all, c.Listen)
	}
	return all
}

func (l *lineup) listeningAt(address string) *connection {
	for _, c := range l.config.Connections {
		if c.Listen == address {
			return l.connections[c.Name]
		}
	}
	return nil
}

func (s *Server) servePort(address string, listener net.Listener) {
	now := s.lineup.Load()
	c := now.listeningAt(address).config
	s.log.Info("listening", "connection", c.Name, "engine", c.Engine, "address", listener.Addr().String(), "tls", now.certificate != nil)
	context.AfterFunc(s.portsOpen, func() { _ = listener.Close() })
	s.spawn(func() { s.accept(address, listener) })
}

func (s *Server) accept(address string, listener net.Listener) {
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
		go s.serveAt(address, client)
	}
}

func (s *Server) serveAt(address string, client net.Conn) {
	now := s.lineup.Load()
	g := &gate{
		connection: now.listeningAt(address), origin: &Origin{Client: client.RemoteAddr().String()},
		certificate: now.certificate.Certificate(), welcome: s.portsOpen,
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

// StopAccepting closes the wire ports and turns the server unready. Each session that came through a port
// is told why and closed, as soon as it is outside a transaction. Attached sessions go on.
func (s *Server) StopAccepting() {
	s.closePorts()
	s.lobby.Clear()
}

// Drain does to attached sessions what StopAccepting does to the others, and waits until all have left or ctx ends.
// It gives the number that are left for Close to end.
func (s *Server) Drain(ctx context.Context) (left int64) {
	s.closeDoors()
	for s.clients.Load() > 0 && ctx.Err() == nil {
		time.Sleep(drainPoll)
	}
	return s.clients.Load()
}
