package activity

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sqlward/sqlward/policy"
	"github.com/sqlward/sqlward/proxy/audit"
)

// BenchmarkAMillionRecords times the queries behind the console's pages, on SQLite.
func BenchmarkAMillionRecords(b *testing.B) {
	const files, perFile = 5, 200_000
	x, start := newIndex(b, ""), time.Now().Add(-Retention+time.Hour)
	for file := range files {
		var text strings.Builder
		for i := file * perFile; i < (file+1)*perFile; i++ {
			verdict := policy.Allow
			if i%1000 == 0 {
				verdict = policy.Deny
			}
			fmt.Fprintf(&text, `{"time":%q,"event":%q,"session":"S%015d","seq":%d,"role":"role%d","client":"127.0.0.1:50000","application":"psql",`+
				`"connection":"shop","database":"shop","statement":"SELECT name, price FROM products WHERE id = %[4]d","verdict":%[6]q,`+
				`"tables":["public.products"],"rows":1,"duration_us":120,"outcome":"done","n":%[4]d,"mac":"%032[4]x"}`+"\n",
				start.Add(time.Duration(i)*2500*time.Millisecond).Format(time.RFC3339Nano), audit.Statement, i/50, i, i/50%3, verdict)
		}
		x.write(b, file+1, text.String())
	}
	began := time.Now()
	x.drain(b)
	b.Logf("indexed in %s", time.Since(began).Round(time.Second))

	for name, filter := range map[string]Filter{
		"newest": {}, "refused": {Status: Refused}, "role": {Role: "role1"}, "oldest session": {Session: fmt.Sprintf("S%015d", 0)},
		"refused of a role": {Status: Refused, Role: "role1"}, "common text": {Text: "products"}, "absent text": {Text: "nowhere"},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := x.List(b.Context(), filter, ID{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	for name, bar := range map[string]time.Duration{"chart of a day": 24 * time.Minute, "chart of a month": Retention / 60} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := x.Counts(b.Context(), Filter{}, start, bar, 60); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
