package mysql

import (
	"errors"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/wire"
)

// minPacketLimit leaves room for errors and definitions, however few bytes of rows a role may have.
const minPacketLimit = 1 << 20

// send gives the server a command that a deadline or KILL QUERY may stop, until the watch is ended.
func (s *session) send(command []byte, allowed time.Duration) error {
	writePacket(s.server, 0, command)
	s.watch.Begin(time.Now(), allowed)
	return mustWork(s.server.Ask())
}

// sendOwn gives the server a command that no KILL QUERY may stop halfway. If it takes too long, the session ends.
func (s *session) sendOwn(command []byte) error {
	writePacket(s.server, 0, command)
	s.watch.Begin(time.Now(), s.terms.Limits.Time)
	s.watch.End()
	return mustWork(s.server.Ask())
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

// receiveStart reads an answer up to its rows, which s.rows then describes. If there are none, it gives the ending.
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

// exchange runs a command of the proxy's own.
func (s *session) exchange(command []byte) (table, error) {
	if err := s.sendOwn(command); err != nil {
		return table{}, err
	}
	return s.receiveTable(false)
}

func (s *session) ownTable(sql string) (table, error) {
	return s.exchange(s.textCommand(mysql.COM_QUERY, sql))
}

// ownRows is a Query.
func (s *session) ownRows(statements ...string) ([][]string, error) {
	last := len(statements) - 1
	for _, sql := range statements[:last] {
		s.ownAhead(sql)
	}
	t, err := s.ownTable(statements[last])
	return t.rows, err
}

// ownRowsOf is ownRows for a statement that has so many columns.
func (s *session) ownRowsOf(columns int, sql string) ([][]string, error) {
	rows, err := s.ownRows(sql)
	if err == nil && len(rows) > 0 && len(rows[0]) != columns {
		return nil, breakdown{errBadAnswer}
	}
	return rows, err
}

// ownSettings gives the values of some of the session's variables.
func (s *session) ownSettings(names ...string) ([]string, error) {
	rows, err := s.ownRowsOf(len(names), "SELECT @@session."+strings.Join(names, ", @@session.")+" LIMIT 1") // the LIMIT overrides sql_select_limit
	if err != nil {
		return nil, err
	}
	if len(rows) != 1 {
		return nil, breakdown{errBadAnswer}
	}
	return rows[0], nil
}

func (s *session) own(sql string) error {
	_, err := s.ownTable(sql)
	return err
}

// ownAhead queues a statement of ours to go out with the next command, which must be harmless if this one fails.
func (s *session) ownAhead(sql string) {
	writePacket(s.server, 0, s.textCommand(mysql.COM_QUERY, sql))
	s.ahead++
}

// receiveAhead reads the answers to ownAhead. An error ends the session, unless it only says that the server takes no writes.
func (s *session) receiveAhead() error {
	owed := s.ahead
	s.ahead = 0
	for range owed {
		_, _, err := s.receiveStart(false)
		if failure, failed := errors.AsType[*serverError](err); err != nil && (!failed || failure.number != mysql.ER_OPTION_PREVENTS_STATEMENT) {
			return breakdown{err}
		}
	}
	return nil
}

// textCommand is valid until the scratch buffer's next use.
func (s *session) textCommand(kind byte, sql string) []byte {
	s.scratch = append(append(s.scratch[:0], kind), sql...)
	return s.scratch
}

func noParams() []wire.Param { return nil }
