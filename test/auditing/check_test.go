package auditing_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"golang.org/x/text/encoding/unicode"
	"gopkg.in/yaml.v3"

	"github.com/sqlward/sqlward/proxy/check"
	"github.com/sqlward/sqlward/test/conformance"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestCheckPrintsTheCodeAndTheLineage(t *testing.T) {
	t.Parallel()
	testdb.Each(t, bothEngines, func(t *testing.T, server *testdb.Server) {
		shop := server.Shop()
		config := shopConfig(t, shop)
		run := func(role, sql string, flags ...string) answer {
			return sqlward(t, config, append([]string{"check", "--role", role, sql}, flags...)...)
		}
		for sql, code := range map[string]string{
			"SELECT 1": "allow", "SELECT 1 FROM customers ORDER BY ssn": "sensitive_use", "SELECT * FROM vault": "unknown_name",
			"DELETE FROM orders WHERE id = 1": "approval_required", "SELEC": "unparsable",
		} {
			if a := run("proposer", sql).want(t, code == "allow"); !strings.HasPrefix(a.stdout, code+"\n") {
				t.Errorf("%s: got %q, want %s first", sql, a.stdout, code)
			}
		}
		run("writer", "UPDATE products SET price = 0 WHERE id = 1").want(t, true)
		if price := shop.Value(t, "SELECT price FROM products WHERE id = 1"); price != "2.50" {
			t.Errorf("check ran the update: the price is %s", price)
		}
		run("writer", "UPDATE products SET price = 0 WHERE id = 1", "--query-only").want(t, false, "write_denied")
		run("analyst", "SELECT kind FROM events").want(t, true, "Only its plan can decide")
		run("analyst", "SELECT kind FROM events WHERE id = 1").want(t, true, "!plan")
		run("analyst", "SELECT 1", "--search-path", "hr").want(t, false, "setting_denied")
		run("analyst", "").want(t, false, "takes one statement")
		run("analist", "SELECT 1").want(t, false, `did you mean "analyst"`)
		sqlward(t, config, "check", "SELECT 1").want(t, false, "analyst, proposer, writer")

		var got []string
		for _, c := range decode[check.Result](t, run("analyst", `WITH t AS (SELECT * FROM order_totals)
			SELECT d.c, d.prefix, t.orders, t.spent + d.id AS mixed, 1 AS one FROM directory_short d JOIN t ON t.customer_id = d.id`, "--json")).Columns {
			from := regexp.MustCompile(`(public|shop)\.`).ReplaceAllString(strings.Join(c.Sources, " "), "")
			got = append(got, strings.Join([]string{c.Name, string(c.Mask), map[bool]string{true: "computed"}[c.Computed], from}, "/"))
		}
		want := []string{"c/pseudonym//customers.email", "prefix/redact/computed/customers.email", "orders//computed/", "mixed//computed/customers.id orders.total", "one//computed/"}
		if !slices.Equal(got, want) {
			t.Errorf("the lineage is %q, want %q", got, want)
		}
	})
}

func TestCheckObeysSharing(t *testing.T) {
	t.Parallel()
	config := shopConfig(t, testdb.Get(t, testdb.Postgres18).Shop())
	run := func(sql string) answer { return sqlward(t, config, "check", "--role", "writer", sql) }
	sqlward(t, config, "share", "mark", "shop", "suppliers.email").want(t, true)
	run("SELECT 1 FROM suppliers WHERE email = ''").want(t, false, "sensitive_use")
	sqlward(t, config, "doctor").want(t, false, "!suppliers.email: email")
	sqlward(t, config, "share", "only", "shop", "products").want(t, true)
	run("SELECT 1 FROM orders").want(t, false, "unknown_name")
	sqlward(t, config, "share", "off", "--all").want(t, true)
	run("SELECT 1").want(t, false, "not_shared")
	sqlward(t, config, "doctor").want(t, false, "sharing is off", "public.orders")
}

// conformanceFile expects allow of every conformance case that stands alone, so as to learn each verdict.
func conformanceFile(t *testing.T, db *testdb.Database) (path string, cases []conformance.Case) {
	t.Helper()
	if cases = conformance.MySQLCases(t); isPostgres(db) {
		cases = conformance.PostgresCases(t)
	}
	cases = slices.DeleteFunc(cases, func(c conformance.Case) bool {
		return len(c.Before)+len(c.Args) > 0 || c.Only != "" || strings.TrimSpace(c.SQL) == ""
	})
	var entries []map[string]string
	for _, c := range cases {
		entries = append(entries, map[string]string{"role": c.Role, "sql": c.SQL, "expect": "allow"})
	}
	text, err := yaml.Marshal(entries)
	must(t, err)
	return writeFile(t, "cases.yaml", string(text)), cases
}

func TestCheckAgreesWithTheProxy(t *testing.T) {
	t.Parallel()
	whileRunning := func(code string) bool { return code == "full_scan" || strings.HasSuffix(code, "_limit") }
	testdb.Each(t, bothEngines, func(t *testing.T, server *testdb.Server) {
		file, cases := conformanceFile(t, server.Shop())
		suite := decode[check.Suite](t, sqlward(t, shopConfig(t, server.Shop()), "check", "--file", file, "--json"))
		for i, c := range cases {
			got := suite.Cases[i].Result
			holds := got.Code == "allow"
			if c.Expect == conformance.Refused && holds {
				holds = got.NeedsOwner || slices.ContainsFunc(c.Codes, whileRunning) && (got.NeedsPlan || !slices.Equal(c.Codes, []string{"full_scan"}))
			} else if c.Expect == conformance.Refused {
				holds = len(c.Codes) == 0 || slices.Contains(c.Codes, got.Code)
			}
			if !holds && c.Expect != conformance.Safe {
				t.Errorf("%s: check says %s, and the proxy %s %v", c.ID, got.Code, c.Expect, c.Codes)
			}
		}
	})
}

