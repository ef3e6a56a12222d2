package testdb_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sqlward/sqlward/test/testdb"
)

var everyKind = slices.Concat(testdb.AllPostgres, testdb.AllMySQL)

func TestFreshShopIsIndependent(t *testing.T) {
	testdb.Each(t, everyKind, func(t *testing.T, server *testdb.Server) {
		const count = "SELECT count(*) FROM payments"
		fresh := server.FreshShop(t)
		fresh.Exec(t, "DELETE FROM payments WHERE id > 10")
		if got := fresh.Value(t, count); got != "10" {
			t.Errorf("the copy has %s payments, want 10", got)
		}
		if got := server.Shop().Value(t, count); got != "100" {
			t.Errorf("the shared shop has %s payments, want 100", got)
		}
	})
}

func TestRowsTellNullFromEmptyAndReportLateErrors(t *testing.T) {
	testdb.Each(t, everyKind, func(t *testing.T, server *testdb.Server) {
		db := server.Empty(t)
		rows := db.Rows(t, "CREATE TABLE t (a text, b text); INSERT INTO t VALUES ('', NULL); SELECT * FROM t")
		if len(rows) != 1 || !slices.Equal(rows[0], []string{"", testdb.Null}) {
			t.Errorf("got %q", rows)
		}
		if db.Run(t.Context(), "SELECT 1; SELECT * FROM missing") == nil {
			t.Error("the second statement's error was lost")
		}
	})
}

func TestPostgresOffersTLS(t *testing.T) {
	testdb.Each(t, testdb.AllPostgres, func(t *testing.T, server *testdb.Server) {
		conn, err := pgconn.Connect(t.Context(), strings.Replace(server.Shop().URL(), "sslmode=disable", "sslmode=require", 1))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close(t.Context())
	})
}
