package catalogs

import (
	"testing"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/test/testdb"
)

// ConnectMySQL opens a session that lasts as long as the test.
func ConnectMySQL(t testing.TB, db *testdb.Database) *client.Conn {
	t.Helper()
	user, password := db.Login()
	conn, err := client.Connect(db.Addr(), user, password, db.Name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	if _, err := conn.Execute("SET NAMES utf8mb4"); err != nil {
		t.Fatal(err)
	}
	return conn
}

// MySQL loads a server's catalog with one database as the default, and opens a session.
func MySQL(t testing.TB, db *testdb.Database) (*policy.Catalog, *client.Conn) {
	t.Helper()
	return Load(t, db), ConnectMySQL(t, db)
}
