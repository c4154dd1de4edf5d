package cli

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/toolspan/toolspan/internal/base/clock"
)

// tuneGC trades memory for speed up to a limit, unless the user has chosen.
func tuneGC(limit int64) {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(400)
		debug.SetMemoryLimit(limit)
	}
}

// releaseWhenIdle gives back the memory that a burst of work has left, which Go would keep for many minutes.
func releaseWhenIdle(ctx context.Context) {
	const quiet = 16 << 20 // bytes allocated between two looks
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	for before, released := uint64(0), uint64(0); ; before = allocated[0].Value.Uint64() {
		if !clock.Pause(ctx, 10*time.Second) {
			return
		}
		metrics.Read(allocated)
		if now := allocated[0].Value.Uint64(); now-before < quiet && now-released > quiet {
			released = now
			debug.FreeOSMemory()
		}
	}
}
