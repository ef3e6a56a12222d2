package catalogs

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/sqlward/sqlward/policy"
)

// Repeated joins n pieces, each formatted with its own number and the next.
func Repeated(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

// BenchmarkJudge times statements on the shop from their text to their verdict, with no cache. The long ones have about 100 KB.
func BenchmarkJudge(b *testing.B, judge *policy.Judge) {
	for _, c := range []struct{ name, sql string }{
		{"point", "SELECT id, name, email FROM customers c WHERE id = 7"},
		{"join", `WITH recent AS (SELECT customer_id, sum(total) AS spent, count(*) AS n FROM orders WHERE status <> 'void' AND id BETWEEN 1 AND 20
			GROUP BY customer_id) SELECT c.id, upper(c.name), c.email, r.spent / r.n AS mean, rank() OVER (ORDER BY r.spent DESC) FROM recent r
			JOIN customers c ON c.id = r.customer_id WHERE c.country IN ('DE', 'FR') ORDER BY mean DESC, c.id LIMIT 10`},
		{"long-in", "SELECT id FROM orders WHERE id IN (" + Repeated(15_000, "%[2]d, ") + "0)"},
		{"long-insert", "INSERT INTO products (id, name, price) VALUES " + Repeated(3000, "(%d, 'product number %d', 1.5), ") + "(0, 'a', 0)"},
		{"long-case", "SELECT CASE" + Repeated(2000, " WHEN id + %d > length(status) THEN 'kind %d'") + " END FROM orders"},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(int64(len(c.sql)))
			for b.Loop() {
				if v := judge.Judge(WithParams(c.sql)); v.Decision != policy.Allow {
					b.Fatal(v.Refusal)
				}
			}
		})
	}
}

// WantLinearMemory judges long statements on the shop, and a tenth of each.
func WantLinearMemory(t *testing.T, judge *policy.Judge) {
	t.Helper()
	for _, c := range []struct {
		size              int
		head, piece, tail string
	}{
		{30_000, "SELECT id FROM events WHERE id IN (", "%[2]d,", "0)"},
		{500, "SELECT id FROM orders WHERE ", "id = %[2]d OR ", "false"},
		{10_000, "INSERT INTO products VALUES ", "(%d, 'a', %d), ", "(0, 'a', 0)"},
		{3000, "SELECT CASE", " WHEN id > %d THEN cast(%d AS int)", " END FROM orders"},
		{3000, "WITH c0 AS (SELECT * FROM customers)", ", c%[2]d AS (SELECT * FROM c%[1]d)", " SELECT * FROM c0"},
		{400, "SELECT 1 FROM events t0", " JOIN events t%[2]d ON t%[2]d.id = t%[1]d.id", " WHERE t0.id = 1"},
		{400, "SELECT email FROM customers", " UNION ALL SELECT ssn FROM customers t%[2]d", ""},
	} {
		allocated := func(n int) uint64 {
			request := WithParams(c.head + Repeated(n, c.piece) + c.tail)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			if v := judge.Judge(request); v.Decision != policy.Allow {
				t.Fatalf("%s: %v", c.head, v.Refusal)
			}
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		if tenth, whole := allocated(c.size/10), allocated(c.size); whole > 20*tenth {
			t.Errorf("%s: %d bytes for %d pieces, but %d for a tenth of them", c.head, whole, c.size, tenth)
		}
	}
}
