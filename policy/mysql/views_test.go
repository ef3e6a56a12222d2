package mysql_test

import (
	"strings"
	"testing"

	"github.com/sqlward/sqlward/policy/mysql"
	"github.com/sqlward/sqlward/test/catalogs"
	"github.com/sqlward/sqlward/test/testdb"
)

// These views read tables that no catalog shows, so they can't be bound.
func TestTheViewsOfMySQLsInformationSchemaCanBeTranslated(t *testing.T) {
	testdb.Each(t, []testdb.Kind{testdb.MySQL84, testdb.MySQL9}, func(t *testing.T, server *testdb.Server) {
		conn, views := catalogs.ConnectMySQL(t, server.Shop()), 0
		for _, row := range server.Shop().Rows(t, "SHOW TABLES FROM information_schema") {
			shown, err := conn.Execute("SHOW CREATE TABLE information_schema." + row[0])
			if err != nil {
				t.Fatal(err)
			}
			statement, _ := shown.GetString(0, 1)
			if _, query, isView := strings.Cut(statement, "` AS "); isView {
				views++
				if _, refusal := (mysql.Dialect{}).Translate(query); refusal != nil {
					t.Errorf("%s: %s", row[0], refusal.Reason)
				}
			}
		}
		if t.Logf("%d views", views); views < 40 {
			t.Error("too few views were found")
		}
	})
}
