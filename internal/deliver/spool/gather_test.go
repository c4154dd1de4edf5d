package spool_test

import (
	"context"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/deliver/spool"
)

// trickle appends a record twice a second for a minute, and returns how many deliveries that took, and the longest wait.
func trickle(t *testing.T, watched bool, meanwhile func(root string)) (deliveries int, longest time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		root := t.TempDir()
		dir := filepath.Join(root, "exporter", "traces")
		wake := make(chan time.Time, 1)
		reader := spool.Reader{Dir: dir, Wake: wake, Watched: func() bool { return watched }}
		reader.Deliver = func(_ context.Context, records [][]byte) error {
			appended, err := time.Parse(time.RFC3339Nano, string(records[0]))
			deliveries++
			longest = max(longest, time.Since(appended))
			return err
		}
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { reader.Run(ctx) })
		writer := spool.NewWriter(dir, 1<<20)
		defer writer.Close()
		for range 120 {
			time.Sleep(503 * time.Millisecond)
			require.NoError(t, writer.Append([]byte(time.Now().Format(time.RFC3339Nano)), 1))
			select {
			case wake <- time.Now():
			default:
			}
			meanwhile(root)
		}
		stop()
		running.Wait()
	})
	return deliveries, longest
}

func TestATrickleIsGatheredUnlessSomeoneWaits(t *testing.T) {
	deliveries, longest := trickle(t, false, func(string) {})
	assert.InDelta(t, 14, deliveries, 1)
	assert.Less(t, longest, 4200*time.Millisecond)

	_, longest = trickle(t, true, func(string) {})
	assert.LessOrEqual(t, longest, 250*time.Millisecond)

	deliveries, longest = trickle(t, false, func(root string) { spool.Hurry(context.Background(), root) })
	assert.InDelta(t, 120, deliveries, 1)
	assert.LessOrEqual(t, longest, 250*time.Millisecond)
}
