package mcp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/test/child"
	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

type listing struct {
	Tables     []struct{ Name string }
	Total      int
	NextOffset int `json:"next_offset"`
}

func (l listing) names() string {
	var names []string
	for _, table := range l.Tables {
		names = append(names, table.Name)
	}
	return strings.Join(names, " ")
}

func TestShopSchema(t *testing.T) {
	testdb.Each(t, servers, func(t *testing.T, s *testdb.Server) {
		eachRoute(t, harness.StartShop(t, s.Shop()), "analyst", func(t *testing.T, a *agent) {
			want := "customers directory directory_short events kinds order_totals orders " + either(s, "pay_snapshot ", "") + "payments products suppliers"
			if got := decode[listing](t, a.ask(t, "list_tables", args{})).names(); got != want {
				t.Errorf("the tables are %s", got)
			}
			lacks(t, a.ask(t, "list_tables", args{"columns": false}), "columns")
			whole := a.ask(t, "list_tables", args{})
			has(t, whole, `"name":"orders","rows":200`, `"kind":"view"`, ` -> customers(id)"`, ` PK"`, ` masked"`)
			lacks(t, whole, "vault", "hr.", "next_offset", "ticket")

			has(t, a.ask(t, "describe_table", args{"table": "directory"}), `"masked":true,"mask":"pseudonym"`)
			has(t, a.ask(t, "describe_table", args{"table": "Customers, products"}),
				`"referenced_by":["orders(customer_id) -> customers(id)"]`, `"name":"products"`, `(email) unique`)
			a.refused(t, "describe_table", args{"table": "ordres"}, "did you mean orders")
			hidden, absent := a.refused(t, "describe_table", args{"table": "vault"}), a.refused(t, "describe_table", args{"table": "vaulx"})
			if strings.ReplaceAll(hidden, "vault", "vaulx") != absent {
				t.Errorf("an ungranted table can be told from a missing one: %s / %s", hidden, absent)
			}
			a.refused(t, "describe_table", args{"table": "hr.products"}, "unknown_name")

			for text, first := range map[string]string{"custmer": "customers", "order status": "orders", "PRICE": "products", "größe": "suppliers"} {
				if got := decode[listing](t, a.ask(t, "search_schema", args{"text": text})).names(); !strings.HasPrefix(got+" ", first+" ") {
					t.Errorf("a search for %s found %s", text, got)
				}
			}
			has(t, a.ask(t, "search_schema", args{"text": "vault token"}), `{"tables":[]}`)
			has(t, a.ask(t, "infer_relationships", args{}),
				`{"from":"orders(customer_id)","to":"customers(id)"}`, `{"from":"payments(order_id)","to":"orders(id)","guess":true}`)
			has(t, a.ask(t, "list_databases", args{}), `{"databases":["shop"]}`)
			has(t, a.ask(t, "list_connections", nil), `"role":"analyst"`, `"mode":"read_only"`, `"rows":1000`, `"time":"30s"`, either(s, `"postgres"`, `"mysql"`))
		})
	})
}

func TestOddSchema(t *testing.T) {
	testdb.Each(t, servers, func(t *testing.T, s *testdb.Server) {
		db := s.Empty(t)
		quoted := strings.NewReplacer("`", either(s, `"`, "`")).Replace
		db.Exec(t, either(s, "CREATE TYPE size AS ENUM ('small', 'large'); CREATE TYPE code AS ENUM ('zq7a', 'zq7b');", "")+quoted(`
			CREATE TABLE vault (id int PRIMARY KEY);
			CREATE TABLE shelf (a int, b int, PRIMARY KEY (a, b));
			CREATE TABLE categories (id int PRIMARY KEY, parent_id int);
			CREATE TABLE items (itemid int PRIMARY KEY);
			CREATE TABLE item_state (itemid int PRIMARY KEY, region_key int);
			CREATE TABLE dim_region (region_key int PRIMARY KEY);
			CREATE TABLE `+"`order`"+` (id int PRIMARY KEY, main_category_id int, category_code varchar(9));
			CREATE TABLE `+"`Mixed Case`"+` (x int, y int, locker int,
				size `+either(s, "size", "enum('small', 'large')")+` DEFAULT 'small', secret `+either(s, "code", "enum('zq7a', 'zq7b')")+` DEFAULT 'zq7a',
				FOREIGN KEY (y, x) REFERENCES shelf (a, b), FOREIGN KEY (locker) REFERENCES vault (id));
			CREATE TABLE vault_notes (a int, b int, FOREIGN KEY (a, b) REFERENCES shelf (a, b));`)+
			either(s, `COMMENT ON TABLE shelf IS 'Warehouse locations'; CREATE INDEX ON "Mixed Case" ((secret = 'zq7a')) WHERE secret <> 'zq7b'`,
				"ALTER TABLE shelf COMMENT 'Warehouse locations'"))
		a := viaHTTP(t, startOpen(t, db), "reader")
		inJSON := strings.NewReplacer("`", either(s, `\"`, "`")).Replace

		for _, text := range []string{a.ask(t, "list_tables", args{"columns": true}), a.ask(t, "describe_table", args{"table": "mixed case"})} {
			has(t, text, inJSON("\"name\":\"`Mixed Case`\""), "(y, x) -> shelf(a, b)", "small", "large")
			lacks(t, text, "vault")
		}
		lacks(t, a.ask(t, "describe_table", args{"table": "shelf"}), "vault")
		has(t, a.ask(t, "search_schema", args{"text": "where is the warehose"}), `{"tables":[{"name":"shelf"`)
		has(t, a.ask(t, "infer_relationships", args{"table": "categories"}), inJSON(`{"relationships":[`+
			`{"from":"categories(parent_id)","to":"categories(id)","guess":true},`+
			"{\"from\":\"`order`(main_category_id)\",\"to\":\"categories(id)\",\"guess\":true}]}"))
		has(t, a.ask(t, "infer_relationships", args{"table": "item_state"}), `"to":"items(itemid)"`, `"to":"dim_region(region_key)"`)

		db.Exec(t, "CREATE TABLE latecomer (id int)")
		harness.Eventually(t, "a new table is found", func() bool {
			return strings.Contains(a.ask(t, "search_schema", args{"text": "latecomer"}), "latecomer")
		})
	})
}

