package postgres

import (
	"bytes"
	"encoding/binary"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sqlward/sqlward/wire"
)

// The messages that a client sends.
const (
	msgBind         = 'B'
	msgClose        = 'C'
	msgDescribe     = 'D'
	msgExecute      = 'E'
	msgFunctionCall = 'F'
	msgFlush        = 'H'
	msgParse        = 'P'
	msgQuery        = 'Q'
	msgSync         = 'S'
	msgTerminate    = 'X'
	msgCopyFail     = 'f'
	msgPassword     = 'p'
)

// The messages that a server sends. A client may send the last two as well.
const (
	msgParseComplete        = '1'
	msgBindComplete         = '2'
	msgCloseComplete        = '3'
	msgNotification         = 'A'
	msgCommandComplete      = 'C'
	msgDataRow              = 'D'
	msgError                = 'E'
	msgCopyOutResponse      = 'H'
	msgEmptyQuery           = 'I'
	msgNotice               = 'N'
	msgParameterStatus      = 'S'
	msgRowDescription       = 'T'
	msgReadyForQuery        = 'Z'
	msgNoData               = 'n'
	msgPortalSuspended      = 's'
	msgParameterDescription = 't'
	msgCopyDone             = 'c'
	msgCopyData             = 'd'
)

// What Describe and Close act on.
const (
	targetStatement = 'S'
	targetPortal    = 'P'
)

const (
	// headerSize covers a message's type and length.
	headerSize = 5
	// minFieldSize is that of a nameless column in a RowDescription.
	minFieldSize = 19
)

var (
	syncMessage      = []byte{msgSync, 0, 0, 0, 4}
	flushMessage     = []byte{msgFlush, 0, 0, 0, 4}
	terminateMessage = []byte{msgTerminate, 0, 0, 0, 4}
)

// peekHeader gives the type of the next message and its size, header included.
func peekHeader(stream *wire.Stream) (kind byte, size int, err error) {
	header, err := stream.Peek(headerSize)
	if err != nil {
		return 0, 0, err
	}
	if size = messageSize(header); size < headerSize {
		return 0, 0, violation("invalid message length")
	}
	return header[0], size, nil
}

func messageSize(header []byte) int { return 1 + int(int32(binary.BigEndian.Uint32(header[1:]))) }

// setLength fills in the length of a message that was built by appending.
func setLength(message []byte) []byte {
	binary.BigEndian.PutUint32(message[1:], uint32(len(message)-1))
	return message
}

// send buffers a message that is built here.
func send(stream *wire.Stream, message pgproto3.Message) {
	encoded, err := message.Encode(nil)
	if err != nil {
		panic(err) // everything sent was bounded when it arrived
	}
	stream.Write(encoded)
}

// A reader takes a message's fields in order, without copying. After a field that is cut short, broken is set
// and every field is empty.
type reader struct {
	rest   []byte
	broken bool
}

func fieldsOf(message []byte) reader { return reader{rest: message[headerSize:]} }

func (r *reader) take(n int) []byte {
	if n < 0 || n > len(r.rest) {
		r.rest, r.broken = nil, true
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) cstring() []byte {
	text := r.take(bytes.IndexByte(r.rest, 0))
	r.take(1)
	return text
}

func (r *reader) uint8() byte {
	if field := r.take(1); field != nil {
		return field[0]
	}
	return 0
}

func (r *reader) uint16() int {
	if field := r.take(2); field != nil {
		return int(binary.BigEndian.Uint16(field))
	}
	return 0
}

func (r *reader) int32() int {
	if field := r.take(4); field != nil {
		return int(int32(binary.BigEndian.Uint32(field)))
	}
	return 0
}

// typeList takes a count, and that many types.
func (r *reader) typeList() []uint32 {
	list := r.take(4 * r.uint16())
	types := make([]uint32, len(list)/4)
	for i := range types {
		types[i] = binary.BigEndian.Uint32(list[4*i:])
	}
	return types
}

// cell takes a value with its length before it.
func (r *reader) cell() (value []byte, null bool) {
	size := r.int32()
	if size == nullSize {
		return nil, true
	}
	return r.take(size), false
}

// whole reports whether the fields taken were exactly the message.
func (r *reader) whole() bool { return !r.broken && len(r.rest) == 0 }
