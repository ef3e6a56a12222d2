package mysql

import (
	"net"

	protocol "github.com/sqlward/sqlward/wire/mysql"
)

// An extendedLogin adds MariaDB's extended types to go-mysql's handshake, which has no option for them.
// The server takes them from the first packet, which comes before any TLS.
type extendedLogin struct {
	net.Conn
	// asked says that the client wants them, and offered that the server's greeting has them.
	asked, offered bool
	greeting       []byte
	answered       bool
}

func (l *extendedLogin) Read(p []byte) (int, error) {
	n, err := l.Conn.Read(p)
	if !l.answered {
		l.greeting = append(l.greeting, p[:n]...)
	}
	return n, err
}

func (l *extendedLogin) Write(packet []byte) (int, error) {
	if !l.answered {
		l.answered, l.offered, l.greeting = true, protocol.OffersExtendedTypes(l.greeting), nil
		if l.asked && l.offered {
			packet = protocol.AskForExtendedTypes(packet)
		}
	}
	return l.Conn.Write(packet)
}
