package postgres

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/test/testdb"
)

const planScanLimit = 100_000

var planLightStatements = []string{
	"SELECT * FROM events WHERE id = 123456",
	"SELECT kind, count(*) FROM events WHERE customer_id = 42 GROUP BY kind",
	"SELECT kind, count(*) FROM events WHERE id BETWEEN 1000 AND 6000 GROUP BY kind",
	"SELECT count(*) FROM events WHERE id < 60000 AND kind = 'k1'",
	"SELECT * FROM events LIMIT 10",
	"SELECT * FROM events LIMIT 10 OFFSET 50000",
	"SELECT * FROM events LIMIT 0",
	"SELECT * FROM events WHERE kind = 'k1' LIMIT 10",
	"SELECT * FROM events WHERE kind = 'k1' ORDER BY id DESC LIMIT 10",
	"SELECT * FROM events WHERE id > 200000 AND kind = 'k1' ORDER BY id LIMIT 100",
	"SELECT * FROM events ORDER BY id DESC LIMIT 20",
	"SELECT * FROM events ORDER BY customer_id, at LIMIT 20",
	"SELECT min(id), max(id) FROM events",
	"SELECT count(*) FROM (SELECT * FROM events LIMIT 5000) e",
	"SELECT customer_id, count(*) FROM events GROUP BY 1 ORDER BY 1 LIMIT 5",
	"SELECT DISTINCT customer_id FROM events ORDER BY 1 LIMIT 5",
	"SELECT id, row_number() OVER (ORDER BY id), lag(kind) OVER (ORDER BY id) FROM events LIMIT 5",
	"SELECT c.name, e.id FROM customers c JOIN events e ON e.customer_id = c.id WHERE c.id = 7",
	"SELECT count(*) FROM customers c JOIN events e ON e.id = c.id",
	"SELECT * FROM orders o JOIN events e ON e.id = o.id * 1000 WHERE e.kind = 'k1'",
	"SELECT * FROM events e JOIN customers c ON c.id = e.customer_id LIMIT 10",
	"SELECT * FROM events, products LIMIT 10",
	"SELECT * FROM customers c, LATERAL (SELECT * FROM events WHERE customer_id = c.id AND kind = 'k1' ORDER BY at LIMIT 3) e",
	"SELECT (SELECT count(*) FROM events WHERE customer_id = c.id) FROM customers c",
	"SELECT (SELECT name FROM customers WHERE id = e.customer_id) FROM events e WHERE id < 6000",
	"SELECT EXISTS (SELECT FROM events)",
	"SELECT * FROM customers c WHERE EXISTS (SELECT FROM events WHERE customer_id = c.id)",
	"SELECT EXISTS (SELECT FROM events WHERE id > c.id) FROM customers c",
	"SELECT id FROM events UNION ALL SELECT id FROM events LIMIT 10",
	"SELECT * FROM events WHERE customer_id IN (1, 2, 3) OR id = 9",
	"SELECT * FROM events WHERE kind = 'k1' AND id IN (" + strings.Repeat("1, 150000, 299999, ", 1000) + "5)",
	"SELECT count(*) FROM events TABLESAMPLE system (1) WHERE kind = 'k1'",
	"WITH RECURSIVE r AS (SELECT 1 AS id UNION SELECT e.customer_id FROM events e JOIN r USING (id)) SELECT * FROM r",
	"UPDATE events SET kind = 'k' WHERE id = 5",
	"INSERT INTO events VALUES (0, 0, 'k', now())",
}

var planHeavyStatements = []string{
	"SELECT count(*) FROM events",
	"SELECT id FROM events WHERE at = timestamp '2026-02-01 12:00'",
	"SELECT max(kind) FROM events WHERE id < 140000",
	"SELECT * FROM events WHERE id < 140000 AND at = timestamp '2026-02-01 12:00'",
	"SELECT id, (SELECT count(DISTINCT kind) FROM events) FROM products LIMIT 1",
	"SELECT kind, count(*) FROM events GROUP BY kind",
	"SELECT kind, count(*) FROM events GROUP BY kind LIMIT 1",
	"SELECT * FROM events LIMIT 5 OFFSET 250000",
	"SELECT * FROM events ORDER BY id LIMIT 5 OFFSET 250000",
	"SELECT count(*) FROM (SELECT * FROM events LIMIT (SELECT 250000)) e",
	"SELECT * FROM events ORDER BY at LIMIT 5",
	"SELECT * FROM events WHERE kind = 'none' LIMIT 5",
	"SELECT * FROM events WHERE kind = 'none' ORDER BY id LIMIT 1",
	"SELECT * FROM events WHERE upper(kind) = 'none' LIMIT 5",
	"SELECT id, count(*) OVER () FROM events LIMIT 5",
	"SELECT id FROM events WHERE kind = 'none' UNION ALL SELECT id FROM events LIMIT 5",
	"SELECT kind FROM events EXCEPT SELECT 'k1' LIMIT 1",
	"SELECT EXISTS (SELECT FROM events WHERE kind = 'none')",
	"SELECT * FROM products WHERE name NOT IN (SELECT kind FROM events WHERE id < 110000) LIMIT 1",
	"SELECT (SELECT count(*) FROM events WHERE id BETWEEN 1 AND 5000 AND kind <> o.status) FROM orders o",
	"SELECT * FROM orders o, LATERAL (SELECT sum(id) FROM events WHERE id < 5000 AND kind <> o.status) e",
	"SELECT * FROM orders o JOIN events e ON e.at = o.placed_at",
	"SELECT sum(id) FROM events WHERE customer_id < 2000 AND kind = 'k1'",
	"SELECT * FROM events TABLESAMPLE bernoulli (0.01)",
	"UPDATE events SET kind = 'k' WHERE kind = 'none'",
	"WITH gone AS (DELETE FROM events WHERE id > 5 RETURNING id) SELECT * FROM gone LIMIT 1",
	"INSERT INTO products SELECT id, kind, 1 FROM events",
}

