package postgres_test

import (
	"strings"
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/test/catalogs"
)

func TestAPlanIsAskedForUnlessTheCatalogProvesTheBound(t *testing.T) {
	judge := shop(t).schema.For(catalogs.ShopRoles(t)["writer"])
	for sql, want := range map[string]bool{
		"SELECT count(*) FROM orders":                                                        false,
		"SELECT * FROM events WHERE id = $1":                                                 false,
		"SELECT * FROM events WHERE 5 = id AND kind <> ''":                                   false,
		"SELECT * FROM events WHERE id IN (1, 2, $1)":                                        false,
		"SELECT * FROM events WHERE id >= 10 AND id < 110":                                   false,
		"SELECT 1 FROM orders o LEFT JOIN events e ON e.id = o.product_id WHERE o.id = 1":    false,
		"SELECT 1 FROM events a JOIN events b USING (id) WHERE a.id = 1":                     false,
		"UPDATE events SET kind = 'a' WHERE id = 1":                                          false,
		"INSERT INTO events (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET kind = 'a'":       false,
		"EXPLAIN TABLE events":                                                               false,
		"PREPARE p AS TABLE events":                                                          false,
		"SELECT * FROM events WHERE id = 1 OR true":                                          true,
		"SELECT * FROM events WHERE id = $1::integer":                                        false,
		"SELECT * FROM events WHERE id = $1::numeric":                                        true,
		"SELECT * FROM events WHERE id = 1.5":                                                true,
		"SELECT * FROM events WHERE id = id":                                                 true,
		"SELECT * FROM events WHERE id NOT IN (1)":                                           true,
		"SELECT * FROM events WHERE id BETWEEN 1 AND 200000":                                 true,
		"SELECT * FROM events WHERE id NOT BETWEEN 1 AND 2":                                  true,
		"SELECT * FROM events WHERE id BETWEEN $1 AND $2":                                    true,
		"SELECT * FROM events WHERE customer_id = 1":                                         true,
		"SELECT 1 FROM events e LEFT JOIN orders o ON e.id = 1":                              true,
		"SELECT 1 FROM events e FULL JOIN orders o ON e.id = o.id AND o.id = 1":              true,
		"SELECT 1 FROM events e JOIN orders o ON e.id = o.id":                                true,
		"SELECT 1 FROM events e WHERE EXISTS (SELECT FROM events WHERE e.id = 1 AND id = 1)": true,
		"DELETE FROM events WHERE kind = 'a'":                                                true,
		"COPY events TO STDOUT":                                                              true,
	} {
		if v := judge.Judge(policy.Request{SQL: sql}); v.NeedsPlan != want || v.Decision != policy.Allow {
			t.Errorf("%s: NeedsPlan is %v (%v)", sql, v.NeedsPlan, v.Refusal)
		}
	}
}

func TestScansOfOneTableCountTogether(t *testing.T) {
	judge := shop(t).schema.For(catalogs.ShopRoles(t)["analyst"])
	scans := func(tables ...string) (all []policy.Scan) {
		for _, table := range tables {
			all = append(all, policy.Scan{Schema: "public", Table: table, Rows: 60_000})
		}
		return all
	}
	if refusal := judge.CheckScans(scans("events", "orders")); refusal != nil {
		t.Error(refusal)
	}
	for want, read := range map[string][]policy.Scan{
		"rows of payments (":              scans("payments_old", "payments_new"),
		"indexed column: customer_id, id": scans("events", "events"),
		"a table beneath":                 scans("vault", "vault"),
	} {
		if refusal := judge.CheckScans(read); refusal == nil || !strings.Contains(refusal.Reason, want) {
			t.Errorf("got %v, want it to say %q", refusal, want)
		}
	}
}

func TestMemoryGrowsNoFasterThanTheStatement(t *testing.T) {
	catalogs.WantLinearMemory(t, shop(t).schema.For(catalogs.ShopRoles(t)["writer"]))
}

func TestTheCostOfANameDoesNotGrowWithTheList(t *testing.T) {
	catalogs.WantLongListsSearched(t, shop(t).schema.For(catalogs.ShopRoles(t)["writer"]))
}

func BenchmarkJudge(b *testing.B) {
	catalogs.BenchmarkJudge(b, shop(b).schema.For(catalogs.ShopRoles(b)["writer"]))
}

func TestAShortTextThatStandsForAHugeOneIsRefused(t *testing.T) {
	judge := shop(t).schema.For(catalogs.ShopRoles(t)["analyst"])
	nested := "SELECT 1"
	for range 40 {
		nested = "WITH RECURSIVE r (a, b) AS (SELECT NULL, NULL UNION ALL SELECT (" + nested + "), a FROM r) SELECT 1 FROM r"
	}
	for _, sql := range []string{
		"WITH c0 AS (TABLE orders)" + catalogs.Repeated(60, ", c%[2]d AS (SELECT *, * FROM c%[1]d)") + " SELECT 1",
		"WITH RECURSIVE " + catalogs.Repeated(20_000, "c%d AS (TABLE c%d), ") + "c20000 AS (SELECT) SELECT",
		nested,
	} {
		if v := judge.Judge(catalogs.WithParams(sql)); catalogs.Outcome(v) != "unparsable" {
			t.Errorf("%.60s: %s", sql, catalogs.Outcome(v))
		}
	}
}
