package mysql

import (
	"context"
	"fmt"
	"regexp"
	"unicode/utf8"

	"github.com/pingcap/tidb/pkg/parser/charset"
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

// MySQL's latin1 is Windows-1252, with the five bytes that it leaves undefined standing for the characters of the same number.
func (c textCode) decode(text []byte) []byte {
	if !c.latin1 {
		return text
	}
	decoded := make([]byte, 0, len(text))
	for _, b := range text {
		decoded = utf8.AppendRune(decoded, latin1Rune(b))
	}
	return decoded
}

func latin1Rune(b byte) rune {
	if r := charmap.Windows1252.DecodeByte(b); r != utf8.RuneError {
		return r
	}
	return rune(b)
}

func (c textCode) encode(text []byte) []byte {
	if !c.latin1 {
		return text
	}
	encoded := make([]byte, 0, len(text))
	for _, r := range string(text) {
		b, defined := charmap.Windows1252.EncodeRune(r)
		if !defined {
			if b = byte(r); latin1Rune(b) != r {
				b = '?'
			}
		}
		encoded = append(encoded, b)
	}
	return encoded
}

// introducedBeyondASCII finds a string whose bytes the server takes as they come, if converting would change one.
// It errs only towards finding one, as inside a comment or another string.
var introducedBeyondASCII = regexp.MustCompile(`(?s)\b_(?i:binary|latin1|ascii|utf8(mb[34])?)` +
	`([\s\v]|/\*.*\*/|(#|--)[^\n]*\n)*` +
	`('([^'\\]|\\.|'')*|"([^"\\]|\\.|"")*)\\?[[:^ascii:]]`)

// withText hands on a client's statement in UTF-8, unless converting it could change a value.
func (s *session) withText(ctx context.Context, sent []byte, handle func(context.Context, string) error) error {
	text := string(s.input.decode(sent))
	if len(text) != len(sent) && introducedBeyondASCII.MatchString(text) {
		return s.refuseUnjudged(text, wire.Refuse(wire.Unparsable,
			"on a latin1 connection, a string after an introducer such as _binary must be ASCII; write the value in hex, or connect with utf8mb4"))
	}
	return handle(ctx, text)
}

// useClientCharset gives what makes the server answer in the client's character set. It goes on reading utf8mb4,
// so that it splits a statement as the guard did: what a latin1 client sends is converted here.
func (s *session) useClientCharset() []string {
	name := charsetOf(uint16(s.hello.collation))
	s.input, s.output = textCode{name == latin1}, textCode{name == latin1}
	if s.hello.collation == collationMySQL {
		return nil // MariaDB lacks it, and utf8mb4 is set already
	}
	return []string{fmt.Sprintf("SET character_set_results = %s, collation_connection = %d", name, s.hello.collation)}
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
