package wire

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
)

// StartTLS runs the server's side of a handshake, under the read deadline, and encrypts the stream from there on.
// Unread bytes count as the start of the handshake, so nothing that was sent in the clear is ever read as a message.
func (s *Stream) StartTLS(certificate *tls.Certificate, protocols ...string) (agreedProtocol string, err error) {
	below := transport{Conn: s.conn, in: io.MultiReader(bytes.NewReader(bytes.Clone(s.Buffered())), s.pipe), out: s.pipe}
	s.next = len(s.in)
	// A resumed session would show no certificate, and channel binding needs one.
	secured := tls.Server(below, &tls.Config{Certificates: []tls.Certificate{*certificate}, NextProtos: protocols, SessionTicketsDisabled: true})
	if err := secured.Handshake(); err != nil {
		return "", err
	}
	s.pipe = secured
	return secured.ConnectionState().NegotiatedProtocol, nil
}

// EndTLS says goodbye on an encrypted stream. OpenSSL reports a connection that closes without it as broken.
func (s *Stream) EndTLS() {
	if secured, ok := s.pipe.(*tls.Conn); ok {
		_ = secured.CloseWrite() // the connection ends either way
	}
}

// Transport is for a connection that a driver may put TLS over. A stream can't reach the socket beneath that, so
// the connection itself must be quick. Like TLS, it allows one read and one write at a time.
func Transport(conn net.Conn) net.Conn {
	if in := socketOf(conn); in != nil {
		return transport{conn, in, socketOf(conn)}
	}
	return conn
}

// A transport is the connection under TLS.
type transport struct {
	net.Conn
	in  io.Reader
	out io.Writer
}

func (t transport) Read(p []byte) (int, error)  { return t.in.Read(p) }
func (t transport) Write(p []byte) (int, error) { return t.out.Write(p) }
