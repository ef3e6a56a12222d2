package postgres_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/postgres"
	"github.com/sqlward/sqlward/test/catalogs"
	"github.com/sqlward/sqlward/test/testdb"
)

// A world is a database under some sensitive rules.
type world struct {
	schema *policy.Schema
	conn   *pgconn.PgConn
}

// newWorld takes each rule as pattern=mask.
func newWorld(t testing.TB, db *testdb.Database, rules ...string) *world {
	t.Helper()
	catalog, conn := catalogs.Postgres(t, db)
	return &world{policy.NewSchema(postgres.Dialect{}, catalog, catalogs.Rules(t, rules...)), conn}
}

func shop(t testing.TB) *world {
	t.Helper()
	return newWorld(t, testdb.Get(t, testdb.Postgres18).Shop(), catalogs.ShopRules...)
}

// check runs a table of catalogs.Cases.
// The server must be able to prepare whatever is allowed, and must describe its rows as the verdict does.
func (w *world) check(t *testing.T, role *policy.Role, cases string) {
	t.Helper()
	judge := w.schema.For(role)
	for want, sql := range catalogs.Cases(cases) {
		v := judge.Judge(policy.Request{SQL: sql, Bound: true})
		if got := catalogs.Outcome(v); got != want {
			t.Errorf("%s\n got %s (%v), want %s", sql, got, v.Refusal, want)
		} else if v.Decision == policy.Allow && !strings.Contains(sql, ";") {
			w.checkWithServer(t, judge, sql, v)
		}
	}
}

func (w *world) checkWithServer(t testing.TB, judge *policy.Judge, sql string, v *policy.Verdict) {
	t.Helper()
	if v.Inner != "" && !v.Unchecked {
		sql = v.Inner
	}
	fields, names, err := w.describe(t.Context(), sql)
	if err != nil {
		t.Errorf("%s\n the server says: %v", sql, err)
		return
	}
	sameNames := slices.EqualFunc(v.Outputs, names, func(o policy.Output, name string) bool { return o.Name == name })
	if !judge.CheckFields(v, fields) || !v.Unchecked && !sameNames {
		t.Errorf("%s\n the server describes %q %v, the verdict %+v", sql, names, fields, v.Outputs)
	}
}

func (w *world) describe(ctx context.Context, sql string) (fields []policy.Field, names []string, err error) {
	described, err := w.conn.Prepare(ctx, "", sql, nil)
	if err != nil {
		return nil, nil, err
	}
	for _, field := range described.Fields {
		fields = append(fields, policy.Field{TableID: field.TableOID, Position: int(int16(field.TableAttributeNumber))})
		names = append(names, field.Name)
	}
	return fields, names, nil
}
