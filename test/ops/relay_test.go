package ops_test

import (
	"context"
	"io"
	"net"
	"net/url"
	"sync"
	"testing"

	"github.com/sqlward/sqlward/test/testdb"
)

// A relay is the address of a database that can go away and come back, perhaps as another server.
type relay struct {
	address string
	cut     func()
}

func newRelay(t *testing.T) *relay {
	t.Helper()
	r := &relay{address: freeAddr(t), cut: func() {}}
	t.Cleanup(func() { r.cut() })
	return r
}

func (r *relay) before(db *testdb.Database) *testdb.Database {
	return db.Through(r.address, url.UserPassword(db.Login()))
}

// connect passes connections on to a server, until cut closes the port and every connection.
func (r *relay) connect(t *testing.T, server string) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", r.address)
	check(t, err)
	var running sync.WaitGroup
	running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			running.Go(func() { pass(ctx, client, server) })
		}
	})
	r.cut = func() {
		_ = listener.Close()
		cancel()
		running.Wait()
	}
}

func pass(ctx context.Context, client net.Conn, server string) {
	defer client.Close()
	upstream, err := new(net.Dialer).DialContext(ctx, "tcp", server)
	if err != nil {
		return
	}
	defer context.AfterFunc(ctx, func() { _ = upstream.Close() })()
	go func() {
		defer upstream.Close()
		_, _ = io.Copy(upstream, client)
	}()
	_, _ = io.Copy(client, upstream)
}