func TestReadScansTellsHeavyPlansFromLight(t *testing.T) {
	planners := map[string]string{
		"default":  "",
		"serial":   "SET max_parallel_workers_per_gather = 0; SET random_page_cost = 1.1;",
		"parallel": "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0.001; SET max_parallel_workers_per_gather = 4;",
	}
	testdb.Each(t, testdb.AllPostgres, func(t *testing.T, server *testdb.Server) {
		catalog := judgeOfShop(t, server).Catalog()
		for planner, settings := range planners {
			for _, sql := range slices.Concat(planLightStatements, planHeavyStatements) {
				plan := server.Shop().Value(t, settings+explainPrefix+sql)
				scans, err := new(Engine).ReadScans([]byte(plan), policy.Request{}, catalog, planScanLimit)
				if err != nil {
					t.Fatal(err)
				}
				heavy := slices.ContainsFunc(scans, func(scan policy.Scan) bool { return scan.Rows > planScanLimit })
				if heavy != slices.Contains(planHeavyStatements, sql) {
					t.Errorf("%s planner, %.200s: got %v from\n%.1500s", planner, sql, scans,
						strings.Join(slices.Concat(server.Shop().Rows(t, settings+"EXPLAIN "+sql)...), "\n"))
				}
			}
		}
	})
}

func TestReadScansSizesATableThatIsNewerThanTheCatalog(t *testing.T) {
	plan := testdb.Get(t, testdb.Postgres18).Shop().Value(t, explainPrefix+"SELECT * FROM events WHERE kind = 'none'")
	scans, err := new(Engine).ReadScans([]byte(plan), policy.Request{}, &policy.Catalog{}, planScanLimit)
	if err != nil || len(scans) != 1 || scans[0].Schema != "public" || scans[0].Table != "events" || scans[0].Rows < planScanLimit {
		t.Errorf("got %v, %v", scans, err)
	}
}

func TestReadScansRejectsWhatIsNoPlan(t *testing.T) {
	for _, plan := range []string{"", "Seq Scan on events", `[{}]`, `[{"Plan": {"Plans": [null]}}]`} {
		if scans, err := new(Engine).ReadScans([]byte(plan), policy.Request{}, &policy.Catalog{}, planScanLimit); err == nil {
			t.Errorf("%q: got %v", plan, scans)
		}
	}
}

func TestRebuildPlanKeepsEveryStepAndNothingElse(t *testing.T) {
	statements := append(slices.Concat(planLightStatements, planHeavyStatements),
		`WITH "C t" AS MATERIALIZED (SELECT * FROM directory "D: 1" WHERE name = E'zq7\nSort Key: zq7') SELECT * FROM "C t"`,
		"SELECT * FROM generate_series(1, 2) g FULL JOIN (VALUES (1), (2)) v (id) ON id = g, payments ORDER BY card",
		"SELECT country, count(*), unnest(ARRAY[1]) FROM customers GROUP BY ROLLUP (country)",
		"DELETE FROM payments WHERE card = 'zq7'")
	unsafe := regexp.MustCompile(`zq7|'|(?i:width|filter|cond|key"?:|output|memory|removed|buffers|blocks|batches)`)
	testdb.Each(t, testdb.AllPostgres, func(t *testing.T, server *testdb.Server) {
		for i, sql := range statements {
			options := []string{"VERBOSE", "COSTS OFF", "ANALYZE, BUFFERS", "ANALYZE, TIMING OFF, SETTINGS"}[i%4]
			if !strings.HasPrefix(sql, "SELECT") || slices.Contains(planHeavyStatements, sql) {
				options = "VERBOSE"
			}
			original := server.Shop().Value(t, "EXPLAIN (FORMAT JSON, "+options+") "+sql)
			steps := strings.Count(original, `"Node Type"`)

			asJSON, _ := new(Engine).RebuildPlan(policy.PlanJSON, []byte(original))
			if !json.Valid(asJSON) || strings.Count(string(asJSON), `"Node Type"`) != steps || unsafe.Match(asJSON) {
				t.Errorf("%s, %.200s: got\n%s", options, sql, asJSON)
			}
			var lines []string
			for _, row := range server.Shop().Rows(t, "EXPLAIN ("+options+") "+sql) {
				if line, keep := new(Engine).RebuildPlan(policy.PlanText, []byte(row[0])); keep {
					lines = append(lines, string(line))
				}
			}
			asText := strings.Join(lines, "\n")
			if asText == "" || asText[0] == ' ' || strings.Count(asText, "->") != steps-1 || unsafe.MatchString(asText) {
				t.Errorf("%s, %.200s: want %d steps, got\n%s", options, sql, steps, asText)
			}
		}
	})
}

func TestRebuildPlanKeepsTheLayoutOfALine(t *testing.T) {
	const before = "  ->  Index Scan using orders_pkey on public.orders o  (cost=0.14..8.16 rows=1"
	const after = ") (actual time=0.010..0.011 rows=1.00 loops=1)"
	if got, _ := new(Engine).RebuildPlan(policy.PlanText, []byte(before+" width=72"+after)); string(got) != before+after {
		t.Errorf("got %q", got)
	}
}
