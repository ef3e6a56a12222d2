package mysql

import (
	"bytes"
	"context"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/sqlward/sqlward/wire"
)

// ping also brings the session's status up to date.
func (s *session) ping() error {
	_, err := s.exchange([]byte{mysql.COM_PING})
	return err
}

func (s *session) relayStatistics() error {
	if err := s.sendOwn([]byte{mysql.COM_STATISTICS}); err != nil {
		return err
	}
	counters, err := s.receive()
	if err == nil {
		s.reply(counters.payload)
	}
	return err
}

// setOption turns several results for one request on or off. The server never hears of it.
func (s *session) setOption(body []byte) error {
	fields := reader{rest: body}
	option := fields.uint(2)
	if !fields.whole() || option > mysql.MYSQL_OPTION_MULTI_STATEMENTS_OFF {
		return errMalformed
	}
	s.hello.multiStatements = option == mysql.MYSQL_OPTION_MULTI_STATEMENTS_ON
	s.replyEnding(ending{afterRows: true})
	return nil
}

// reset gives the session the server's defaults, which must not outlive this call.
func (s *session) reset() error {
	s.isSetUp = false
	if _, err := s.exchange([]byte{mysql.COM_RESET_CONNECTION}); err != nil {
		return mustWork(err)
	}
	return mustWork(s.setUp())
}

// listFields is judged as the statement that tells the same.
func (s *session) listFields(ctx context.Context, body []byte) error {
	body = s.input.decode(body)
	table, _, _ := bytes.Cut(body, []byte{0})
	r, err := s.judge(ctx, wire.Request{SQL: "SHOW COLUMNS FROM " + QuoteName(string(table)), SearchPath: s.database, Params: wire.NoParams})
	if err != nil {
		return err
	}
	if err = r.statement.Start(ctx); err == nil {
		err = s.sendOwn(append([]byte{mysql.COM_FIELD_LIST}, body...))
	}
	if err == nil {
		err = s.receiveList(s.reply, func(int) error { return nil })
	}
	return s.finish(&r, err)
}
