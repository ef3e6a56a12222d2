package postgres

import (
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sqlward/sqlward/wire"
)

// What a first packet can hold in place of a protocol version.
const (
	cancelRequest = 80877102
	sslRequest    = 80877103
	gssRequest    = 80877104
)

const (
	majorVersion       = 3
	newestMinorVersion = 2
	// maxHelloSize is the server's own bound on a first packet.
	maxHelloSize = 10_000
)

// A hello is a client's opening: a login, or a request to cancel another session's statement.
type hello struct {
	login        wire.Login
	minorVersion uint16
	cancel       *cancelKey
}

// readHello insists on TLS if there is a certificate, except for a cancel, which libpq before 17 always sends in the clear.
func readHello(client *wire.Stream, certificate *tls.Certificate) (hello, error) {
	security := encryption{certificate: certificate}
	if err := security.acceptDirect(client); err != nil {
		return hello{}, err
	}
	for {
		packet, err := readFirstPacket(client)
		if err != nil {
			return hello{}, err
		}
		switch code := packet.int32(); {
		case code == cancelRequest:
			return hello{cancel: &cancelKey{uint32(packet.int32()), string(packet.rest)}}, nil
		case security.mayAsk(code):
			if err := security.answer(client, code); err != nil {
				return hello{}, err
			}
		case certificate != nil && !security.secured:
			return hello{}, errTLSRequired
		case code>>16 == majorVersion:
			return readStartup(client, packet, uint16(code))
		default:
			return hello{}, &serverError{"0A000", fmt.Sprintf("unsupported frontend protocol %d.%d: server supports 3.0 to 3.%d",
				uint16(code>>16), uint16(code), newestMinorVersion)}
		}
	}
}

func readFirstPacket(client *wire.Stream) (reader, error) {
	length, err := client.Next(4)
	if err != nil {
		return reader{}, err
	}
	size := binary.BigEndian.Uint32(length)
	if size < 8 || size-4 > maxHelloSize {
		return reader{}, violation("invalid length of startup packet")
	}
	body, err := client.Next(int(size) - 4)
	return reader{rest: body}, err
}

// readStartup reads the parameters, and answers a newer version or an extension with what is spoken here.
func readStartup(client *wire.Stream, packet reader, minorVersion uint16) (hello, error) {
	h := hello{minorVersion: min(minorVersion, newestMinorVersion)}
	var options, settings []wire.Setting
	var extensions []string
	for name := string(packet.cstring()); name != ""; name = string(packet.cstring()) {
		value := string(packet.cstring())
		switch {
		case name == "user":
			h.login.User = value
		case name == "database":
			h.login.Database = value
		case name == "options":
			options = parseOptions(value)
		case name == "replication" && isOff(value):
		case strings.HasPrefix(name, "_pq_."):
			extensions = append(extensions, name)
		default:
			settings = append(settings, wire.Setting{Name: strings.ToLower(name), Value: value})
		}
	}
	if !packet.whole() {
		return hello{}, violation("invalid startup packet layout")
	}
	if h.login.User == "" {
		return hello{}, &serverError{"28000", "no user name in the startup packet; log in with a role's name"}
	}
	options = append(options, settings...) // a parameter overrides an option, as on the server
	h.login.Settings = options
	h.login.Application = lastValue(h.login.Settings, "application_name")
	if minorVersion > newestMinorVersion || len(extensions) > 0 {
		send(client, &pgproto3.NegotiateProtocolVersion{
			NewestMinorProtocol: majorVersion<<16 | uint32(h.minorVersion), // servers send the whole version
			UnrecognizedOptions: extensions,
		})
	}
	return h, nil
}

// parseOptions reads -c name=value and --name=value. Any other switch becomes a setting that no guard knows.
func parseOptions(text string) []wire.Setting {
	var settings []wire.Setting
	for _, word := range splitOptions(text) {
		if word == "-c" {
			continue
		}
		assignment, isLong := strings.CutPrefix(word, "--")
		if !isLong {
			assignment = strings.TrimPrefix(word, "-c")
		}
		name, value, isSetting := strings.Cut(assignment, "=")
		if isSetting {
			name = strings.ReplaceAll(strings.ToLower(name), "-", "_")
		}
		settings = append(settings, wire.Setting{Name: name, Value: value})
	}
	return settings
}

// splitOptions cuts at white space that no backslash escapes.
func splitOptions(text string) []string {
	var words []string
	var word strings.Builder
	escaped := false
	for _, c := range text + " " {
		switch {
		case escaped || c != '\\' && (c > unicode.MaxASCII || !unicode.IsSpace(c)):
			word.WriteRune(c)
			escaped = false
		case c == '\\':
			escaped = true
		case word.Len() > 0:
			words = append(words, word.String())
			word.Reset()
		}
	}
	return words
}

func lastValue(settings []wire.Setting, name string) (value string) {
	for _, setting := range settings {
		if setting.Name == name {
			value = setting.Value
		}
	}
	return value
}

// isOff takes any start of a word that the server would.
func isOff(value string) bool {
	value = strings.ToLower(value)
	return value != "" && value != "o" && slices.ContainsFunc([]string{"off", "false", "no", "0"}, func(word string) bool { return strings.HasPrefix(word, value) })
}
