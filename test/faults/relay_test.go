//go:build linux

package faults_test

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// A fuse counts the steps of a conversation, and sets off a fault at one of them. A step is one burst of bytes
// between the client and sqlward, or between sqlward and the database.
type fuse struct {
	at int64
	// share is how much of that step still arrives.
	share float64
	fault func()

	steps atomic.Int64
	// done is closed when the fault is over.
	done chan struct{}
}

// A relay passes connections on, under a fuse.
type relay struct {
	addr string
	fuse *atomic.Pointer[fuse]

	mu    sync.Mutex
	links map[*link]bool
	// sawSecret says that the far end has sent a canary.
	sawSecret atomic.Bool
}

type link struct {
	near, far net.Conn
	// spared says that it has no part in the conversation.
	spared atomic.Bool
}

func newRelay(t *testing.T, to func() string, fuse *atomic.Pointer[fuse]) *relay {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	r := &relay{addr: listener.Addr().String(), fuse: fuse, links: map[*link]bool{}}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go r.serve(near, to())
		}
	}()
	return r
}

func (r *relay) serve(near net.Conn, to string) {
	far, err := net.Dial("tcp", to)
	if err != nil {
		_ = near.Close()
		return
	}
	l := &link{near: near, far: far}
	r.locked(func() { r.links[l] = true })
	defer r.locked(func() { delete(r.links, l) })
	go r.pass(l, near, far)
	r.pass(l, far, near)
}

func (r *relay) pass(l *link, from, to net.Conn) {
	defer to.Close()
	// The end of each burst is kept, since a canary may span two.
	buffer, kept := make([]byte, 32<<10), len(canary)
	for {
		n, err := from.Read(buffer[kept:])
		if err != nil {
			return
		}
		if from == l.far && bytes.Contains(buffer[:kept+n], []byte(canary)) {
			r.sawSecret.Store(true)
		}
		burst := buffer[kept : kept+n]
		if f := r.fuse.Load(); f != nil && !l.spared.Load() && f.steps.Add(1) == f.at {
			early := int(f.share * float64(n))
			_, _ = to.Write(burst[:early]) // the next write meets any error again
			f.fault()
			close(f.done)
			burst = burst[early:] // a link that has outlived the fault goes on
		}
		if _, err := to.Write(burst); err != nil {
			return
		}
		copy(buffer, buffer[n:n+kept])
	}
}

func (r *relay) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *relay) eachLink(do func(*link)) {
	r.locked(func() {
		for l := range r.links {
			do(l)
		}
	})
}

// spare keeps the links that are open now out of every count and cut.
func (r *relay) spare() { r.eachLink(func(l *link) { l.spared.Store(true) }) }

func (r *relay) cut() {
	r.eachLink(func(l *link) {
		if !l.spared.Load() {
			_, _ = l.near.Close(), l.far.Close()
		}
	})
}

func (r *relay) open() (count int) {
	r.eachLink(func(*link) { count++ })
	return count
}
