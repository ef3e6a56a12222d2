package wire

import (
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// An idle stream keeps two small buffers, and borrows bulk ones while a large result passes.
const (
	smallBuffer = 4 << 10
	bulkBuffer  = 128 << 10
)

// FullSize is enough to be worth a write of its own.
const FullSize = bulkBuffer / 2

var bulkBuffers = sync.Pool{New: func() any { return new([bulkBuffer]byte) }}

// A Stream buffers both directions of a connection, so that messages can be relayed without being copied out.
// It is used by one goroutine.
type Stream struct {
	conn net.Conn
	// pipe is the socket if there is one, or else conn.
	pipe   io.ReadWriter
	socket *socket
	// in[next:] is unread.
	in, out           []byte
	next              int
	smallIn, smallOut []byte
	readBy, writeBy   time.Time
	activity          atomic.Int32
	// WriteTimeout is how long the peer may leave a write waiting, give or take a second.
	WriteTimeout time.Duration
	// OnTimeout is called when a read passes its deadline. If it returns nil, the read goes on.
	OnTimeout func() error
}

// NewStream takes over the reads, writes and deadlines of a connection.
func NewStream(conn net.Conn) *Stream {
	s := &Stream{conn: conn, pipe: conn, socket: socketOf(conn), WriteTimeout: LoginTimeout}
	if s.socket != nil {
		s.pipe = s.socket
	}
	s.smallIn, s.smallOut = make([]byte, 0, smallBuffer), make([]byte, 0, smallBuffer)
	s.in, s.out = s.smallIn, s.smallOut
	return s
}

// Buffered gives the bytes that have arrived and are unread.
func (s *Stream) Buffered() []byte { return s.in[s.next:] }

// Peek waits for n unread bytes. They stay valid until the next Peek, Next, Discard or Trim.
func (s *Stream) Peek(n int) ([]byte, error) {
	for len(s.in)-s.next < n {
		if err := s.fill(); err != nil {
			return nil, err
		}
	}
	return s.in[s.next : s.next+n], nil
}

// Next is Peek, and marks the bytes as read.
func (s *Stream) Next(n int) ([]byte, error) {
	data, err := s.Peek(n)
	s.next += len(data)
	return data, err
}

// Skip marks n of the Buffered bytes as read.
func (s *Stream) Skip(n int) { s.next += n }

// Discard drops n bytes without ever holding them all.
func (s *Stream) Discard(n int) error {
	for n > len(s.in)-s.next {
		n -= len(s.in) - s.next
		s.next = len(s.in)
		if err := s.fill(); err != nil {
			return err
		}
	}
	s.next += n
	return nil
}

// fill reads once. The buffer grows with what arrives, never with what a header claims.
func (s *Stream) fill() error {
	wasFull := len(s.in) == cap(s.in)
	if s.next > 0 {
		s.in, s.next = s.in[:copy(s.in, s.in[s.next:])], 0
	}
	if wasFull && cap(s.in) < bulkBuffer {
		s.in = borrow(s.in)
	} else if len(s.in) == cap(s.in) {
		s.in = slices.Grow(s.in, len(s.in))
	}
	err := s.read()
	if err != nil && s.OnTimeout != nil && errors.Is(err, os.ErrDeadlineExceeded) {
		return s.OnTimeout()
	}
	return err
}

func (s *Stream) read() error {
	n, err := s.pipe.Read(s.in[len(s.in):cap(s.in)])
	s.in = s.in[:len(s.in)+n]
	if n > 0 {
		return nil // the next read meets the error again
	}
	return err
}

// ReadBy sets the read deadline. The zero time means none.
func (s *Stream) ReadBy(deadline time.Time) {
	if !deadline.Equal(s.readBy) {
		s.readBy = deadline
		_ = s.conn.SetReadDeadline(deadline) // fails only on a closed connection, and so will the read
	}
}

// PeerGone reports whether the peer has hung up. It leaves valid what Peek returned.
func (s *Stream) PeerGone() bool {
	defer s.ReadBy(s.readBy)
	s.ReadBy(time.Now().Add(time.Millisecond))
	for len(s.Buffered()) < bulkBuffer {
		s.in = slices.Grow(s.in, 1)
		if err := s.read(); err != nil {
			return !errors.Is(err, os.ErrDeadlineExceeded)
		}
	}
	return false
}

// Write buffers data until Flush.
func (s *Stream) Write(data []byte) { s.out = append(s.Outgoing(len(data)), data...) }

// Outgoing lends out what waits for Flush, so that about so many more bytes can be built in place.
// SetOutgoing must take it back before the stream is next written.
func (s *Stream) Outgoing(more int) []byte {
	if len(s.out)+more > cap(s.out) && cap(s.out) < bulkBuffer {
		s.out = borrow(s.out)
	}
	return s.out
}

// SetOutgoing takes back what Outgoing lent, with whatever was appended.
func (s *Stream) SetOutgoing(out []byte) { s.out = out }

// Unsent counts the bytes that wait for Flush.
func (s *Stream) Unsent() int { return len(s.out) }

// Full reports whether FullSize is buffered.
func (s *Stream) Full() bool { return len(s.out) >= FullSize }

// Flush sends what was written.
func (s *Stream) Flush() error {
	if len(s.out) == 0 {
		return nil
	}
	// Moving a deadline touches the runtime's timers, so it is done once a second at most.
	if left := time.Until(s.writeBy); left < s.WriteTimeout || left > s.WriteTimeout+time.Second {
		s.writeBy = time.Now().Add(s.WriteTimeout + time.Second)
		_ = s.conn.SetWriteDeadline(s.writeBy) // fails only on a closed connection, and so will the write
	}
	_, err := s.pipe.Write(s.out)
	s.out = s.out[:0]
	return err
}

// Ask is Flush for a request that the peer must answer, and may wait for the start of that answer.
// Like Peek, it ends the life of what was read before.
func (s *Stream) Ask() error {
	if s.socket != nil && len(s.out) > 0 && s.next == len(s.in) {
		sent, received := s.socket.ask(s.out, s.in[:cap(s.in)])
		s.in, s.next = s.in[:received], 0
		s.out = s.out[:copy(s.out, s.out[sent:])]
	}
	return s.Flush()
}

// Trim gives back the large buffers that are empty.
func (s *Stream) Trim() {
	if s.next == len(s.in) {
		s.in, s.next = giveBack(s.in, s.smallIn), 0
	}
	if len(s.out) == 0 {
		s.out = giveBack(s.out, s.smallOut)
	}
}

func borrow(content []byte) []byte {
	buffer, _ := bulkBuffers.Get().(*[bulkBuffer]byte)
	return append(buffer[:0], content...)
}

func giveBack(buffer, small []byte) []byte {
	if cap(buffer) == bulkBuffer {
		bulkBuffers.Put((*[bulkBuffer]byte)(buffer[:bulkBuffer]))
	}
	return small
}
