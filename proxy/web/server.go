// Package web serves HTTP to clients that may be slow, silent or hostile, on an address and with a certificate that may change.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sqlward/sqlward/proxy/ports"
	"github.com/sqlward/sqlward/proxy/throttle"
)

// Nothing bounds a whole response, since an event stream has no end. Each write is bounded instead.
const (
	headerTime  = 10 * time.Second
	requestTime = 30 * time.Second
	writeTime   = 30 * time.Second
	idleTime    = 2 * time.Minute
	maxHeader   = 64 << 10
)

// A Server serves one handler over HTTP/1, which the role API's tunnel needs.
type Server struct {
	// Path ends the URL that the log gives for people to copy.
	Path string

	http        http.Server
	certificate func() *tls.Certificate
	log         hclog.Logger
	lobby       throttle.Lobby
	ports       ports.Set
}

// NewServer returns a server that has no port yet. It asks for the certificate for each connection, and nil means no TLS.
func NewServer(handler http.Handler, certificate func() *tls.Certificate, log hclog.Logger) *Server {
	s := &Server{certificate: certificate, log: log, http: http.Server{
		Handler: loggingPanics(handler, log), ReadHeaderTimeout: headerTime, ReadTimeout: requestTime, IdleTimeout: idleTime, MaxHeaderBytes: maxHeader,
		ConnContext: withClient,
		// What it has to say is mostly failed handshakes, with which anyone could fill the log.
		ErrorLog: log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
	}}
	s.ports.Serve = s.servePort
	return s
}

// loggingPanics tells of a fault that net/http would survive, but mention only among the failed handshakes.
func loggingPanics(handler http.Handler, log hclog.Logger) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if fault := recover(); fault != nil {
				log.Error("panic: a request was cut off by a fault in sqlward", "fault", fault, "stack", string(debug.Stack()))
				panic(http.ErrAbortHandler)
			}
		}()
		handler.ServeHTTP(w, r)
	}
}

// NoTLS is the certificate of a server that has none.
func NoTLS() *tls.Certificate { return nil }

// Bind opens an address that the server may be about to move to. Empty means none. Settle must follow.
func (s *Server) Bind(ctx context.Context, address string) error { return s.ports.Bind(ctx, address) }

// Settle serves an address, which is the present one or the one just bound, and closes any other.
func (s *Server) Settle(address string) {
	if err := s.ports.Settle(context.Background(), address); err != nil {
		s.log.Error("the address is no longer served", "address", address, "error", err)
	}
}

func (s *Server) servePort(_ string, from net.Listener) {
	scheme := "http://"
	if s.certificate() != nil {
		scheme = "https://"
	}
	s.log.Info("listening", "url", scheme+from.Addr().String()+s.Path)
	s.Serve(from)
}

// Serve takes the clients of a listener in the background, and closes it in the end.
func (s *Server) Serve(from net.Listener) {
	go func() {
		if err := s.http.Serve(listener{from, s}); !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, net.ErrClosed) {
			s.log.Error("the address is no longer served", "address", from.Addr().String(), "error", err)
		}
	}()
}

// Drain stops accepting, lets the requests of those who have logged in finish until ctx ends, and closes the server.
func (s *Server) Drain(ctx context.Context) {
	s.lobby.Clear()
	_ = s.http.Shutdown(ctx) // Close deals with whoever is left
	s.Close()
}

// Close cuts every client off.
func (s *Server) Close() { _ = s.http.Close() }
