package postgres_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/policy/postgres"
	"github.com/sqlward/sqlward/test/catalogs"
	"github.com/sqlward/sqlward/test/testdb"
)

var shopRules = []string{
	"customers.email=pseudonym", "customers.ssn=redact", "customers.salary=redact", "customers.birth_date=redact",
	"orders.contact_email=pseudonym", "payments.card=last4", "*.password_hash=redact",
}

const shopTables = "customers orders products suppliers kinds events payments* directory* order_totals pay_*"

// A world is a database under some sensitive rules.
type world struct {
	schema *policy.Schema
	conn   *pgconn.PgConn
}

// newWorld takes each rule as pattern=mask.
func newWorld(t testing.TB, db *testdb.Database, rules ...string) *world {
	t.Helper()
	catalog, conn := catalogs.Postgres(t, db)
	return &world{policy.NewSchema(postgres.Dialect{}, catalog, parseRules(t, rules...)), conn}
}

func parseRules(t testing.TB, rules ...string) []policy.SensitiveRule {
	t.Helper()
	var parsed []policy.SensitiveRule
	for _, rule := range rules {
		pattern, mask, _ := strings.Cut(rule, "=")
		parsed = append(parsed, policy.SensitiveRule{Column: columnPatterns(t, pattern)[0], Mask: policy.Mask(mask)})
	}
	return parsed
}

func columnPatterns(t testing.TB, list string) []policy.ColumnPattern {
	t.Helper()
	return parseAll(t, list, policy.ParseColumnPattern)
}

func parseAll[T any](t testing.TB, list string, parse func(string) (T, error)) []T {
	t.Helper()
	var all []T
	for text := range strings.FieldsSeq(list) {
		pattern, err := parse(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		all = append(all, pattern)
	}
	return all
}

func newRole(t testing.TB, mode policy.Mode, tables string) *policy.Role {
	t.Helper()
	return &policy.Role{
		Name: "agent", Mode: mode, Tables: parseAll(t, tables, policy.ParseTablePattern),
		Limits: policy.Limits{Time: 2 * time.Second, ScanRows: 100_000, IdleTransaction: time.Minute},
	}
}

func shop(t testing.TB) *world {
	t.Helper()
	return newWorld(t, testdb.Get(t, testdb.Postgres18).Shop(), shopRules...)
}

// shopRoles are those of the conformance policy.
func shopRoles(t testing.TB) map[string]*policy.Role {
	t.Helper()
	analyst, writer := newRole(t, policy.ReadOnly, shopTables), newRole(t, policy.Write, shopTables)
	analyst.Functions, writer.Functions, analyst.Catalog = []string{"with_tax", "restock"}, []string{"with_tax", "restock"}, true
	return map[string]*policy.Role{"analyst": analyst, "writer": writer, "proposer": newRole(t, policy.Confirm, shopTables)}
}

// outcome is the refusal's code, "ask", or "allow" followed by each masked position and its mask.
func outcome(v *policy.Verdict) string {
	switch v.Decision {
	case policy.Deny:
		return string(v.Refusal.Code)
	case policy.Ask:
		return "ask"
	default:
	}
	words := []string{"allow"}
	for i, output := range v.Outputs {
		if output.Mask != "" {
			words = append(words, fmt.Sprintf("%d=%s", i+1, output.Mask))
		}
	}
	return strings.Join(words, " ")
}

// check runs a table of cases, one to a line: the outcome, a bar, and the statement. Lines that start with # are comments.
// The server must be able to prepare whatever is allowed, and must describe its rows as the verdict does.
func (w *world) check(t *testing.T, role *policy.Role, cases string) {
	t.Helper()
	judge := w.schema.For(role)
	for line := range strings.Lines(cases) {
		want, sql, isCase := strings.Cut(line, "|")
		if want, sql = strings.TrimSpace(want), strings.TrimSpace(sql); !isCase || want[0] == '#' {
			continue
		}
		v := judge.Judge(policy.Request{SQL: sql, Bound: true})
		if got := outcome(v); got != want {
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

func withParams(sql string, values ...string) policy.Request {
	request := policy.Request{SQL: sql, Bound: true}
	for _, value := range values {
		request.Params = append(request.Params, policy.Param{Value: []byte(value)})
	}
	return request
}
