package console_test

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

func TestActivityIsFilteredAndGrouped(t *testing.T) {
	s := startSite(t, sharedShop(t), "")
	p := signIn(t, s.link())
	s.query("SELECT 1 AS was_allowed")
	s.query("SELECT id AS was_refused FROM customers WHERE ssn = 'x'")
	s.query("SELECT 1/0 AS has_failed")
	s.propose(map[string]any{"sql": "UPDATE products SET name = 'was_asked' WHERE id = 1"})
	s.AwaitAudit(t, func(r harness.Record) bool { return r.Tool == "propose_change" })
	p.await("/", "propose_change")
	wantAll(t, words(p.await("/", "was_asked")), "Allowed 2 Refused 1", "analyst MCP", "proposer MCP")

	all := []string{"was_allowed", "was_refused", "has_failed", "was_asked", "signed in"}
	for query, want := range map[string]string{
		"status=allowed": "was_allowed", "status=refused": "was_refused", "status=failed": "has_failed", "status=asked": "was_asked",
		"status=person": "signed in", "role=proposer": "was_asked", "q=SENSITIVE_USE&role=analyst&connection=shop": "was_refused",
		"q=%25": "Nothing matches", "q=%00%ff&session=%00": "Nothing matches",
	} {
		shown := words(p.get("/?" + query))
		wantAll(t, shown, want)
		for _, other := range all {
			if other != want {
				wantNone(t, shown, other)
			}
		}
	}
}

func TestACallShowsWhatWasSharedAtTheTimeAndNoRows(t *testing.T) {
	s := startSite(t, sharedShop(t), "")
	p := signIn(t, s.link())
	wantAll(t, s.query("SELECT name AS earlier, email FROM customers WHERE id = 7"), "Customer 7")
	p.post("/access/mark", "connection", "shop", "database", "shop", "schema", "public", "table", "customers", "column", "name", "mask", "redact")
	s.query("SELECT name AS later FROM customers WHERE id = 7")
	p.post("/access/stop")
	s.query("SELECT 1 AS too_late")

	earlier := words(p.await(p.entry("earlier"), `"rows":[…`))
	wantAll(t, earlier, `{"sql":"SELECT name AS earlier, email FROM customers WHERE id = 7"}`, "1 row in", "Sharing On", "customers.email (pseudonym)")
	wantNone(t, earlier, "customers.name (redact)")
	p.await(p.entry("later"), "customers.name (redact)")
	wantAll(t, words(p.await(p.entry("too_late"), "Sharing Off")), "not_shared")

	wantNone(t, string(s.AuditText(t)), `\"columns\"`)
	for _, name := range []string{"state.db", "state.db-wal"} {
		stored, err := os.ReadFile(filepath.Join(s.StateDir, name))
		if err != nil {
			t.Fatal(err)
		}
		wantNone(t, string(stored), "Customer 7", "anon_")
	}
}

func TestWhatAnAgentWroteStaysText(t *testing.T) {
	const markup, shown = "\"><b id=agent>\u202e\u200b\x1b", `"><b id=agent><U+202E><U+200B><U+001B>`
	s := startSite(t, testdb.Get(t, testdb.Postgres18).FreshShop(t), "")
	p := signIn(t, s.link())
	proposal := s.propose(map[string]any{"sql": "UPDATE products SET name = $1 || '" + markup + "' WHERE id = 1", "params": []string{markup}, "reason": markup})
	s.call("analyst", "describe_table", map[string]any{"table": markup})

	for name, page := range map[string]string{
		"activity":  p.await("/", "describe_table"),
		"call":      p.get(p.entry("propose_change")),
		"proposals": p.get("/proposals"),
		"dry run":   p.post(proposal + "/dry-run"),
		"rejection": p.post(proposal+"/reject", "reason", markup),
	} {
		t.Run(name, func(t *testing.T) {
			wantNone(t, page, "<b id=agent", "\u202e", "\u200b", "\x1b")
			wantAll(t, strings.ReplaceAll(words(page), " <U+", "<U+"), shown)
		})
	}
}

