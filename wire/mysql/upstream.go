package mysql

import (
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// minPacketLimit leaves room for errors and definitions, however few bytes of rows a role may have.
const minPacketLimit = 1 << 20

// send gives the server a command that a deadline or KILL QUERY may stop, until the watch is ended.
func (s *session) send(command []byte, allowed time.Duration) error {
	writePacket(s.server, 0, command)
	s.watch.Begin(time.Now(), allowed)
	return mustWork(s.server.Ask())
}

// textCommand is valid until the scratch buffer's next use.
func (s *session) textCommand(kind byte, sql string) []byte {
	s.scratch = append(append(s.scratch[:0], kind), sql...)
	return s.scratch
}

// receive reads the server's next packet. An error packet comes as a *serverError.
func (s *session) receive() (packet, error) {
	if s.ahead > 0 {
		if err := s.receiveAhead(); err != nil {
			return packet{}, err
		}
	}
	p, err := readPacket(s.server, int(max(s.terms.Limits.Bytes, minPacketLimit)))
	switch {
	case err != nil:
		return p, breakdown{err}
	case p.size == 0:
		return p, breakdown{errBadAnswer}
	case p.isError():
		return p, decodeError(p.payload)
	}
	return p, nil
}

// receiveStart reads an answer up to its rows, which s.rows then describes. It gives the ending of that description, or of an answer without rows.
func (s *session) receiveStart(binary bool) (end ending, hasRows bool, err error) {
	p, err := s.receive()
	if err != nil {
		return end, false, err
	}
	if p.payload[0] == mysql.OK_HEADER {
		end, err = s.noteEnding(p)
		return end, false, err
	}
	s.rows.reset(binary)
	fields := reader{rest: p.payload}
	count := fields.length()
	if !fields.whole() || count == 0 {
		return end, false, breakdown{errBadAnswer}
	}
	for {
		if p, err = s.receive(); err != nil {
			return end, false, err
		}
		if p.isEOF() && uint64(len(s.rows.columns)) == count {
			end, _ = decodeEnding(p)
			return end, true, nil
		}
		if !s.rows.add(p.payload, s.output, s.hello.options.ExtendedTypes) {
			return end, false, breakdown{errBadAnswer}
		}
	}
}

// A table is a whole answer, with its values as text. s.rows describes it.
type table struct {
	rows [][]string
	ending
}

func (s *session) receiveTable(binary bool) (t table, err error) {
	var hasRows bool
	if t.ending, hasRows, err = s.receiveStart(binary); !hasRows {
		return t, err
	}
	for {
		p, err := s.receive()
		if err != nil {
			return t, err
		}
		if p.isEOF() {
			t.ending, err = s.noteEnding(p)
			return t, err
		}
		row, ok := s.rows.decode(p.payload)
		if !ok {
			return t, breakdown{errBadAnswer}
		}
		t.rows = append(t.rows, row)
	}
}

// receiveList gives pass each definition, and the EOF that ends them. Before that, counted is told how many there were.
func (s *session) receiveList(pass func([]byte), counted func(int) error) error {
	for count := 0; ; count++ {
		p, err := s.receive()
		if err == nil && p.isEOF() {
			err = counted(count)
		}
		if err != nil {
			return err
		}
		if pass(p.payload); p.isEOF() {
			return nil
		}
	}
}
