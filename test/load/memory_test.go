//go:build linux && soak

package load_test

import (
	"fmt"
	"math"
	"testing"
	"time"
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
	const connections, target = 500, 64 * kib
	eachEngine(t, func(r *rig) {
		open := func(count int) {
			for range count {
				check(r.t, query(r.t.Context(), r.connect("ample"), "SELECT * FROM people WHERE id <= 1000"))
			}
		}
		open(20) // the first ones pay for what all share
		before := r.residentAtRest()
		open(connections)
		each := (r.residentAtRest() - before) / connections
		if r.t.Logf("%.0f KiB a connection", each/kib); each > target {
			r.t.Errorf("that is over %d KiB", target/kib)
		}
	})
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
