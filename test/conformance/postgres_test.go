package conformance_test

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sqlward/sqlward/test/conformance"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestPostgres(t *testing.T) {
	testdb.Each(t, testdb.AllPostgres, func(t *testing.T, server *testdb.Server) {
		shop := server.FreshShop(t)
		suite{
			cases:   conformance.PostgresCases(t),
			flavour: shop.Value(t, "SELECT CASE WHEN current_setting('server_version_num')::int >= 170000 THEN 'pg17' ELSE '' END"),
			connect: connectPostgres,
			schemaQueries: []string{
				"SELECT relname, relacl FROM pg_class ORDER BY oid",
				"SELECT attrelid, attname, atttypid FROM pg_attribute WHERE attrelid >= 'customers'::regclass ORDER BY 1, attnum",
				"SELECT last_value, is_called, (SELECT count(*) FROM pg_largeobject_metadata) FROM ticket",
			},
		}.run(t, shop)
	})
}

type postgresSession struct {
	conn    *pgconn.PgConn
	notices []string // since the last answer
}

func connectPostgres(ctx context.Context, url string) (session, error) {
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	s := &postgresSession{}
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) {
		s.notices = append(s.notices, n.Message, n.Detail, n.Hint, n.Where, n.InternalQuery)
	}
	s.conn, err = pgconn.ConnectConfig(ctx, config)
	return s, err
}

func (s *postgresSession) text(ctx context.Context, sql string) answer {
	var a answer
	if isCopy(sql) {
		var data bytes.Buffer
		_, err := s.conn.CopyTo(ctx, &data, sql)
		a.rows = [][][]byte{{data.Bytes()}}
		return s.finish(a, err)
	}
	results := s.conn.Exec(ctx, sql)
	for results.NextResult() {
		_ = a.readPostgres(results.ResultReader()) // results.Close reports the same error
	}
	return s.finish(a, results.Close())
}

// prepared asks for binary results, so that the two runs of a case cover both formats.
func (s *postgresSession) prepared(ctx context.Context, sql string, args []string) answer {
	if isCopy(sql) { // pgconn has no prepared COPY
		return s.text(ctx, sql)
	}
	params := make([][]byte, len(args))
	for i, arg := range args {
		params[i] = []byte(arg)
	}
	var a answer
	err := a.readPostgres(s.conn.ExecParams(ctx, sql, params, nil, nil, []int16{pgtype.BinaryFormatCode}))
	return s.finish(a, err)
}

func isCopy(sql string) bool {
	return strings.HasPrefix(sql, "COPY ")
}

// readPostgres keeps the rows that precede an error, since they could leak too.
func (a *answer) readPostgres(result *pgconn.ResultReader) error {
	for _, field := range result.FieldDescriptions() {
		a.columns = append(a.columns, field.Name)
	}
	for result.NextRow() {
		row := make([][]byte, len(result.Values()))
		for i, cell := range result.Values() {
			row[i] = bytes.Clone(cell)
		}
		a.rows = append(a.rows, row)
	}
	_, err := result.Close()
	return err
}

func (s *postgresSession) finish(a answer, err error) answer {
	a.err, a.asides, s.notices = err, s.notices, nil
	if reply, ok := errors.AsType[*pgconn.PgError](err); ok {
		a.errorCode, a.errorMessage = reply.Code, reply.Message
		a.asides = append(a.asides, reply.Detail, reply.Hint, reply.Where, reply.InternalQuery)
	}
	return a
}

func (s *postgresSession) close(ctx context.Context) {
	_ = s.conn.Close(ctx)
}
