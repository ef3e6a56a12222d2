package mysql

import (
	"encoding/binary"

	"github.com/go-mysql-org/go-mysql/mysql"
)

const (
	// sslRequestSize is that of a login packet cut off before the user's name, by which a client asks for TLS.
	sslRequestSize     = 32
	errInsecureRefused = 3159
)

var errTLSRequired = mysql.NewError(errInsecureRefused,
	"this port of sqlward takes only encrypted logins; connect with --ssl-mode=VERIFY_IDENTITY or --ssl-mode=REQUIRED")

// offered gives the capabilities for the greeting.
func (h *handshake) offered() uint32 {
	if h.certificate != nil {
		return capabilities | mysql.CLIENT_SSL
	}
	return capabilities
}

// acceptTLS encrypts the stream if the client's first packet asks for that. It is done behind go-mysql's back,
// so that the session can keep the stream, and the packet that go-mysql never sees is left out of its numbering.
func (h *handshake) acceptTLS() error {
	header, err := h.client.Peek(headerSize)
	if err != nil || payloadSize(header) != sslRequestSize {
		return err
	}
	request, err := h.client.Next(headerSize + sslRequestSize)
	if err != nil {
		return err
	}
	if binary.LittleEndian.Uint32(request[headerSize:])&mysql.CLIENT_SSL == 0 {
		return errMalformed
	}
	if _, err := h.client.StartTLS(h.certificate); err != nil {
		return err
	}
	h.secured, h.hiddenPackets = true, 1
	return nil
}