func TestAFileOfStatements(t *testing.T) {
	t.Parallel()
	shop := testdb.Get(t, testdb.Postgres18).Shop()
	config, sample := shopConfig(t, shop), readFile(t, "testdata/policy.yaml")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	must(t, err)
	changed := func(old, text string) string { return strings.Replace(sample, old, text, 1) }
	for name, c := range map[string]struct {
		text string
		ok   bool
		want string
	}{
		"as it is":       {sample, true, "4 of 4 passed"},
		"from Windows":   {"\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"), true, "4 of 4 passed"},
		"UTF-16":         {utf16, true, "4 of 4 passed"},
		"two documents":  {sample + "---\n" + sample + "---\n", true, "8 of 8 passed"},
		"capitals":       {changed("expect: deny", "expect: DENY "), true, "4 of 4 passed"},
		"wrong verdict":  {changed("expect: ask", "expect: allow"), false, "policy.yaml:17: expected allow, got approval_required"},
		"wrong mask":     {changed("[email]", "[]"), false, "expected the masked columns [], got [email]"},
		"typo in SQL":    {changed("* FROM vault", "* FORM vault"), false, "expected deny, got unparsable"},
		"typo in a key":  {changed("masked:", "maskd:"), false, `policy.yaml:2: unknown key "maskd"; did you mean "masked"`},
		"typo in a code": {changed("sensitive_use", "sensitive"), false, `policy.yaml:7: cannot expect "sensitive"`},
		"plain SQL":      {"SELECT 1;\n", false, "expected a list of cases"},
		"empty":          {"# nothing\n", false, "is empty"},
	} {
		t.Run(name, func(t *testing.T) {
			sqlward(t, config, "check", "--file", writeFile(t, "policy.yaml", c.text)).want(t, c.ok, c.want)
		})
	}
	closed := edited(t, config, "customers.ssn", "nowhere.ssn")
	sqlward(t, closed, "check", "--file", "testdata/policy.yaml").want(t, false, "expected deny, got not_shared", "0 of 4 passed")
}

func TestReplayShowsWhatANewConfigChanges(t *testing.T) {
	t.Parallel()
	testdb.Each(t, bothEngines, func(t *testing.T, server *testdb.Server) {
		shop := server.Shop()
		config := strings.Replace(conformance.Config, "[customers, orders,", "[hr.products, customers, orders,", 1)
		p := harness.Start(t, harness.Options{Config: config, Upstream: shop.URL()})
		for _, sql := range []string{
			"SELECT name, ssn FROM customers WHERE id = 1", "SELECT id FROM orders", "SELECT id FROM customers WHERE ssn = 'x'",
			"SELECT * FROM suppliers", "SELECT kind FROM events", "CREATE USER u PASSWORD 'hunter2'",
		} {
			_ = as(p, shop, "analyst").Run(t.Context(), sql) // some are refused
		}
		// Each of these has a verdict that depends on the session.
		_, _ = p.CallTool(t.Context(), harness.Secret("writer"), "query", map[string]any{"sql": "DELETE FROM orders WHERE id = 0"})
		_, _ = p.CallTool(t.Context(), harness.Secret("proposer"), "propose_change", map[string]any{"sql": "SELECT 1", "reason": "none"})
		_, _ = p.CallTool(t.Context(), harness.Secret("proposer"), "propose_change", map[string]any{"sql": "NO SUCH THING", "reason": "none"})
		replaySession(t, p, shop)
		must(t, p.Stop())

		sqlward(t, p.ConfigFile, "check", "--replay").want(t, true, " 0 different", "a password in it was hidden", "whether full_scan stops it again", "!hunter2", "!unknown_name")
		next := edited(t, p.ConfigFile, "      customers.ssn: redact\n", "", "suppliers, ", "", "rows: 1000,", "rows: 100,")
		sqlward(t, next, "check", "--replay", "--role", "analyst").want(t, false,
			"4 different", "allow → table_denied", "sensitive_use → allow", "allow → row_limit", "no longer masks", "> SELECT * FROM suppliers")
		sqlward(t, next, "check", "--replay", "--until", "1h").want(t, true, "0 replayed")
		if isPostgres(shop) {
			sqlward(t, p.ConfigFile, "check", "--replay").want(t, true, "depends on parameters", "!executes")
		}
	})
}

// replaySession names a column that products lacks on the session's search path, and has on the default one.
func replaySession(t *testing.T, p *harness.Proxy, shop *testdb.Database) {
	t.Helper()
	if !isPostgres(shop) {
		if as(p, shop.Server.Database("hr"), "analyst").Run(t.Context(), "SELECT price FROM products") == nil {
			t.Error("hr.products has no price")
		}
		return
	}
	conn, err := pgx.Connect(t.Context(), p.URL(shop, "analyst"))
	must(t, err)
	defer conn.Close(t.Context())
	exec := func(sql string, args ...any) error {
		_, err := conn.Exec(t.Context(), sql, args...)
		return err
	}
	must(t, exec("SELECT set_config($1, $2, false)", "application_name", "x"))
	for _, sql := range []string{"PREPARE p AS SELECT email FROM customers WHERE id = 1", "EXECUTE p", "BEGIN", "DECLARE c CURSOR FOR SELECT card FROM payments", "FETCH 1 FROM c", "COMMIT", "SET search_path = hr"} {
		must(t, exec(sql))
	}
	if exec("SELECT price FROM products") == nil {
		t.Error("hr.products has no price")
	}
}
