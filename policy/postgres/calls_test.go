package postgres_test

import (
	"strings"
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/test/catalogs"
	"github.com/sqlward/sqlward/test/testdb"
)

// Other tests hold that the lists name every function. This one holds that the verdict on a real call follows them.
func TestACallOfEachBuiltInIsAllowedOrDeniedByName(t *testing.T) {
	testdb.Each(t, testdb.AllPostgres, func(t *testing.T, server *testdb.Server) {
		db := server.Empty(t)
		role := catalogs.NewRole(t, policy.ReadOnly, "*")
		role.Catalog = true
		judge, allowed := newWorld(t, db).schema.For(role), 0
		calls := db.Rows(t, `SELECT proname, format('SELECT %s.%I(%s)', pronamespace::regnamespace, proname,
			(SELECT string_agg(format('NULL::%s', t::regtype), ', ' ORDER BY n) FROM unnest(proargtypes) WITH ORDINALITY a (t, n)))
			FROM pg_proc WHERE proname NOT IN ('current_setting', 'set_config')`)
		for _, call := range calls {
			switch v := judge.Judge(catalogs.WithParams(call[1])); {
			case v.Decision == policy.Allow:
				allowed++
			case v.Refusal.Code != policy.FunctionDenied || !strings.Contains(v.Refusal.Reason, call[0]+" is not allowed: it "):
				t.Errorf("%s: %v", call[1], v.Refusal)
			}
		}
		t.Logf("%d of %d are allowed", allowed, len(calls))
	})
}
