// Package postgres speaks PostgreSQL's wire protocol to a client, and relays to the server what a guard allows.
//
// One goroutine runs a session. It forwards the client's messages and queues the reply that each one expects
// (simple.go, extended.go, queue.go), then reads the server's replies against that queue (replies.go), masking rows as
// they pass (rows.go). A read costs one round trip. Anything that changes the session waits for the server's word first,
// and what the server would commit at a Sync is settled in batch.go.
package postgres

import (
	"context"
	"crypto/rand"
	"net"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sqlward/sqlward/wire"
)

// A Server serves the clients of one database connection.
type Server struct {
	// Connect opens the upstream session of an admitted client.
	Connect func(context.Context, wire.Terms) (*Upstream, error)
	// Explain is put before a statement to get the plan that its guard reads.
	Explain string
	// SplitMigration gives the statements of a Query that must be judged and run one by one, or none.
	SplitMigration func(text string) []string

	verifiers verifiers
	watches   wire.Watches[cancelKey]
}

// An Upstream is an idle session on the real server, read-only by default.
type Upstream struct {
	Conn       net.Conn
	ProcessID  uint32
	Parameters map[string]string
	SearchPath string
	// Cancel returns once the server has the request.
	Cancel func(context.Context) error
}

// A cancelKey is made here, so a client never learns the real server's.
type cancelKey struct {
	processID uint32
	secret    string
}

// Serve talks to one client until it leaves or ctx ends. The caller closes conn.
func (srv *Server) Serve(ctx context.Context, conn net.Conn, gate wire.Gate) error {
	client := wire.NewStream(conn)
	client.ReadBy(time.Now().Add(wire.LoginTimeout))
	defer client.EndTLS()
	certificate := gate.Certificate()
	hello, err := readHello(client, certificate)
	if err != nil {
		return sendFatal(client, err)
	}
	if hello.cancel != nil {
		srv.watches.Cancel(*hello.cancel)
		return nil
	}
	if err := srv.verifiers.authenticate(client, gate, hello.login, channelBinding(certificate)); err != nil {
		return sendFatal(client, err)
	}

	var upstream *Upstream
	var terms wire.Terms
	defer func() {
		if upstream != nil {
			_ = upstream.Conn.Close() // the server rolls back what is left
		}
	}()
	guard, err := gate.Admit(ctx, hello.login, func(offered wire.Terms) (err error) {
		terms = offered
		upstream, err = srv.Connect(ctx, terms)
		return err
	})
	if err != nil {
		return sendFatal(client, err)
	}
	defer guard.Close()
	defer context.AfterFunc(ctx, func() { _ = upstream.Conn.Close() })()
	defer context.AfterFunc(terms.Welcome, client.Dismiss)()

	s := newSession(srv, client, upstream, guard, terms)
	key := newCancelKey(upstream.ProcessID, hello.minorVersion)
	defer srv.watches.Add(key, s.watch)()
	s.welcome(upstream.Parameters, key)
	return s.serve(ctx)
}

// welcome tells the client what the server would after a login.
func (s *session) welcome(parameters map[string]string, key cancelKey) {
	send(s.client, &pgproto3.AuthenticationOk{})
	for name, value := range parameters {
		if name != defaultReadOnly {
			send(s.client, &pgproto3.ParameterStatus{Name: name, Value: value})
		}
	}
	s.access.report(s.client)
	send(s.client, &pgproto3.BackendKeyData{ProcessID: key.processID, SecretKey: []byte(key.secret)})
	send(s.client, &pgproto3.ReadyForQuery{TxStatus: statusIdle})
}

func newCancelKey(processID uint32, minorVersion uint16) cancelKey {
	secret := make([]byte, 4)
	if minorVersion >= 2 {
		secret = make([]byte, 32)
	}
	_, _ = rand.Read(secret) // never fails
	return cancelKey{processID, string(secret)}
}
