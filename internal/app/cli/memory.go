package cli

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/toolspan/toolspan/internal/base/clock"
)

// Near these sizes of its heap, a command gives up speed to collect garbage more often.
const (
	// serveMemoryLimit is well under the point at which the Collector's memory limiter starts to refuse data.
	serveMemoryLimit = 1 << 30
	// wrapMemoryLimit is small because a client runs one wrap for each of its servers.
	wrapMemoryLimit = 128 << 20
)

// tuneGC trades memory for speed up to a limit in bytes, unless the user has tuned the garbage collector.
func tuneGC(limit int64) {
	const gcPercent = 400
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(gcPercent)
		debug.SetMemoryLimit(limit)
	}
}

// releaseWhenIdle gives back the memory that a burst of work has left, which Go would keep for many minutes. It runs until ctx ends.
func releaseWhenIdle(ctx context.Context) {
	const (
		interval = 10 * time.Second
		// The program counts as idle if it allocates less than this in an interval.
		idleBytes = 16 << 20
	)
	var atLastCheck, atLastRelease uint64
	for clock.Pause(ctx, interval) {
		allocated := allocatedBytes()
		idle := allocated-atLastCheck < idleBytes
		workedSinceRelease := allocated-atLastRelease > idleBytes
		if idle && workedSinceRelease {
			debug.FreeOSMemory()
			atLastRelease = allocated
		}
		atLastCheck = allocated
	}
}

// allocatedBytes returns how much the program has allocated since it started.
func allocatedBytes() uint64 {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}