func TestPresentingKeepsValuesFromTheBrowser(t *testing.T) {
	testdb.Each(t, engines, func(t *testing.T, server *testdb.Server) {
		s := startSite(t, server.Shop(), "")
		p := signIn(t, s.link())
		placeholder := "?"
		if server.Kind.IsPostgres() {
			placeholder = "$1"
		}
		proposal := s.propose(map[string]any{
			"sql": "UPDATE products SET name = " + placeholder + ", price = 86753.09 WHERE name = 'Product 4' /* zq-remark */", "params": []string{"zq-parameter"}, "reason": "zq-reason",
		})
		unread := s.propose(map[string]any{"sql": "DELETE 'zq-unread'"})
		s.query("SELECT concat('zq-literal', name) FROM suppliers")
		s.query("SELECT FROM WHERE 'zq-unparsable'")
		values := []string{"zq-unread", "zq-parameter", "86753.09", "Product 4", "zq-remark", "zq-reason", "zq-literal", "zq-unparsable"}
		paths := []string{"/", "/proposals", proposal, unread, p.entry("zq-unparsable"), p.entry("zq-literal"), p.entry("propose_change")}
		p.post(proposal + "/dry-run")
		p.await(p.entry("zq-literal"), `"rows":[…`)
		everything := func() (text string) {
			for _, path := range paths {
				text += p.get(path)
			}
			return text + p.post("/try", "role", "analyst", "sql", "SELECT name FROM products WHERE id = 4")
		}

		wantAll(t, everything(), values...)
		p.post("/preferences", "presenting", "on")
		presented := everything()
		wantNone(t, presented, values...)
		wantAll(t, words(presented), "price = ? WHERE name = ?")
	})
}

func TestCommitIsBoundToTheDryRunOnScreen(t *testing.T) {
	db := testdb.Get(t, testdb.Postgres18).FreshShop(t)
	s := startSite(t, db, "")
	p, colleague := signIn(t, s.link()), signIn(t, s.link())
	proposal := s.propose(map[string]any{"sql": "UPDATE products SET price = price + 1 WHERE id = 2"})
	const dryRunID = `name="dry_run" value="(\w+)"`

	wantAll(t, p.post(proposal+"/commit"), `id="problem"`)
	onScreen := find(t, p.post(proposal+"/dry-run"), dryRunID)
	db.Exec(t, "UPDATE products SET price = 100 WHERE id = 2")
	newer := find(t, colleague.post(proposal+"/dry-run"), dryRunID)

	wantAll(t, words(p.post(proposal+"/commit", "dry_run", onScreen)), "Nothing was committed")
	wantAll(t, words(colleague.post(proposal+"/commit", "dry_run", newer)), "The change is committed")
	wantAll(t, words(p.post(proposal+"/commit", "dry_run", newer)), "not waiting")
	if price := db.Value(t, "SELECT price FROM products WHERE id = 2"); price != "101.00" {
		t.Errorf("the price is %s", price)
	}
}

func TestTheAgentReadsTheReasonForARejection(t *testing.T) {
	s := startSite(t, sharedShop(t), "")
	proposal := s.propose(map[string]any{"sql": "DELETE FROM products WHERE id = 20"})
	signIn(t, s.link()).post(proposal+"/reject", "reason", "we still sell it")
	wantAll(t, s.call("proposer", "check_proposal", map[string]any{"id": filepath.Base(proposal)}), `"rejected"`, "we still sell it")
	s.AwaitAudit(t, func(r harness.Record) bool { return r.Outcome == "rejected" && r.Person != "" })
}

func TestTryItRunsReadsAndOnlyJudgesChanges(t *testing.T) {
	testdb.Each(t, engines, func(t *testing.T, server *testdb.Server) {
		db := server.FreshShop(t)
		p := signIn(t, startSite(t, db, "").link())
		const change = "UPDATE products SET price = 0 WHERE id = 2"
		for _, c := range []struct {
			role, sql, params string
			want              []string
		}{
			{"analyst", "SELECT email AS contact, name FROM customers WHERE id = 7", "", []string{"Verdict allowed", "customers.email pseudonym", "anon_", "Customer 7"}},
			{"analyst", "SELECT id FROM customers WHERE email = 'a'", "", []string{"Verdict refused", "sensitive_use"}},
			{"analyst", "SELECT count(DISTINCT e.id) FROM events e", "", []string{"Verdict refused", "full_scan"}},
			{"analyst", "SELECT 1", "[1,", []string{"JSON array"}},
			{"analyst", change, "", []string{"Verdict refused", "write_denied"}},
			{"proposer", change, "", []string{"Verdict needs approval", "only judged"}},
			{"writer", change, "", []string{"Verdict allowed", "only judged"}},
		} {
			shown := words(p.post("/try", "role", c.role, "sql", c.sql, "params", c.params))
			wantAll(t, shown, c.want...)
			wantNone(t, shown, "zq7")
		}
		wantAll(t, words(p.get("/proposals")), "Nothing is waiting")
		if price := db.Value(t, "SELECT price FROM products WHERE id = 2"); price != "5.00" {
			t.Errorf("the price is %s", price)
		}
	})
}

