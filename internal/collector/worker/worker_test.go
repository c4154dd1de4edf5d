package worker_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/collector/worker"
)

func TestStopEndsTheWorkAndWaitsForIt(t *testing.T) {
	var w worker.Worker
	require.NoError(t, w.Stop(t.Context()), "before Start")

	finished := false
	w.Start(func(ctx context.Context) {
		<-ctx.Done()
		finished = true
	})
	require.NoError(t, w.Stop(t.Context()))
	assert.True(t, finished)
	require.NoError(t, w.Stop(t.Context()), "a second time")
}

func TestStopGivesUpOnWorkThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		var w worker.Worker
		w.Start(func(context.Context) { <-release })

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorIs(t, w.Stop(ctx), context.DeadlineExceeded)
	})
}
