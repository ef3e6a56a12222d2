package postgres

import (
	"crypto/tls"
	"crypto/x509"

	"github.com/xdg-go/scram"

	"github.com/sqlward/sqlward/wire"
)

const (
	// tlsHandshake starts a TLS connection. No first packet is long enough to start with it.
	tlsHandshake = 0x16
	tlsProtocol  = "postgresql"
)

var errTLSRequired = &serverError{"28000", "this port of sqlward takes only encrypted logins; connect with sslmode=verify-full or sslmode=require"}

// encryption is how far a client has got with asking for it.
type encryption struct {
	// certificate is nil on a port without TLS.
	certificate        *tls.Certificate
	secured            bool
	askedSSL, askedGSS bool
}

// acceptDirect serves a client that opens with a handshake instead of asking first.
func (e *encryption) acceptDirect(client *wire.Stream) error {
	first, err := client.Peek(1)
	if err != nil || first[0] != tlsHandshake || e.certificate == nil {
		return err
	}
	protocol, err := client.StartTLS(e.certificate, tlsProtocol)
	if err != nil {
		return err
	}
	if protocol != tlsProtocol {
		return violation("a direct TLS connection must offer the ALPN protocol " + tlsProtocol)
	}
	e.secured = true
	return nil
}

// mayAsk reports whether code is a request for encryption that the client has not used up.
func (e *encryption) mayAsk(code int) bool {
	return !e.secured && (code == sslRequest && !e.askedSSL || code == gssRequest && !e.askedGSS)
}

func (e *encryption) answer(client *wire.Stream, code int) error {
	e.askedSSL, e.askedGSS = e.askedSSL || code == sslRequest, e.askedGSS || code == gssRequest
	if len(client.Buffered()) > 0 {
		return violation("received unencrypted data after an encryption request")
	}
	if code == gssRequest || e.certificate == nil {
		client.Write([]byte{'N'})
		return client.Flush()
	}
	client.Write([]byte{'S'})
	if err := client.Flush(); err != nil {
		return err
	}
	_, err := client.StartTLS(e.certificate, tlsProtocol)
	e.secured = err == nil
	return err
}

// channelBinding ties a login to the certificate that the client saw. It is empty without TLS,
// and for a certificate whose signature names no hash, such as Ed25519's.
func channelBinding(certificate *tls.Certificate) scram.ChannelBinding {
	if certificate == nil {
		return scram.ChannelBinding{}
	}
	// The helper is written for clients, so it hashes the peer's certificate.
	binding, _ := scram.NewTLSServerEndpointBinding(&tls.ConnectionState{PeerCertificates: []*x509.Certificate{certificate.Leaf}})
	return binding
}
