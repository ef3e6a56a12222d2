package mysql

import (
	"errors"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// sendOwn gives the server a command that no KILL QUERY may stop halfway. If it takes too long, the session ends.
func (s *session) sendOwn(command []byte) error {
	s.rowCount.lost = true
	writePacket(s.server, 0, command)
	s.watch.Begin(time.Now(), s.terms.Limits.Time)
	s.watch.End()
	return mustWork(s.server.Ask())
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
	s.rowCount.lost = true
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
