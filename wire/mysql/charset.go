package mysql

import (
	"fmt"

	"github.com/pingcap/tidb/pkg/parser/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"

	"github.com/sqlward/sqlward/wire"
)

// The collations that stand for bytes, and for each server's utf8mb4.
const (
	collationBinary  = 63
	collationMariaDB = 45
	collationMySQL   = 255
)

const latin1 = "latin1"

// charsetOf names the character set of a collation, if a client may use it.
func charsetOf(collation uint16) string {
	known, err := charset.GetCollationByID(int(collation))
	if err != nil {
		return ""
	}
	switch name := known.CharsetName; name {
	case "utf8", "utf8mb3":
		return "utf8mb3"
	case "utf8mb4", "ascii", "binary", latin1:
		return name
	}
	return ""
}

// A textCode says whether text is in latin1 or else UTF-8.
type textCode struct{ latin1 bool }

// MySQL's latin1 is Windows-1252.
func (c textCode) decode(text []byte) []byte {
	if c.latin1 {
		text, _ = charmap.Windows1252.NewDecoder().Bytes(text) // every byte decodes
	}
	return text
}

func (c textCode) encode(text []byte) []byte {
	if c.latin1 {
		text, _ = encoding.ReplaceUnsupported(charmap.Windows1252.NewEncoder()).Bytes(text) // every character is replaced or encoded
	}
	return text
}

// useClientCharset has the server answer in the client's character set. It goes on reading utf8mb4,
// so that it splits a statement as the guard did: what a latin1 client sends is converted here.
func (s *session) useClientCharset() error {
	name := charsetOf(uint16(s.hello.collation))
	s.input, s.output = textCode{name == latin1}, textCode{name == latin1}
	if s.hello.collation == collationMySQL {
		return nil // MariaDB lacks it, and utf8mb4 is set already
	}
	return s.own(fmt.Sprintf("SET character_set_results = %s, collation_connection = %d", name, s.hello.collation))
}

// followCharset notes a client's change to UTF-8, the only one that the guard allows.
func (s *session) followCharset(settings []wire.Setting) {
	for _, setting := range settings {
		switch setting.Name {
		case wire.SettingClientCharset:
			s.input = textCode{}
		case wire.SettingResultCharset:
			s.output = textCode{}
		}
	}
}
