package postgres

import (
	"bytes"
	"slices"

	"github.com/sqlward/sqlward/wire"
)

// binaryCopyHeaderSize covers the signature, the flags and the length of an empty extension.
const binaryCopyHeaderSize = 19

var binaryCopyTrailer = []byte{0xff, 0xff}

// appendCopyData is appendRow for COPY's output, where the server always sends a row as one message.
// The header and trailer are not rows.
func (s *session) appendCopyData(out []byte, p *portal, message []byte) (_ []byte, counts bool, err error) {
	format := p.statement.Order().Copy
	if format == nil {
		return nil, false, errBadAnswer
	}
	first := !s.page.copyStarted
	s.page.copyStarted = true
	start, at := len(out), headerSize
	if first && format.Binary && len(message) >= headerSize+binaryCopyHeaderSize {
		at += binaryCopyHeaderSize
	}
	switch {
	case first && format.Header, format.Binary && bytes.Equal(message[at:], binaryCopyTrailer):
		return append(out, message...), false, nil
	case len(p.rows.columns) == 0:
		return append(out, message...), true, nil
	case format.Binary:
		out, err = appendMasked(out, message, at, p.rows.columns)
	default:
		out, err = p.rows.appendLine(append(out, message[:at]...), bytes.TrimSuffix(message[at:], []byte("\n")), format)
	}
	if err != nil {
		return nil, false, err
	}
	setLength(out[start:])
	return out, true, nil
}

// appendLine masks a line of text or CSV, copying the runs between masked fields whole.
func (f *rowFilter) appendLine(out, line []byte, format *wire.CopyFormat) ([]byte, error) {
	decode, special := decodeText, byte('\\')
	if format.CSV {
		decode, special = decodeCSV, format.Quote
	}
	// In most lines nothing is escaped or quoted, and so each field is its value.
	plain := bytes.IndexByte(line, special) < 0
	copied, start := 0, 0
	for i := range f.columns {
		value, end := line[start:], start
		if plain {
			for end < len(line) && line[end] != format.Delimiter {
				end++
			}
			value = line[start:end]
		} else {
			var size int
			f.value, size = decode(f.value[:0], value, format)
			value, end = f.value, start+size
		}
		if last := i == len(f.columns)-1; last != (end == len(line)) {
			return nil, errBadAnswer
		}
		if c := &f.columns[i]; c.mask != nil && string(line[start:end]) != format.Null {
			out, copied = f.appendField(append(out, line[copied:start]...), c, value, format), end
		}
		start = end + 1
	}
	return append(append(out, line[copied:]...), '\n'), nil
}

// appendField writes a masked field from its stand-in alone, so that not even its quoting tells of the real value.
func (f *rowFilter) appendField(out []byte, c *column, value []byte, format *wire.CopyFormat) []byte {
	var null bool
	switch f.standIn, null = c.appendStandIn(f.standIn[:0], value); {
	case null:
		return append(out, format.Null...)
	case format.CSV:
		return appendCSV(out, f.standIn, format)
	}
	return appendText(out, f.standIn, format)
}

// The control characters that the text format writes as a backslash and a letter.
var (
	controls       = []byte("\b\f\n\r\t\v")
	controlLetters = []byte("bfnrtv")
)

// decodeText appends the value of the line's first field, and gives the field's size.
func decodeText(value, line []byte, format *wire.CopyFormat) (_ []byte, size int) {
	for ; size < len(line) && line[size] != format.Delimiter; size++ {
		c := line[size]
		if c == '\\' && size+1 < len(line) {
			size++
			c = line[size]
			if i := bytes.IndexByte(controlLetters, c); i >= 0 {
				c = controls[i]
			}
		}
		value = append(value, c)
	}
	return value, size
}

func appendText(out, value []byte, format *wire.CopyFormat) []byte {
	if !slices.ContainsFunc(value, func(c byte) bool { return c < ' ' || c == '\\' || c == format.Delimiter }) {
		return append(out, value...)
	}
	for _, c := range value {
		if i := bytes.IndexByte(controls, c); i >= 0 {
			out = append(out, '\\', controlLetters[i])
		} else if c == '\\' || c == format.Delimiter {
			out = append(out, '\\', c)
		} else {
			out = append(out, c)
		}
	}
	return out
}

// decodeCSV is decodeText for CSV, where a field is quoted whole or not at all.
func decodeCSV(value, line []byte, format *wire.CopyFormat) (_ []byte, size int) {
	if len(line) == 0 || line[0] != format.Quote {
		field, _, _ := bytes.Cut(line, []byte{format.Delimiter})
		return append(value, field...), len(field)
	}
	for size = 1; size < len(line); size++ {
		if line[size] == format.Escape && size+1 < len(line) && (line[size+1] == format.Quote || line[size+1] == format.Escape) {
			size++
		} else if line[size] == format.Quote {
			return value, size + 1
		}
		value = append(value, line[size])
	}
	return value, size
}

func appendCSV(out, value []byte, format *wire.CopyFormat) []byte {
	special := func(c byte) bool { return c == format.Delimiter || c == format.Quote || c == '\n' || c == '\r' }
	if string(value) != format.Null && !slices.ContainsFunc(value, special) {
		return append(out, value...)
	}
	out = append(out, format.Quote)
	for _, c := range value {
		if c == format.Quote || c == format.Escape {
			out = append(out, format.Escape)
		}
		out = append(out, c)
	}
	return append(out, format.Quote)
}
