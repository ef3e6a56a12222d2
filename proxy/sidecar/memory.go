package sidecar

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// A process is at rest when it allocates less than restingBytes in restTime.
	restTime     = 500 * time.Millisecond
	restingBytes = 128 << 10
	// worthReturning is the least garbage for which two collections are run.
	worthReturning = 2 << 20
)

// returnMemory gives the system back what a spell of work has left behind, once that is over. Go would take minutes to.
func returnMemory(ctx context.Context) {
	allocations := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var before, atLastReturn uint64
	for tick := time.Tick(restTime); ; {
		metrics.Read(allocations)
		now := allocations[0].Value.Uint64()
		if now-before < restingBytes && now-atLastReturn >= worthReturning {
			runtime.GC() // a pooled buffer outlives the first
			debug.FreeOSMemory()
			atLastReturn = now
		}
		before = now
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}
