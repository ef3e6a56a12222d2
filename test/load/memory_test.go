//go:build linux && soak

package load_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/sqlward/sqlward/test/harness"
)

// residentAtRest waits until sqlward has stopped giving memory back.
func (r *rig) residentAtRest() float64 {
	least := uint64(math.MaxUint64)
	for now := r.status().VmRSS; now < least; now = r.status().VmRSS {
		least = now
		time.Sleep(2 * time.Second)
	}
	return float64(least)
}

func TestSoakAnIdleConnectionIsSmall(t *testing.T) {
	// After a large result, crypto/tls keeps a buffer of two records and a half, and offers no way to give it back.
	const target, tlsBuffer = 64 * kib, 40 * kib
	for _, kind := range bothEngines {
		db := newDatabase(t, kind)
		address, _, _ := strings.Cut(db.URL(), "?")
		t.Run(string(kind)+"/plain", func(t *testing.T) {
			start(t, db, harness.Options{Config: config, Upstream: address + db.ForEngine("?sslmode=disable", "?ssl-mode=disabled")}).wantIdleUnder(target)
		})
		t.Run(string(kind)+"/TLS upstream", func(t *testing.T) {
			start(t, db, harness.Options{Config: config, Upstream: address + db.ForEngine("?sslmode=require", "?ssl-mode=required")}).wantIdleUnder(target + tlsBuffer)
		})
	}
}

// wantIdleUnder measures connections that have each read a large result.
func (r *rig) wantIdleUnder(most float64) {
	const connections = 300
	open := func(count int) float64 {
		for range count {
			check(r.t, query(r.t.Context(), r.connect("ample"), "SELECT * FROM people WHERE id <= 1000"))
		}
		return r.residentAtRest()
	}
	before := open(20) // the first ones pay for what all share
	each := (open(connections) - before) / connections
	if r.t.Logf("%.0f KiB a connection", each/kib); each > most {
		r.t.Errorf("that is over %.0f KiB", most/kib)
	}
}

func TestSoakMemoryIsFlatWhileAGigabyteStreams(t *testing.T) {
	const gigabyte, most = 1_000_000_000, 16 * mib
	eachEngine(t, func(r *rig) {
		session := r.connect("ample")
		stream := func(copies int) int {
			size, err := readAll(session.QueryContext(r.t.Context(),
				fmt.Sprint("SELECT a.secret, repeat(a.note, 10) FROM people a, people b WHERE b.id <= ", copies)))
			check(r.t, err)
			return size
		}
		stream(1)
		var size int
		spent := r.measure(func() { size = stream(100) })
		if r.t.Logf("%d MB: %s", size/1e6, spent); size < gigabyte || spent.peak > most {
			r.t.Errorf("want a gigabyte within %d MiB", most/mib)
		}
	})
}
