package sidecar

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// Within one paceTime, a process at rest allocates less than restingBytes, and a busy one more than busyBytes.
	paceTime     = 250 * time.Millisecond
	restingBytes = 64 << 10
	busyBytes    = 6 << 20
	// busyGarbage is how much a busy process may gather between two collections, however small its heap.
	busyGarbage = 48 << 20
	// worthReturning is the least garbage for which two collections are run. A large heap needs a quarter of its size.
	worthReturning = 2 << 20
	usualGCPercent = 100
)

// paceMemory collects less often while the process allocates fast, and gives the system back what is left once it rests.
// Go would collect a small heap many times a second, and take minutes to return it.
func paceMemory(ctx context.Context) {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	before, atLastReturn, percent := samples[0].Value.Uint64(), uint64(0), usualGCPercent
	for tick := time.Tick(paceTime); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		metrics.Read(samples)
		now, live := samples[0].Value.Uint64(), samples[1].Value.Uint64()
		if wanted := gcPercent(now-before, live); wanted != percent && os.Getenv("GOGC") == "" {
			percent = wanted
			debug.SetGCPercent(percent)
		}
		if now-before < restingBytes && now-atLastReturn >= max(worthReturning, live/4) {
			runtime.GC() // a pooled buffer outlives the first
			debug.FreeOSMemory()
			atLastReturn = now
		}
		before = now
	}
}

func gcPercent(allocated, live uint64) int {
	const smallestHeap = 8 << 20
	if allocated < busyBytes {
		return usualGCPercent
	}
	return usualGCPercent * max(1, int(busyGarbage/max(live, smallestHeap)))
}
