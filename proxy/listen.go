package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/sqlward/sqlward/proxy/config"
)

// acceptPause is the wait after a failed accept, which mostly means that the process is out of files.
const acceptPause = 50 * time.Millisecond

// Listen tries each connection's catalog once, then opens the wire ports. They are served until Close.
func (s *Server) Listen(ctx context.Context) error {
	s.reloadMu.Lock()
	defer s.reloadMu.Unlock()
	defer context.AfterFunc(ctx, s.endLife)() // so that Ctrl-C need not wait for a silent upstream
	var loading sync.WaitGroup
	for _, c := range s.lineup.Load().connections {
		loading.Go(func() { c.home.fresh() })
	}
	loading.Wait()
	s.startHistory()
	s.listeners = map[string]net.Listener{}
	return s.openListeners(ctx, s.Config())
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
		context.AfterFunc(s.life, func() { _ = listener.Close() })
		s.log.Info("listening", "connection", c.Name, "engine", c.Engine, "address", listener.Addr().String())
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
		go s.serve(s.life, s.lineup.Load().listeningAt(address), client, &Origin{Client: client.RemoteAddr().String()})
	}
}

// Attach serves one client that did not come through a port, until it leaves or ctx ends. It closes client.
func (s *Server) Attach(ctx context.Context, connection string, client net.Conn, origin *Origin) {
	s.startHistory()
	s.serve(ctx, s.lineup.Load().connections[connection], client, origin)
}

func (s *Server) serve(ctx context.Context, c *connection, client net.Conn, origin *Origin) {
	defer client.Close()
	if c == nil || !s.beginTask() {
		return
	}
	defer s.endTask()
	ctx, end := context.WithCancel(ctx)
	defer end()
	defer context.AfterFunc(c.life, end)()
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	if err := c.engine.Serve(ctx, client, &gate{connection: c, origin: origin, endSession: end}); err != nil && ctx.Err() == nil {
		s.log.Debug("session ended", "connection", c.config.Name, "client", origin.Client, "error", err)
	}
}
