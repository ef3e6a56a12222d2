package console_test

import (
	"strings"
	"testing"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/install"
	"github.com/sqlward/sqlward/test/testdb"
)

func (s *site) tryShare(args string) (string, error) {
	return install.Output(sqlward(s.t, s.home, append(strings.Fields("share "+args), "--config", s.ConfigFile)...))
}

func (s *site) share(args string) string {
	s.t.Helper()
	out, err := s.tryShare(args)
	if err != nil {
		s.t.Fatal(err)
	}
	return out
}

func TestShareHoldsOnceItReturns(t *testing.T) {
	testdb.Each(t, engines, func(t *testing.T, server *testdb.Server) {
		s := startSite(t, server.Shop(), "")
		const product, order = "SELECT name FROM products WHERE id = 3", "SELECT id FROM orders LIMIT 1"
		for _, step := range []struct{ args, state, sql, answer string }{
			{"off --all", "shop: sharing is off\n", product, "not_shared"},
			{"on shop --for 1h", "shop: sharing is on until ", product, "Product 3"},
			{"off shop", "shop: sharing is off\n", product, "not_shared"},
			{"on shop --for today", " 00:00 ", product, "Product 3"},
			{"on shop", "shop: sharing is on\n", product, "Product 3"},
			{"only shop Products suppliers", ".products, ", order, "sqlward: "},
			{"mark shop products.name --mask pseudonym", "products.name is marked sensitive (pseudonym)", product, "anon_"},
			{"only shop shop", "only these are shared: shop\n", order, `"rows":[[`},
			{"widen shop", "sharing is on\n  shop.", product, "anon_"},
			{"unmark shop products.name", "shop: sharing is on\n", product, "Product 3"},
		} {
			s.share(step.args)
			wantAll(t, s.query(step.sql), step.answer)
			wantAll(t, s.share(""), step.state)
		}
		s.AwaitAudit(t, func(r harness.Record) bool { return r.Person != "" && strings.Contains(r.Reason, "no longer marked") })
	})
}

func TestShareChangesNothingOnAMistake(t *testing.T) {
	s := startSite(t, sharedShop(t), "")
	for args, want := range map[string]string{
		"of shop":                           `did you mean "o`,
		"on":                                "sqlward share on CONNECTION",
		"on shp":                            `did you mean "shop"`,
		"on shop --for soon":                "today, or a span",
		"on shop --for=":                    "today, or a span",
		"on shop --for=-1h":                 "today, or a span",
		"off":                               "or pass --all",
		"off shop --all":                    "or pass --all",
		"only shop orders prodcts":          `did you mean "products"`,
		"only shop vault":                   "no granted database or table",
		"mark shop products.nme":            `did you mean "products.name"`,
		"mark shop products.name --mask no": "no mask is named",
		"unmark shop customers.email":       "no marked column",
	} {
		if _, err := s.tryShare(args); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("share %s: got %v, want %q", args, err, want)
		}
	}
	if state := s.share(""); state != "shop: sharing is on\n" {
		t.Errorf("the state is %q", state)
	}
}

func TestShareReachesABareURL(t *testing.T) {
	home, database := t.TempDir(), sharedShop(t).URL()
	ask := func() string {
		agent := sqlward(t, home, "mcp", database)
		agent.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"query","arguments":{"sql":"SELECT 41 + 1"}}}` + "\n")
		answer, err := agent.Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(answer)
	}
	wantAll(t, ask(), "[[42]]")
	if _, err := install.Output(sqlward(t, home, "share", "off", "--all")); err != nil {
		t.Fatal(err)
	}
	wantAll(t, ask(), "not_shared")
}
