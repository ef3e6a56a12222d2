package postgres_test

import (
	"testing"

	"github.com/sqlward/sqlward/policy/postgres"
	"github.com/sqlward/sqlward/test/catalogs"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestTheServersOwnViewsCanBeTraced(t *testing.T) {
	testdb.Each(t, testdb.AllPostgres, func(t *testing.T, server *testdb.Server) {
		catalog, _ := catalogs.Postgres(t, server.Shop())
		catalogs.TraceSystemViews(t, postgres.Dialect{}, catalog, server.Shop().Rows(t, `SET search_path = '';
			SELECT schemaname, viewname, definition FROM pg_views WHERE schemaname IN ('pg_catalog', 'information_schema')`))
	})
}
