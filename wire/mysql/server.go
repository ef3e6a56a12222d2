// Package mysql speaks MySQL's wire protocol to a client, and relays to the server what a guard allows.
//
// One goroutine runs a session, one command at a time (session.go). A statement is judged and sent in run.go, and its
// rows are masked as they pass in result.go. A read costs one round trip. A write is counted before it commits (write.go).
package mysql

import (
	"context"
	"net"
	"strings"
	"sync/atomic"

	"github.com/sqlward/sqlward/wire"
)

// A Server serves the clients of one database connection.
type Server struct {
	// Version is what the real server calls itself. Clients choose their dialect by it, before they log in.
	Version func(context.Context) string
	// Connect opens the upstream session of an admitted client.
	Connect func(context.Context, wire.Terms, Options) (*Upstream, error)
	// Explain is put before a statement to get the plan that its guard reads. The guard is given
	// a JSON array with an object for each row, in which every value is text and NULL is empty.
	Explain string
	// HasExtendedTypes says that the real server offered them when it was last reached, and so clients are offered them too.
	HasExtendedTypes atomic.Bool

	watches wire.Watches[sessionKey]
}

// A sessionKey has the number in a session's greeting, or the one that CONNECTION_ID() gives.
type sessionKey struct {
	user string
	id   uint32
}

// Options are the client's capabilities that change what its statements do, or how their columns are described.
type Options struct{ FoundRows, IgnoreSpace, ExtendedTypes bool }

// An Upstream is an idle session on the real server, which has been told of no capability that changes the framing.
type Upstream struct {
	Conn    net.Conn
	ID      uint32
	Version string
	// SetUp makes the session read-only and time-limited, and has it read utf8mb4 as the guard does.
	SetUp func(Query) error
	// Cancel returns once the server has stopped the session's statement.
	Cancel func(context.Context) error
}

// A Query runs statements, and gives the rows of the last as text. NULL is empty.
// They may go in one round trip, so each must be harmless if an earlier one fails.
type Query func(statements ...string) ([][]string, error)

// IsMariaDB tells the two kinds of server apart by their version.
func IsMariaDB(version string) bool { return strings.Contains(version, "MariaDB") }

// Serve talks to one client until it leaves or ctx ends. The caller closes conn.
func (srv *Server) Serve(ctx context.Context, conn net.Conn, gate wire.Gate) error {
	s := &session{owner: srv, client: wire.NewStream(conn)}
	defer s.client.EndTLS()
	defer s.close()
	version := srv.Version(ctx)
	err := logIn(conn, s.client, version, srv.HasExtendedTypes.Load(), gate, func(h hello) (err error) {
		s.hello = h
		s.guard, err = gate.Admit(ctx, h.login, func(terms wire.Terms) error { return s.connect(ctx, terms) })
		return err
	})
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = s.upstream.Conn.Close() })()
	defer context.AfterFunc(s.terms.Welcome, s.client.Dismiss)()
	defer srv.watches.Add(sessionKey{s.hello.login.User, s.hello.id}, s.watch)()
	defer srv.watches.Add(sessionKey{s.hello.login.User, s.upstream.ID}, s.watch)()
	return s.serve(ctx)
}
