package conformance_test

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"strconv"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/sqlward/sqlward/test/conformance"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestMySQL(t *testing.T) {
	testdb.Each(t, testdb.AllMySQL, func(t *testing.T, server *testdb.Server) {
		shop := server.Shop() // the cases name the databases, so a copy will not do
		suite{
			cases:   conformance.MySQLCases(t),
			flavour: shop.Value(t, "SELECT IF(version() LIKE '%MariaDB%', 'mariadb', 'mysql')"),
			connect: connectMySQL,
			schemaQueries: []string{
				"SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'shop' ORDER BY 1, 2",
				"SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'hr' ORDER BY 1, 2",
			},
		}.run(t, shop)
	})
}

// A mysqlSession holds one connection, because a pool would hide its loss by opening another.
type mysqlSession struct {
	pool *sql.DB
	conn *sql.Conn
}

func connectMySQL(ctx context.Context, address string) (session, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	pool, err := testdb.OpenMySQL(u)
	if err != nil {
		return nil, err
	}
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return mysqlSession{pool, conn}, nil
}

func (s mysqlSession) text(ctx context.Context, query string) answer {
	return mysqlAnswer(s.conn.QueryContext(ctx, query))
}

func (s mysqlSession) prepared(ctx context.Context, query string, args []string) answer {
	statement, err := s.conn.PrepareContext(ctx, query)
	if err != nil {
		return mysqlAnswer(nil, err)
	}
	defer statement.Close()
	params := make([]any, len(args))
	for i, arg := range args {
		params[i] = arg
	}
	return mysqlAnswer(statement.QueryContext(ctx, params...))
}

func mysqlAnswer(results *sql.Rows, err error) answer {
	a := answer{err: err}
	if err == nil {
		a.columns, a.rows, a.err = testdb.ReadMySQL(results)
	}
	if reply, ok := errors.AsType[*mysql.MySQLError](a.err); ok {
		a.errorCode, a.errorMessage = strconv.Itoa(int(reply.Number)), reply.Message
	}
	return a
}

func (s mysqlSession) close(context.Context) {
	_ = s.conn.Close()
	_ = s.pool.Close()
}
