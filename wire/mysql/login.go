package mysql

import (
	"bytes"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"net"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/server"

	"github.com/sqlward/sqlward/wire"
)

// capabilities are all that a session decodes. There is no compression, session tracking, DEPRECATE_EOF,
// query attribute or local file, and LONG_PASSWORD tells MariaDB's clients to use none of its extensions, but for those of extended_types.go.
const capabilities = mysql.CLIENT_LONG_PASSWORD | mysql.CLIENT_FOUND_ROWS | mysql.CLIENT_LONG_FLAG | mysql.CLIENT_CONNECT_WITH_DB |
	mysql.CLIENT_IGNORE_SPACE | mysql.CLIENT_PROTOCOL_41 | mysql.CLIENT_TRANSACTIONS | mysql.CLIENT_SECURE_CONNECTION |
	mysql.CLIENT_MULTI_STATEMENTS | mysql.CLIENT_MULTI_RESULTS | mysql.CLIENT_PS_MULTI_RESULTS | mysql.CLIENT_PLUGIN_AUTH |
	mysql.CLIENT_CONNECT_ATTRS | mysql.CLIENT_PLUGIN_AUTH_LENENC_CLIENT_DATA

const (
	maxLoginPacket = 64 << 10
	// answerCollation is the place of the collation in a client's first answer.
	answerCollation = 8
	// firstID keeps the numbers in greetings apart from the server's own, since KILL QUERY takes both.
	firstID = 1 << 30
)

// A hello is what a client said of itself when it logged in.
type hello struct {
	id              uint32
	login           wire.Login
	options         Options
	collation       uint8
	multiStatements bool
}

// A handshake is go-mysql's view of one login: its connection, its source of passwords and its judge of proofs.
type handshake struct {
	net.Conn
	server.EmptyHandler

	client *wire.Stream
	gate   wire.Gate
	admit  func(hello) error

	// certificate is nil on a port without TLS.
	certificate *tls.Certificate
	secured     bool
	// hiddenPackets is how far the numbers of packets are ahead of go-mysql's count.
	hiddenPackets uint8

	// extendedTypes says that they are offered, and after the client's answer that it took them.
	extendedTypes bool

	hello            hello
	names            textCode
	salt             []byte
	secret, database string
	// received is the client's last packet, and unread what go-mysql has yet to take of it.
	received, unread []byte
}

// logIn has the client prove its secret, and tells it whether admit let it in.
func logIn(conn net.Conn, client *wire.Stream, version string, extendedTypes bool, gate wire.Gate, admit func(hello) error) error {
	client.ReadBy(time.Now().Add(wire.LoginTimeout))
	h := &handshake{Conn: conn, client: client, gate: gate, admit: admit, certificate: gate.Certificate(), extendedTypes: extendedTypes}
	collation := uint8(collationMySQL)
	if IsMariaDB(version) {
		collation = collationMariaDB
	}
	config := server.NewServerWithAuth(version, collation, mysql.AUTH_NATIVE_PASSWORD, nil, nil, h)
	if err := config.SetInitialStatus(mysql.SERVER_STATUS_AUTOCOMMIT); err != nil {
		return err
	}
	_, err := config.NewCustomizedConn(h, h, h)
	return err
}

// Read never goes past the end of a packet, so that go-mysql's buffer takes nothing that follows the login.
func (h *handshake) Read(p []byte) (int, error) {
	if h.received == nil && h.certificate != nil {
		if err := h.acceptTLS(); err != nil {
			return 0, err
		}
	}
	if len(h.unread) == 0 {
		header, err := h.client.Peek(headerSize)
		if err != nil {
			return 0, err
		}
		size := payloadSize(header)
		if size > maxLoginPacket {
			return 0, errMalformed
		}
		packet, err := h.client.Next(headerSize + size)
		if err != nil {
			return 0, err
		}
		if h.received == nil {
			h.extendedTypes = h.extendedTypes && asksForExtendedTypes(packet)
		}
		h.received = bytes.Clone(packet)
		h.received[headerSize-1] -= h.hiddenPackets
		h.unread = h.received
	}
	n := copy(p, h.unread)
	h.unread = h.unread[n:]
	return n, nil
}

func (h *handshake) Write(packet []byte) (int, error) {
	if h.salt == nil {
		writePacket(h.client, 0, h.amendGreeting(bytes.Clone(packet[headerSize:])))
	} else {
		writePacket(h.client, packet[headerSize-1]+h.hiddenPackets, packet[headerSize:])
	}
	return len(packet), h.client.Flush()
}

// amendGreeting sets what go-mysql has no option for, and learns the salt, which it keeps to itself.
func (h *handshake) amendGreeting(greeting []byte) []byte {
	fields := reader{rest: greeting}
	fields.take(bytes.IndexByte(greeting, 0) + 1) // the protocol and the version
	id, saltStart := fields.take(4), fields.take(8)
	fields.take(1)
	low := fields.take(2)
	fields.take(3) // the collation and the status
	high := fields.take(2)
	fields.take(11)
	h.salt = append(bytes.Clone(saltStart), fields.take(12)...)
	fields.take(1)

	h.hello.id = firstID + binary.LittleEndian.Uint32(id)%firstID
	binary.LittleEndian.PutUint32(id, h.hello.id)
	binary.LittleEndian.PutUint16(low, uint16(h.offered()))
	binary.LittleEndian.PutUint16(high, uint16(h.offered()>>16))
	if h.extendedTypes {
		offerExtendedTypes(greeting)
	}
	return append(greeting[:len(greeting)-len(fields.rest)], mysql.AUTH_CACHING_SHA2_PASSWORD+"\x00"...)
}

