package mysql_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/test/harness"
	"github.com/sqlward/sqlward/test/testdb"
)

const events = `
CREATE TABLE events (id int PRIMARY KEY, who int NOT NULL, kind varchar(9) NOT NULL, day int NOT NULL, KEY by_who (who, day));
INSERT INTO events SELECT k, k % 500, concat('k', k % 7), k DIV 500 FROM (SELECT (a.i - 1) * 500 + b.i AS k FROM n a, n b WHERE a.i <= 80) t ORDER BY k;
CREATE VIEW feed AS SELECT e.id, e.kind FROM events e;
CREATE VIEW kinds AS SELECT kind, count(*) AS c FROM events AS people GROUP BY kind;
ANALYZE TABLE events, n, people`

func TestScanGuard(t *testing.T) {
	light := []string{
		"SELECT * FROM events LIMIT 5",
		"SELECT * FROM events e ORDER BY e.id DESC LIMIT 100, 5",
		"SELECT * FROM events WHERE id > 100 ORDER BY id LIMIT 5",
		"SELECT * FROM events WHERE 30000 >= id ORDER BY id DESC LIMIT 5",
		"SELECT * FROM events WHERE who = 7 AND day > 3",
		"SELECT who, count(*) FROM events WHERE who IN (1, 2, 3) GROUP BY who",
		"SELECT max(id) FROM events",
		"SELECT * FROM feed LIMIT 5",
		"SELECT * FROM feed WHERE id > 100 ORDER BY id LIMIT 5",
		"SELECT * FROM feed f WHERE f.id BETWEEN 5 AND 50",
		"SELECT count(*) FROM (SELECT * FROM events LIMIT 50) t WHERE kind = 'k1'",
		"WITH latest AS (SELECT * FROM events ORDER BY id DESC LIMIT 50) SELECT kind, count(*) FROM latest GROUP BY kind",
		"SELECT EXISTS (SELECT 1 FROM events)",
		"SELECT EXISTS (SELECT 1 FROM events e WHERE n.i = e.who) FROM n",
		"SELECT (SELECT max(kind) FROM events WHERE who = 7 AND now() > now() - INTERVAL (1 + 1) DAY)",
		"SELECT e.id, n.v FROM events e LEFT JOIN n ON n.i = e.who ORDER BY e.id DESC LIMIT 5",
		"SELECT p.name, count(*) FROM people p JOIN events e ON e.who = p.id GROUP BY p.name",
		"SELECT name, (SELECT count(*) FROM events e WHERE e.who = p.id) FROM people p",
		"SELECT count(*) FROM people AS events, events AS people WHERE people.who = 1",
		"UPDATE events SET kind = 'x' WHERE who = 7",
		"DELETE FROM events WHERE id > 100 ORDER BY id LIMIT 5",
		"INSERT INTO events SELECT id + 100000, who, kind, day FROM events WHERE who = 7",
	}
	heavy := []string{
		"SELECT count(*) FROM events WHERE kind = 'k1'",
		"SELECT * FROM events WHERE kind = 'none' LIMIT 5",
		"SELECT * FROM events WHERE kind = 'none' ORDER BY id LIMIT 5",
		"SELECT * FROM events WHERE id > 100 AND kind = 'none' ORDER BY id LIMIT 5",
		"SELECT * FROM events WHERE id > 100 AND id % 100000 = 0 ORDER BY id LIMIT 5",
		"SELECT * FROM events e WHERE e.id = day LIMIT 5",
		"SELECT EXISTS (SELECT 1 FROM events e WHERE e.kind = p.name) FROM people p",
		"SELECT (SELECT id FROM events e WHERE e.kind = p.name LIMIT 1) FROM people p",
		"SELECT * FROM events ORDER BY kind LIMIT 5",
		"SELECT * FROM events LIMIT 30000, 5",
		"SELECT max(kind) FROM events LIMIT 1",
		"SELECT DISTINCT kind FROM events LIMIT 10",
		"SELECT id, count(*) OVER () FROM events LIMIT 1",
		"SELECT id FROM events GROUP BY id HAVING count(*) > 1 LIMIT 1",
		"SELECT max(kind) FROM events AS people",
		"SELECT * FROM feed WHERE kind = 'none' LIMIT 5",
		"SELECT * FROM kinds LIMIT 1",
		"WITH people AS (SELECT * FROM events) SELECT max(kind) FROM people",
		"SELECT (SELECT max(kind) FROM events) FROM people LIMIT 1",
		"SELECT id FROM people UNION SELECT max(kind) FROM events LIMIT 1",
		"SELECT max(e.kind) FROM people p JOIN events e ON e.kind = p.name",
		"SELECT max(e.kind) FROM n JOIN events e ON e.who = n.i",
		"SELECT i, (SELECT max(kind) FROM events e WHERE e.who = n.i) FROM n",
		"UPDATE events SET day = 0 WHERE kind = 'none'",
		"DELETE FROM events WHERE kind = 'none' LIMIT 1",
		"INSERT INTO n (i) SELECT id FROM events WHERE kind = 'none'",
	}
	each(t, setup{schema: events, limits: "scan_rows: 5000"}, func(t *testing.T, r rig) {
		s := r.connect(t, "writer")
		s.run("BEGIN")
		for _, sql := range light {
			if _, err := s.Execute(sql); err != nil {
				t.Errorf("%s: %v", sql, err)
			}
		}
		for _, sql := range heavy {
			if _, err := s.Execute(sql); err == nil || !strings.Contains(err.Error(), "sqlward: full_scan: ") || !strings.Contains(err.Error(), "events") {
				t.Errorf("%s: got %v, want full_scan of events", sql, err)
			}
		}
		s.run("ROLLBACK")

		page, err := s.Prepare("SELECT id FROM events WHERE id < ? LIMIT ?, ?")
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range []struct {
			below, offset int
			refused       bool
		}{{50, 30000, false}, {40000, 30000, true}, {40000, 10, false}} {
			if _, err := page.Execute(c.below, c.offset, 5); (err != nil) != c.refused {
				t.Errorf("%v: got %v", c, err)
			}
		}
	})
}

func TestPlansQuoteNoSecret(t *testing.T) {
	const query = " SELECT count(DISTINCT ssn), count(DISTINCT c.email), max(o.total) FROM customers c JOIN orders o ON o.customer_id = c.id WHERE c.id = 1"
	testdb.Each(t, testdb.AllMySQL, func(t *testing.T, server *testdb.Server) {
		s := rig{harness.StartShop(t, server.Shop()), server.Shop()}.connect(t, "analyst")
		prefixes := map[string]string{"EXPLAIN": "customer_id", "EXPLAIN FORMAT=TRADITIONAL": "|o|", "EXPLAIN FORMAT=JSON": `"customer_id"`}
		if server.Kind != testdb.MariaDB {
			prefixes["EXPLAIN ANALYZE"] = "-> Index lookup on o using customer_id  (cost="
		}
		for prefix, want := range prefixes {
			plan := s.text(prefix + query)
			if strings.Contains(plan, canary) || !strings.Contains(plan, want) || strings.HasSuffix(prefix, "JSON") && !json.Valid([]byte(plan)) {
				t.Errorf("%s: got %s", prefix, plan)
			}
		}
	})
}
