package engine_test

import (
	"context"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/internal/storage/embedded"
	"github.com/toolspan/toolspan/internal/storage/engine"
	"github.com/toolspan/toolspan/internal/storage/rollup"
	"github.com/toolspan/toolspan/internal/storage/storetest"
)

func TestRunawayQueriesLeaveIngestItsMemory(t *testing.T) {
	t.Run("readers and viewers", func(t *testing.T) {
		testRunaways(t, 1<<30, embedded.Reader, embedded.Reader, embedded.Viewer, embedded.Viewer)
	})
	t.Run("readers of the smallest engine", func(t *testing.T) { testRunaways(t, 512<<20, embedded.Reader, embedded.Reader) })
}

// testRunaways stores the largest batches while each of some logins runs away, again and again.
func testRunaways(t *testing.T, memory int64, logins ...string) {
	running, err := engine.Start(t.Context(), engine.Options{Dir: t.TempDir(), MaxMemory: memory, Progress: io.Discard, Logger: zap.NewNop()})
	require.NoError(t, err)
	defer running.Close()
	store := storetest.Open(t, storetest.DSN(running, embedded.Database))

	// It grows in small steps, so that it gets close to any limit.
	const runaway = "SELECT groupArray(repeat(toString(number), 100)) FROM numbers(1e10) GROUP BY number % 1000 HAVING sum(number) = 1"
	ctx, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	for _, login := range logins {
		readers.Go(func() {
			assert.ErrorContains(t, tryAs(t.Context(), running, login, "SET max_memory_usage_for_user = 0"), "readonly")
			err := tryAs(t.Context(), running, login, runaway)
			assert.ErrorContains(t, err, "User memory limit exceeded")
			for ctx.Err() == nil {
				_ = tryAs(ctx, running, login, runaway)
			}
		})
	}
	const batch = 20_000
	for round := range 3 {
		spans := make([]spantest.Span, batch)
		for i := range spans {
			id := round*batch + i + 1
			at := spantest.Noon.Add(time.Duration(id) * time.Millisecond)
			spans[i] = spantest.Span{ID: uint64(id), At: at, With: map[string]any{mcpspan.Result: strings.Repeat("word ", 400)}}
		}
		assert.NoError(t, store.WriteTraces(t.Context(), spantest.Traces(spans...)))
	}
	assert.NoError(t, rollup.Update(t.Context(), store.DB))
	stop()
	readers.Wait()
	assert.Equal(t, []string{"60000"}, storetest.Rows(t, store, "SELECT count() FROM calls"))
}