// GetCredential goes along with the method that the client chose. An unknown user is treated as any other, and then fails.
func (h *handshake) GetCredential(user string) (server.Credential, bool, error) {
	if h.certificate != nil && !h.secured {
		return server.Credential{}, false, errTLSRequired
	}
	h.names = textCode{charsetOf(uint16(h.received[headerSize+answerCollation])) == latin1}
	var known bool
	if h.secret, known = h.gate.Secret(h.decode(user)); !known {
		h.secret = rand.Text()
	}
	method := mysql.AUTH_NATIVE_PASSWORD
	if bytes.Contains(h.received, []byte(mysql.AUTH_CACHING_SHA2_PASSWORD+"\x00")) {
		method = mysql.AUTH_CACHING_SHA2_PASSWORD
	}
	return server.Credential{Passwords: []string{h.secret}, AuthPluginName: method}, true, nil
}

// Validate accepts the methods that GetCredential names.
func (*handshake) Validate(method string) bool {
	return method == mysql.AUTH_NATIVE_PASSWORD || method == mysql.AUTH_CACHING_SHA2_PASSWORD
}

// Authenticate answers the client's proof when the gate lets it. The secret is at hand, so caching_sha2_password
// always takes its fast path, and needs neither a cache, TLS nor an RSA key.
func (h *handshake) Authenticate(c *server.Conn, method string, proof []byte) error {
	err := h.check(c, method, proof)
	if refusal := h.gate.Pace(h.decode(c.GetUser()), err == nil); refusal != nil {
		return mysql.NewError(mysql.ER_CON_COUNT_ERROR, refusal.Error())
	}
	if err != nil || method != mysql.AUTH_CACHING_SHA2_PASSWORD {
		return err
	}
	return c.WritePacket(append(make([]byte, headerSize), mysql.MORE_DATE_HEADER, mysql.CACHE_SHA2_FAST_AUTH))
}

func (h *handshake) check(c *server.Conn, method string, proof []byte) (err error) {
	if method == mysql.AUTH_CACHING_SHA2_PASSWORD {
		if subtle.ConstantTimeCompare(proof, mysql.CalcCachingSha2Password(h.salt, []byte(h.secret))) != 1 {
			return server.ErrAccessDenied
		}
		return nil
	}
	if firstAnswer := h.received[headerSize-1] == 1; len(proof) == 0 && firstAnswer && c.HasCapability(mysql.CLIENT_PLUGIN_AUTH) {
		// A client that prefers another method than the greeting's waits to be asked for it. None may be asked twice.
		request := append(append(make([]byte, headerSize), mysql.EOF_HEADER), method+"\x00"+string(h.salt)+"\x00"...)
		if err := c.WritePacket(request); err != nil {
			return err
		}
		if proof, err = c.ReadPacket(); err != nil {
			return err
		}
	}
	return new(server.DefaultAuthenticationProvider).Authenticate(c, method, proof)
}

// UseDB notes the database that the client asked for.
func (h *handshake) UseDB(database string) error {
	h.database = database
	return nil
}

func (h *handshake) loginOf(c *server.Conn) wire.Login {
	return wire.Login{User: h.decode(c.GetUser()), Database: h.decode(h.database), Application: h.decode(c.Attributes()["program_name"])}
}

// decode reads a name in the character set of the client's first answer.
func (h *handshake) decode(name string) string { return string(h.names.decode([]byte(name))) }

// OnAuthFailure records a wrong secret, but not a client that only looked at the port.
func (h *handshake) OnAuthFailure(c *server.Conn, err error) {
	if denied, ok := errors.AsType[*mysql.MyError](err); ok && denied.Code == mysql.ER_ACCESS_DENIED_ERROR {
		h.gate.Reject(h.loginOf(c), "the role or its secret is wrong")
	}
}

// OnAuthSuccess asks for the client to be admitted.
func (h *handshake) OnAuthSuccess(c *server.Conn) error {
	h.hello.login = h.loginOf(c)
	h.hello.options = Options{
		FoundRows: c.HasCapability(mysql.CLIENT_FOUND_ROWS), IgnoreSpace: c.HasCapability(mysql.CLIENT_IGNORE_SPACE), ExtendedTypes: h.extendedTypes,
	}
	h.hello.collation, h.hello.multiStatements = c.Charset(), c.HasCapability(mysql.CLIENT_MULTI_STATEMENTS)

	var err error
	if charsetOf(uint16(h.hello.collation)) == "" {
		refusal := wire.Refuse(wire.SettingDenied, "the client's character set is not supported; connect with utf8mb4")
		h.gate.Reject(h.hello.login, refusal.Reason)
		err = refusal
	} else {
		err = h.admit(h.hello)
	}
	refusal, refused := errors.AsType[*wire.Refusal](err)
	if !refused {
		return err
	}
	number := numberOf(refusal, false)
	if refusal.Code == wire.RateLimit {
		number = mysql.ER_CON_COUNT_ERROR
	}
	return mysql.NewError(number, refusal.Error())
}