func TestAccessNarrowsToDatabasesThenTables(t *testing.T) {
	s := startSite(t, sharedShop(t), "")
	p := signIn(t, s.link())
	place := func(schema, table, shared string) string {
		return words(p.post("/access/place", "connection", "shop", "database", "shop", "schema", schema, "table", table, "shared", shared))
	}
	readable := func(want string) {
		t.Helper()
		var got []string
		for _, table := range []string{"orders", "products"} {
			if strings.Contains(s.query("SELECT id FROM "+table+" LIMIT 1"), `"rows"`) {
				got = append(got, table)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("the agent reads %q, want %q", got, want)
		}
	}
	wantNone(t, p.get("/access"), "vault")
	place("public", "orders", "false")
	readable("products")
	place("", "", "false")
	readable("")
	wantAll(t, place("public", "orders", "true"), "Only what is ticked")
	readable("orders")
	wantAll(t, place("public", "vault", "true"), "Nothing was changed")
	wantNone(t, place("", "", "true"), "Only what is ticked")
	readable("orders products")

	p.post("/access/switch", "connection", "shop", "position", "off")
	readable("")
	wantAll(t, words(p.post("/access/switch", "connection", "shop", "position", "today", "zone", "540")), "15:00:00 UTC", "products")
	readable("orders products")
}

func TestConnectAppliesAnEntryOnlyFromThisMachine(t *testing.T) {
	s := startSite(t, sharedShop(t), "")
	p := signIn(t, s.link())
	settings := filepath.Join(s.home, ".cursor", "mcp.json")
	page := p.get("/connect?client=cursor&role=proposer")
	wantAll(t, words(page), settings, `"--role", "proposer"`, "Add to Cursor")
	wantNone(t, page, harness.Secret("proposer"))

	form, afar := p.form("client", "cursor", "role", "proposer"), http.Header{"X-Forwarded-For": {"192.0.2.1"}}
	wantNone(t, p.send("/connect?client=cursor", nil, afar).body, "Add to Cursor")
	wantAll(t, words(p.send("/connect", form, afar).body), "own machine")
	wantAll(t, words(p.send("/connect", url.Values{"key": {p.key}, "client": {"cursor"}, "role": {"gone"}}, nil).body), "no such client or role")
	if _, err := os.Stat(settings); err == nil {
		t.Fatal("the entry was written")
	}

	wantAll(t, words(p.send("/connect", form, nil).body), "added to Cursor")
	written, err := os.ReadFile(settings)
	if err != nil {
		t.Fatal(err)
	}
	wantAll(t, string(written), `"proposer"`, s.ConfigFile)
	s.AwaitAudit(t, func(r harness.Record) bool { return r.Person != "" && strings.Contains(r.Reason, "Cursor") })
}

func TestAccessPagesAndSearchesManyTables(t *testing.T) {
	db := testdb.Get(t, testdb.Postgres18).Empty(t)
	db.Exec(t, `DO $$ BEGIN FOR i IN 101..220 LOOP EXECUTE format('CREATE TABLE t%s (only_in_%s int)', i, i); END LOOP; END $$`)
	const config = `{state_dir: "${STATE_DIR}", admin: {listen: "${ADMIN_ADDR}"}, connections: {many: {upstream: "${UPSTREAM_URL}"}},
  roles: {agent: {secret: agent-secret, tables: {many: ["*"]}}}}`
	s := &site{Proxy: harness.Start(t, harness.Options{Config: config, Upstream: db.URL()}), t: t}
	p := signIn(t, s.link())
	for query, want := range map[string]string{
		"": "1–50 of 120 tables", "from=100": "101–120 of 120 tables", "from=-5": "1–50 of", "from=9999": "t220", "q=ONLY_IN_217": "1 found",
		"q=absent": "No table or column here matches",
	} {
		wantAll(t, words(p.get("/access?"+query)), want)
	}
	wantAll(t, words(p.get("/")), "Allowed 0 Refused 0")
}
