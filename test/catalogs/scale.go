package catalogs

import (
	"fmt"
	"runtime"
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

// BenchmarkJudge times statements on the shop from their text to their verdict, with no cache.
func BenchmarkJudge(b *testing.B, judge *policy.Judge) {
	benchmark := func(name, sql string) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			began := cpuTime(b)
			for b.Loop() {
				if v := judge.Judge(WithParams(sql)); v.Decision != policy.Allow {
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
