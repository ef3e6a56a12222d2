package catalogs

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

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

// BenchmarkJudge times statements on the shop whose shape is new: the look in the cache, the verdict, and remembering it.
func BenchmarkJudge(b *testing.B, judge *policy.Judge) {
	benchmark := func(name, sql string) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			cache, serial, began := policy.NewCache(judge), 0, cpuTime(b)
			for b.Loop() {
				serial++
				if v := cache.Judge(WithParams(sql + " -- " + strconv.Itoa(serial))); v.Decision != policy.Allow {
					b.Fatal(v.Refusal)
				}
			}
			b.ReportMetric(float64((cpuTime(b)-began).Microseconds())/float64(b.N), "cpu-µs/op")
		})
	}
	benchmark("point", "SELECT id, name, email FROM customers c WHERE id = 7")
	benchmark("join", `WITH recent AS (SELECT customer_id, sum(total) AS spent, count(*) AS n FROM orders WHERE status <> 'void' AND id BETWEEN 1 AND 20
		GROUP BY customer_id) SELECT c.id, upper(c.name), c.email, r.spent / r.n AS mean, rank() OVER (ORDER BY r.spent DESC) FROM recent r
		JOIN customers c ON c.id = r.customer_id WHERE c.country IN ('DE', 'FR') ORDER BY mean DESC, c.id LIMIT 10`)
	benchmark("update", "UPDATE products SET price = price * 1.1, name = 'a name' WHERE id = 7")
	for _, kB := range []int{100, 1000} {
		long := func(name, head, piece, tail string) {
			benchmark(fmt.Sprintf("%s-%dkB", name, kB), head+strings.Repeat(piece, kB*1000/len(piece))+tail)
		}
		long("in", "SELECT id FROM orders WHERE id IN (", "12345, ", "0)")
		long("insert", "INSERT INTO products (id, name, price) VALUES ", "(1234, 'product number 1234', 1.5), ", "(0, 'a', 0)")
		long("case", "SELECT CASE", " WHEN id + 1234 > length(status) THEN 'kind 1234'", " END FROM orders")
	}
}

// cpuTime includes the garbage collector's, and tells more than the clock on a busy machine.
func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// WantLongListsSearched judges lists that would pass the bound on analysis if each name were compared with all of them.
func WantLongListsSearched(t *testing.T, judge *policy.Judge) {
	t.Helper()
	outputs, keys := "SELECT "+Repeated(10_000, "id + %d AS c%d, "), Repeated(10_000, "c%[2]d, ")
	wide := "(" + outputs + "email AS last, id FROM customers) w"
	for _, c := range []struct{ want, sql string }{
		{"allow", outputs + "1 FROM customers GROUP BY " + keys + "id ORDER BY " + keys + "id"},
		{"sensitive_use", outputs + "email AS last FROM customers ORDER BY " + keys + "LAST"},
		{"allow 1=pseudonym", "SELECT last FROM " + wide + Repeated(900, " JOIN products p%[2]d USING (id)") + " ORDER BY " + keys + "id"},
		{"sensitive_use", "SELECT 1 FROM " + wide + " ORDER BY " + keys + "LAST"},
	} {
		if v := judge.Judge(WithParams(c.sql)); Outcome(v) != c.want {
			t.Errorf("%.40s…%s: got %s (%v), want %s", c.sql, c.sql[len(c.sql)-40:], Outcome(v), v.Refusal, c.want)
		}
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
		{400, "SELECT id FROM products", " JOIN products t%[2]d USING (id)", ""},
		{400, "SELECT id FROM products", " NATURAL JOIN (SELECT id, %d AS c%d FROM products) t%[2]d", ""},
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
