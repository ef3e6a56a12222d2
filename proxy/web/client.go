package web

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/sqlward/sqlward/proxy/roleapi"
	"github.com/sqlward/sqlward/proxy/throttle"
	"github.com/sqlward/sqlward/wire"
)

type listener struct {
	net.Listener
	server *Server
}

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &client{Conn: conn, source: throttle.SourceOf(conn.RemoteAddr().String())}
	c.reader, c.writer = wire.Quickly(conn)
	c.leaveLobby = l.server.lobby.Enter(c.source, func() { _ = conn.Close() })
	if certificate := l.server.certificate(); certificate != nil {
		return tls.Server(c, &tls.Config{Certificates: []tls.Certificate{*certificate}, SessionTicketsDisabled: true}), nil
	}
	return c, nil
}

// A client is one connection. It is in the lobby until it shows a right token.
type client struct {
	net.Conn
	reader     io.Reader
	writer     io.Writer
	source     throttle.Source
	leaveLobby func()
	// proved is the hash of that token. Requests on a connection come one at a time.
	proved [sha256.Size]byte
}

func (c *client) Read(p []byte) (int, error) { return c.reader.Read(p) }

func (c *client) Write(p []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(writeTime)) // fails only on a closed connection, and so will the write
	return c.writer.Write(p)
}

func (c *client) Close() error {
	c.leaveLobby()
	return c.Conn.Close()
}

type clientKey struct{}

func withClient(ctx context.Context, conn net.Conn) context.Context {
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	return context.WithValue(ctx, clientKey{}, conn)
}

// Bearers tell right tokens from wrong ones.
type Bearers interface {
	// Knows leaves no trace and asks no other process, so it may miss a right token.
	Knows(token string) bool
	// Accepts has the last word, and is called only in the request's turn.
	Accepts(r *http.Request, token string) bool
}

// PaceBearers slows down the guessing of bearer tokens, for a handler of a Server that checks them itself.
// A connection that keeps to a right token never waits again.
func PaceBearers(bearers Bearers, next http.Handler) http.Handler {
	var brake throttle.Brake
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c, _ := r.Context().Value(clientKey{}).(*client)
		token := roleapi.Bearer(r)
		hash := sha256.Sum256([]byte(token))
		admit := func(right bool) bool {
			if right {
				c.proved = hash
				c.leaveLobby()
			}
			return right
		}
		if token != "" && hash != c.proved && !admit(throttle.Unguessable(token) && bearers.Knows(token)) {
			if err := brake.Try(r.Context(), c.source, "", func() bool { return admit(bearers.Accepts(r, token)) }); err != nil {
				w.Header().Set("Retry-After", "1")
				http.Error(w, err.Error(), http.StatusTooManyRequests)
				return
			}
		}
		if hash != c.proved {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}
