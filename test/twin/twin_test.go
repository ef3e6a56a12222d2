// Package twin_test searches for a break of the central promise: two databases that differ only in their secrets
// give a client the same answers. It makes up schemas and statements, and compares all that comes back through sqlward.
package twin_test

import (
	"flag"
	"testing"

	"github.com/sqlward/sqlward/test/testdb"
)

var (
	seed       = flag.Uint64("seed", 1, "the seed of the first schema; a finding names its own")
	statements = flag.Int("statements", 1500, "how many statements TestTwins sends to each server")
	enough     = flag.Int("findings", 10, "after how many findings a search stops")
)

var servers = []testdb.Kind{testdb.Postgres18, testdb.MySQL9, testdb.MariaDB}

// batch is how many statements each schema gets.
const batch = 5000

func TestTwins(t *testing.T) { searchEach(t, servers, *statements) }

func searchEach(t *testing.T, kinds []testdb.Kind, total int) {
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			s := newSearch(t, kind)
			s.run(t, total, batch)
			s.report(t)
			if s.touching < s.sent/10 || s.plain < s.sent/10 {
				t.Error("too few statements were answered for this to show anything")
			}
		})
	}
}

func (s *search) report(t *testing.T) {
	t.Helper()
	t.Log(s)
	if s.findings() > 0 {
		t.Errorf("%d leaks, and %d allowed statements that broke the server; each is logged under its seed", s.leaks, s.relayedFaults)
	}
	const chance = 3 // a short search has too few to tell the share
	if s.wrongAnswers > max(s.plain/200, chance) {
		t.Error("over 0.5% of the plain statements were not answered as the server answers them")
	}
}
