// Package catalogs holds real catalogs, roles and tables of cases for the tests of the policy package, which may not import the proxy.
package catalogs

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/test/testdb"
)

// Postgres loads a database's catalog as a connection's default, and opens a session.
func Postgres(t testing.TB, db *testdb.Database) (*policy.Catalog, *pgconn.PgConn) {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), db.URL())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.WithoutCancel(t.Context())) })
	return Load(t, db), conn
}
