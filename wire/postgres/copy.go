package postgres

import (
	"bytes"

	"github.com/sqlward/sqlward/wire"
)

// binaryCopyHeaderSize covers the signature, the flags and the length of an empty extension.
const binaryCopyHeaderSize = 19

var binaryCopyTrailer = []byte{0xff, 0xff}

// filterCopyData masks one row of COPY's output, which the server always sends as one message.
// The header and trailer go straight to the client, since they are not rows.
func (s *session) filterCopyData(p *portal, message []byte) ([]byte, error) {
	format, columns := p.statement.Order().Copy, p.rows.columns
	if format == nil {
		return nil, errBadRow
	}
	first := !s.page.copyStarted
	s.page.copyStarted = true
	row, out := message[headerSize:], s.begin(msgCopyData)
	if first && format.Binary && len(row) >= binaryCopyHeaderSize {
		row, out = row[binaryCopyHeaderSize:], append(out, row[:binaryCopyHeaderSize]...)
	}
	switch {
	case first && format.Header, format.Binary && bytes.Equal(row, binaryCopyTrailer):
		s.client.Write(message)
		return nil, nil
	case len(columns) == 0:
		return message, nil
	case format.Binary:
		return s.maskCells(out, row, columns)
	}
	out, err := maskLine(out, bytes.TrimSuffix(row, []byte("\n")), columns, format)
	if err != nil {
		return nil, err
	}
	return s.keepScratch(setLength(out)), nil
}

// maskLine appends a line of text or CSV. A masked field is written from its stand-in alone,
// so that not even its quoting tells of the real value.
func maskLine(out, line []byte, columns []column, format *wire.CopyFormat) ([]byte, error) {
	decode, encode := decodeText, appendText
	if format.CSV {
		decode, encode = decodeCSV, appendCSV
	}
	var value, standIn []byte
	for i := range columns {
		var size int
		value, size = decode(value[:0], line, format)
		field, last := line[:size], i == len(columns)-1
		if last != (size == len(line)) {
			return nil, errBadRow
		}
		if columns[i].mask == nil || string(field) == format.Null {
			out = append(out, field...)
		} else {
			var null bool
			if standIn, null = columns[i].appendStandIn(standIn[:0], value); null {
				out = append(out, format.Null...)
			} else {
				out = encode(out, standIn, format)
			}
		}
		if !last {
			out, line = append(out, format.Delimiter), line[size+1:]
		}
	}
	return append(out, '\n'), nil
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
	if string(value) != format.Null && !bytes.ContainsAny(value, string([]byte{format.Delimiter, format.Quote, '\n', '\r'})) {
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
