package mysql_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/test/standin"
)

func frame(payload []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(payload))), payload...)
}

// nextPacket takes a packet, which must be whole and have the given number.
func nextPacket(t testing.TB, stream []byte, sequence uint8) (payload, rest []byte) {
	t.Helper()
	if len(stream) < 4 || stream[3] != sequence || int(mysql.FixedLengthInt(stream[:3])) > len(stream)-4 {
		t.Fatalf("not packet number %d: %q", sequence, stream)
	}
	end := 4 + mysql.FixedLengthInt(stream[:3])
	return stream[4:end], stream[end:]
}

// loginPacket starts with the capabilities that drivers ask for, a packet's size and a collation.
func loginPacket(collation byte, proof []byte, rest string) []byte {
	const capabilities = mysql.CLIENT_PROTOCOL_41 | mysql.CLIENT_SECURE_CONNECTION | mysql.CLIENT_PLUGIN_AUTH | mysql.CLIENT_MULTI_STATEMENTS
	return slices.Concat(binary.LittleEndian.AppendUint32(nil, capabilities), []byte{0, 0, 0, 1, collation}, make([]byte, 23),
		[]byte(standin.User+"\x00"), mysql.PutLengthEncodedString(proof), []byte(rest))
}

// A scriptedClient logs in, and sends each command when the one before has been answered, as a driver does.
// The scripts number their prepared statements from 1, whatever the server calls them.
type scriptedClient struct {
	t         testing.TB
	collation byte
	commands  [][]byte
	// checkRow, if it is set, is given each row of a result.
	checkRow func([]mysql.FieldValue)

	turn int
	// unframed says that a command had no length of its own, after which nobody can tell which answer is whose.
	unframed bool
	last     []byte
	ids      [][]byte
	// received has the answers, without the numbers of statements.
	received []byte
}

func (c *scriptedClient) speak(heard []byte) []byte {
	if c.turn++; c.turn == 1 {
		salt := heard[4+bytes.IndexByte(heard[4:], 0)+5:]
		proof := mysql.CalcNativePassword(slices.Concat(salt[:8], salt[27:39]), []byte(standin.Password))
		packet := frame(loginPacket(c.collation, proof, mysql.AUTH_NATIVE_PASSWORD+"\x00"))
		packet[3] = 1
		return packet
	}
	if c.turn > 2 {
		c.hear(heard, false)
	}
	if c.last = nil; len(c.commands) == 0 {
		return nil
	}
	c.last, c.commands = c.commands[0], c.commands[1:]
	c.unframed = c.unframed || len(c.last) < 5 || !bytes.Equal(c.last, frame(c.last[4:]))
	if !c.unframed && len(c.last) >= 9 && c.last[4] >= mysql.COM_STMT_EXECUTE && c.last[4] <= mysql.COM_STMT_RESET {
		if index := int(binary.LittleEndian.Uint32(c.last[5:])) - 1; index >= 0 && index < len(c.ids) {
			copy(c.last[5:], c.ids[index])
		}
	}
	return c.last
}

// hear checks an answer against the grammar of its command. One more error may follow the final one, to say why the session ends.
func (c *scriptedClient) hear(heard []byte, final bool) {
	if !c.unframed && c.last != nil {
		a := answer{t: c.t, rest: heard}
		c.readAnswer(&a)
		if len(a.rest) > 0 && (!final || a.next()[0] != mysql.ERR_HEADER) {
			c.t.Fatalf("the answer to %q has more than it should: %q", c.last, heard)
		}
	}
	c.received = append(c.received, heard...)
}

func (c *scriptedClient) readAnswer(a *answer) {
	switch kind := c.last[4]; kind {
	case mysql.COM_STMT_CLOSE, mysql.COM_STMT_SEND_LONG_DATA, mysql.COM_QUIT:
	case mysql.COM_STATISTICS, mysql.COM_SET_OPTION:
		a.next()
	case mysql.COM_FIELD_LIST:
		a.list()
	case mysql.COM_STMT_PREPARE:
		c.readPrepared(a)
	default:
		for c.readResult(a, kind == mysql.COM_STMT_EXECUTE) {
		}
	}
}

