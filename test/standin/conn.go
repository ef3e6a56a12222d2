// Package standin has what it takes to run a protocol's session on one goroutine, with no socket and no policy:
// connections in memory, and a guard that knows a fixed list of statements.
package standin

import (
	"io"
	"net"
	"testing"
	"time"
)

// A Peer is given what it has been sent since it last spoke, and gives what it says next. Nothing means that it hangs up.
type Peer func(heard []byte) []byte

// A Cut reports whether a read must end before the byte at an offset of the stream.
type Cut func(offset int) bool

// A Conn leads to a peer that speaks whenever all that it said has been read. Its deadlines never pass.
type Conn struct {
	Peer Peer
	// Cut may be nil.
	Cut Cut
	// Offset counts the bytes that have been read.
	Offset int

	said, heard []byte
	closed      bool
}

func (c *Conn) Read(p []byte) (int, error) {
	if len(c.said) == 0 {
		c.said = c.Peer(c.Unheard())
	}
	if len(c.said) == 0 {
		return 0, io.EOF
	}
	n := copy(p, c.said)
	for i := 1; i < n && c.Cut != nil; i++ {
		if c.Cut(c.Offset + i) {
			n = i
		}
	}
	c.said, c.Offset = c.said[n:], c.Offset+n
	return n, nil
}

func (c *Conn) Write(p []byte) (int, error) {
	c.heard = append(c.heard, p...)
	return len(p), nil
}

// Unheard takes what has been written since the peer last spoke.
func (c *Conn) Unheard() []byte {
	heard := c.heard
	c.heard = nil
	return heard
}

func (c *Conn) Close() error {
	c.closed = true
	return nil
}

// Closed reports whether Close has been called.
func (c *Conn) Closed() bool { return c.closed }

func (*Conn) LocalAddr() net.Addr              { return &net.UnixAddr{Name: "sqlward"} }
func (*Conn) RemoteAddr() net.Addr             { return &net.UnixAddr{Name: "peer"} }
func (*Conn) SetDeadline(time.Time) error      { return nil }
func (*Conn) SetReadDeadline(time.Time) error  { return nil }
func (*Conn) SetWriteDeadline(time.Time) error { return nil }

// Saying is a peer that says its piece, whatever it is sent, and hangs up.
func Saying(piece []byte) Peer {
	return func([]byte) (said []byte) {
		said, piece = piece, nil
		return said
	}
}

// Expecting is a server that must answer: it fails the test if it is waited for when it has nothing to say.
func Expecting(t testing.TB, server Peer) Peer {
	return func(heard []byte) []byte {
		said := server(heard)
		if len(said) == 0 {
			t.Fatal("the session waits for a reply that the server will never send")
		}
		return said
	}
}

// Relaying is the peer at the other end of a real connection.
func Relaying(t testing.TB, conn net.Conn) Peer {
	buffer := make([]byte, 64<<10)
	return func(heard []byte) []byte {
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		_, err := conn.Write(heard)
		n := 0
		if err == nil {
			n, err = conn.Read(buffer)
		}
		if err != nil {
			t.Fatal(err)
		}
		return buffer[:n]
	}
}

// Recording adds to a tape what a peer says.
func Recording(peer Peer, tape *[]byte) Peer {
	return func(heard []byte) []byte {
		said := peer(heard)
		*tape = append(*tape, said...)
		return said
	}
}