func TestOtherSchemasAndDatabases(t *testing.T) {
	testdb.Each(t, servers, func(t *testing.T, s *testdb.Server) {
		home, away := s.Empty(t), s.Empty(t)
		home.Exec(t, "CREATE TABLE here (id int);"+either(s, "CREATE SCHEMA sales; CREATE TABLE sales.here (id int)", "SELECT 1"))
		away.Exec(t, "CREATE TABLE there (id int); INSERT INTO there VALUES (7)")
		grants := either(s, "here, sales.here, "+away.Name+".public.there", "here, "+away.Name+".there")
		config := strings.Replace(openConfig, `"*", "!*vault*"`, grants, 1)
		a := viaHTTP(t, harness.Start(t, harness.Options{Config: config, Upstream: home.URL()}), "reader")

		has(t, a.ask(t, "list_databases", args{}), `["`+home.Name+`","`+away.Name+`"]`)
		has(t, a.ask(t, "list_tables", args{}), either(s,
			[]string{`"name":"here"`, `"name":"sales.here"`, `"name":"there","database":"` + away.Name},
			[]string{`"name":"here"`, `"name":"` + away.Name + `.there"`})...)
		if got := decode[listing](t, a.ask(t, "list_tables", args{"database": away.Name})).names(); got != "there" {
			t.Errorf("the other database has %s", got)
		}
		has(t, a.ask(t, "describe_table", args{"table": "there"}), away.Name)
		has(t, a.ask(t, "query", args{"sql": "SELECT id FROM there", "database": away.Name}), "[[7]]")
		a.refused(t, "list_tables", args{"database": "shop"}, "shop")
		a.refused(t, "list_tables", args{"schema": "hr"}, "the schemas are: ")
	})
}

func TestFiveThousandTables(t *testing.T) {
	const count, batch = 5000, 250
	testdb.Each(t, []testdb.Kind{testdb.Postgres18, testdb.MariaDB}, func(t *testing.T, shared *testdb.Server) {
		// A MySQL catalog covers the whole server, so these tables would slow every other test on a shared one.
		s, err := testdb.Start(t.Context(), shared.Kind)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = s.Stop() })
		db := s.Empty(t)
		for first := 0; first < count; first += batch {
			var sql strings.Builder
			for i := first; i < first+batch; i++ {
				fmt.Fprintf(&sql, "CREATE TABLE t%d (id int, t%d_id int, amount int)%s;", i, i/2, either(s, "", " ENGINE=MEMORY"))
			}
			db.Exec(t, strings.TrimSuffix(sql.String(), ";"))
		}
		db.Exec(t, "CREATE TABLE invoices (id int)")
		a := viaServe(t, startOpen(t, db), "reader")

		seen := map[string]bool{}
		for page := (listing{}); len(seen) == 0 || page.NextOffset > 0; {
			text := a.ask(t, "list_tables", args{"offset": page.NextOffset, "columns": true})
			if page = decode[listing](t, text); len(text) > 32<<10 || page.Total != count+1 {
				t.Fatalf("a page has %d bytes, of %d tables in all", len(text), page.Total)
			}
			for _, table := range page.Tables {
				seen[table.Name] = true
			}
		}
		if len(seen) != count+1 {
			t.Errorf("the pages had %d tables", len(seen))
		}
		lacks(t, a.ask(t, "list_tables", args{}), "columns")
		has(t, a.ask(t, "search_schema", args{"text": "invoise"}), `{"tables":[{"name":"invoices"`)
		has(t, a.ask(t, "search_schema", args{"text": "t4321"}), `{"tables":[{"name":"t4321"`)
		has(t, a.ask(t, "search_schema", args{"text": "amount"}), `"more":4990`)
		has(t, a.ask(t, "describe_table", args{"table": "t4999"}), "t2499_id")
	})
}

func TestConnectionThatCannotBeOpened(t *testing.T) {
	closed, err := child.FreeAddr(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	config := strings.NewReplacer(
		"connections:\n", "connections:\n  down: {upstream: 'postgres://app:zq7-password@"+closed+"/x'}\n  private: {upstream: '${UPSTREAM_URL}'}\n",
		"{db: ", `{down: ["*"], db: `).Replace(openConfig)
	p := harness.Start(t, harness.Options{Config: config, Upstream: testdb.Get(t, testdb.Postgres18).Empty(t).URL()})
	eachRoute(t, p, "reader", func(t *testing.T, a *agent) {
		has(t, a.ask(t, "query", args{"sql": "SELECT 1", "connection": "db"}), "[[1]]") // it waits for the catalog, as the list does not
		text := a.ask(t, "list_connections", args{})
		got := decode[struct {
			Connections []struct{ Name, Error string }
		}](t, text).Connections
		if len(got) != 2 || got[0].Name != "down" || got[0].Error == "" || got[1].Error != "" {
			t.Errorf("got %s", text)
		}
		a.refused(t, "query", args{"sql": "SELECT 1"}, "pass connection", "down (postgres), db (postgres)")
		a.refused(t, "query", args{"sql": "SELECT 1", "connection": "down"}, "down")
		a.refused(t, "list_tables", args{"connection": "private"}, "no connection")
	})
}