func (c *scriptedClient) readPrepared(a *answer) {
	first := a.next()
	if first[0] == mysql.ERR_HEADER {
		return
	}
	if first[0] != mysql.OK_HEADER || len(first) < 9 {
		c.t.Fatalf("not the answer to a prepare: %q", first)
	}
	c.ids = append(c.ids, bytes.Clone(first[1:5]))
	clear(first[1:5])
	for _, count := range []uint64{mysql.FixedLengthInt(first[7:9]), mysql.FixedLengthInt(first[5:7])} {
		if count == 0 {
			continue
		}
		if definitions, end := a.list(); end[0] == mysql.ERR_HEADER {
			return
		} else if uint64(len(definitions)) != count {
			c.t.Fatalf("%d definitions where %d were announced", len(definitions), count)
		}
	}
}

// readResult reports whether another follows.
func (c *scriptedClient) readResult(a *answer, binary bool) (more bool) {
	end := a.next()
	if end[0] != mysql.OK_HEADER && end[0] != mysql.ERR_HEADER {
		count, _, _ := mysql.LengthEncodedInt(end)
		definitions, _ := a.list()
		if uint64(len(definitions)) != count {
			c.t.Fatalf("%d definitions where %d were announced", len(definitions), count)
		}
		var rows [][]byte
		rows, end = a.list()
		c.readRows(definitions, rows, binary)
	}
	if end[0] == mysql.OK_HEADER {
		_, _, affected := mysql.LengthEncodedInt(end[1:])
		_, _, insertID := mysql.LengthEncodedInt(end[1+affected:])
		return uint16(end[1+affected+insertID])&mysql.SERVER_MORE_RESULTS_EXISTS != 0
	}
	return end[0] == mysql.EOF_HEADER && uint16(end[3])&mysql.SERVER_MORE_RESULTS_EXISTS != 0
}

// readRows has a driver's decoder cut the rows into cells, of which only numbers have a meaning here.
func (c *scriptedClient) readRows(definitions, rows [][]byte, binary bool) {
	fields := make([]*mysql.Field, len(definitions))
	for i, definition := range definitions {
		const typeFromEnd = 6
		fields[i] = &mysql.Field{Type: mysql.MYSQL_TYPE_VAR_STRING, Flag: mysql.UNSIGNED_FLAG}
		if code := definition[len(definition)-typeFromEnd]; binary && slices.Contains(numberTypes, code) {
			fields[i].Type = code
		}
	}
	if len(fields) < 2 {
		return // none is masked, so they pass as the server sent them
	}
	for _, row := range rows {
		values, err := mysql.RowData(row).Parse(fields, binary, nil)
		if err != nil {
			c.t.Fatalf("%v, in the row %q", err, row)
		}
		if c.checkRow != nil && !bytes.Contains(c.last, []byte("SHOW WARNINGS")) {
			c.checkRow(values)
		}
	}
}

var numberTypes = []byte{
	mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_YEAR, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_LONG,
	mysql.MYSQL_TYPE_LONGLONG, mysql.MYSQL_TYPE_FLOAT, mysql.MYSQL_TYPE_DOUBLE,
}

// An answer is the packets that follow one command.
type answer struct {
	t        testing.TB
	rest     []byte
	sequence uint8
}

func (a *answer) next() (payload []byte) {
	a.sequence++
	if payload, a.rest = nextPacket(a.t, a.rest, a.sequence); len(payload) == 0 {
		a.t.Fatal("an empty packet")
	}
	return payload
}

// list takes packets up to an EOF or an error.
func (a *answer) list() (items [][]byte, end []byte) {
	for {
		payload := a.next()
		if payload[0] == mysql.ERR_HEADER || payload[0] == mysql.EOF_HEADER && len(payload) < 9 {
			return items, payload
		}
		items = append(items, payload)
	}
}
