// Package harness runs the real sqlward binary as a child process, for black-box tests, the demo and the benchmarks.
package harness

import (
	"net/url"
	"regexp"
	"testing"

	"github.com/sqlward/sqlward/test/conformance"
	"github.com/sqlward/sqlward/test/testdb"
)

var crash = regexp.MustCompile(`(?m)WARNING: DATA RACE|^panic: |^fatal error: |^goroutine \d+ .*\[running`)

// Start runs `sqlward serve` until the test ends. A data race, a panic or an unclean exit fails the test.
func Start(t testing.TB, options Options) *Proxy {
	t.Helper()
	p, err := Launch(t.Context(), Binary(t), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := p.Stop(); err != nil {
			t.Error(err)
		}
		output := p.Output()
		if at := crash.FindStringIndex(output); at != nil {
			t.Errorf("sqlward raced or panicked:\n%s", output[at[0]:])
		} else if t.Failed() {
			t.Logf("the end of sqlward's output:\n%s", output[max(0, len(output)-4000):])
		}
		if err := p.Close(); err != nil {
			t.Error(err)
		}
	})
	return p
}

// StartShop serves a database that holds the conformance fixture, under the conformance policy.
// The roles are analyst, proposer and writer.
func StartShop(t testing.TB, shop *testdb.Database) *Proxy {
	t.Helper()
	return Start(t, Options{Config: conformance.Config, Upstream: shop.URL()})
}

// Secret is a role's secret in the conformance policy, and by convention in other tests' policies.
func Secret(role string) string {
	return role + "-secret"
}

// URL reaches db through the listener at ${WIRE_ADDR}, as a role whose secret is Secret(role).
func (p *Proxy) URL(db *testdb.Database, role string) string {
	return db.Through(p.WireAddr, url.UserPassword(role, Secret(role))).URL()
}
