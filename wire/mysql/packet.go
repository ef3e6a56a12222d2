package mysql

import (
	"bytes"
	"encoding/binary"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/wire"
)

const (
	headerSize = 4
	// A payload of maxFrame bytes or more goes on in the next frame.
	maxFrame = 1<<24 - 1
	// nullCell stands for NULL in a text row.
	nullCell = 0xfb
	// headSize is enough of a payload to tell its command and its statement.
	headSize = 5
)

// A packet is one payload, put together from its frames. It is valid until its stream is read again.
type packet struct {
	// payload has only the first headSize bytes of a packet that was over the limit.
	payload []byte
	size    int
	// reply is the sequence number that an answer starts with.
	reply uint8
}

func (p packet) cutShort() bool { return len(p.payload) < p.size }

// isEOF tells the end of a list from a row whose first cell is huge, which starts with the same byte.
func (p packet) isEOF() bool { return p.size > 0 && p.size < 9 && p.payload[0] == mysql.EOF_HEADER }

func (p packet) isError() bool { return p.size > 0 && p.payload[0] == mysql.ERR_HEADER }

func payloadSize(header []byte) int { return int(header[0]) | int(header[1])<<8 | int(header[2])<<16 }

// readPacket discards a packet of more than limit bytes, without ever holding more than that.
func readPacket(from *wire.Stream, limit int) (packet, error) {
	var p packet
	for size := maxFrame; size == maxFrame; {
		header, err := from.Next(headerSize)
		if err != nil {
			return p, err
		}
		size, p.reply = payloadSize(header), header[3]+1
		p.size += size
		keep := size
		if p.size > limit {
			p.payload = bytes.Clone(p.payload[:min(len(p.payload), headSize)])
			keep = min(size, headSize-len(p.payload))
		}
		frame, err := from.Next(keep)
		if err != nil {
			return p, err
		}
		if keep == p.size && size < maxFrame {
			p.payload = frame
			break
		}
		p.payload = append(p.payload, frame...)
		if err := from.Discard(size - keep); err != nil {
			return p, err
		}
	}
	return p, nil
}

// writePacket frames a payload, and returns the next sequence number.
func writePacket(to *wire.Stream, sequence uint8, payload []byte) uint8 {
	out, sequence := appendPacket(to.Outgoing(headerSize+len(payload)), sequence, payload)
	to.SetOutgoing(out)
	return sequence
}

func appendPacket(out []byte, sequence uint8, payload []byte) (_ []byte, next uint8) {
	for size := maxFrame; size == maxFrame; sequence++ {
		size = min(len(payload), maxFrame)
		out, payload = append(appendHeader(out, size, sequence), payload[:size]...), payload[size:]
	}
	return out, sequence
}

// appendHeader starts a frame.
func appendHeader(out []byte, size int, sequence uint8) []byte {
	return append(out, byte(size), byte(size>>8), byte(size>>16), sequence)
}

// A reader takes fields from a payload. Past the end it gives zeros, and remembers that it did.
type reader struct {
	rest    []byte
	overrun bool
}

func (r *reader) take(n int) []byte {
	if n < 0 || n > len(r.rest) {
		r.rest, r.overrun = nil, true
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

// uint reads a little-endian integer of up to eight bytes.
func (r *reader) uint(size int) uint64 { return mysql.FixedLengthInt(r.take(size)) }

// length reads a length-encoded integer.
func (r *reader) length() uint64 {
	switch first := r.uint(1); first {
	case 0xfc:
		return r.uint(2)
	case 0xfd:
		return r.uint(3)
	case 0xfe:
		return r.uint(8)
	default:
		return first
	}
}

// string reads a length-encoded string.
func (r *reader) string() []byte { return r.take(int(r.length())) }

// whole reports whether the fields were all there, and nothing else.
func (r *reader) whole() bool { return !r.overrun && len(r.rest) == 0 }

func appendString[Text string | []byte](out []byte, text Text) []byte {
	return append(mysql.AppendLengthEncodedInteger(out, uint64(len(text))), text...)
}

func appendUint(out []byte, value uint64, size int) []byte {
	return binary.LittleEndian.AppendUint64(out, value)[:len(out)+size]
}

// statementFlags are the part of a status that tells of one statement. The rest tells of the session.
const statementFlags = mysql.SERVER_STATUS_NO_GOOD_INDEX_USED | mysql.SERVER_STATUS_NO_INDEX_USED | mysql.SERVER_STATUS_DB_DROPPED |
	mysql.SERVER_STATUS_METADATA_CHANGED | mysql.SERVER_QUERY_WAS_SLOW

// An ending is the OK or EOF packet that closes an answer or its description. It gets the session's status when it is sent.
type ending struct {
	afterRows          bool
	affected, insertID uint64
	warnings, flags    uint16
	// info is a length-encoded remark, such as "Rows matched: 1  Changed: 1  Warnings: 0".
	info string
}

func decodeEnding(p packet) (end ending, sessionStatus uint16) {
	fields := reader{rest: p.payload[1:]}
	var status uint16
	if end.afterRows = p.isEOF(); end.afterRows {
		end.warnings, status = uint16(fields.uint(2)), uint16(fields.uint(2))
	} else {
		end.affected, end.insertID = fields.length(), fields.length()
		status, end.warnings = uint16(fields.uint(2)), uint16(fields.uint(2))
		end.info = string(fields.rest)
	}
	end.flags = status & statementFlags
	return end, status &^ statementFlags
}

func (e ending) encode(out []byte, sessionStatus uint16) []byte {
	status := sessionStatus | e.flags
	if e.afterRows {
		return appendUint(appendUint(append(out, mysql.EOF_HEADER), uint64(e.warnings), 2), uint64(status), 2)
	}
	out = mysql.AppendLengthEncodedInteger(append(out, mysql.OK_HEADER), e.affected)
	out = mysql.AppendLengthEncodedInteger(out, e.insertID)
	return append(appendUint(appendUint(out, uint64(status), 2), uint64(e.warnings), 2), e.info...)
}
