package spool_test

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/deliver/spool"
)

func makeAnHourOld(t *testing.T, path string) {
	then := time.Now().Add(-time.Hour)
	require.NoError(t, os.Chtimes(path, then, then))
}

func isStalled(dir string) bool {
	_, stalled := spool.Stalled(dir)
	return stalled
}

func TestASpoolIsStuckOnceARecordHasWaitedForMinutes(t *testing.T) {
	dir := t.TempDir()
	assert.False(t, isStalled(dir))
	write(t, dir, "one")
	c := collect(dir)
	c.Deliver = func(context.Context, [][]byte) error {
		return errors.New("no answer from https://ann:hunter2hunter2@hub/")
	}
	require.Error(t, c.Drain(t.Context()))
	assert.False(t, isStalled(dir))

	makeAnHourOld(t, segmentsIn(t, dir)[0])
	stall, stalled := spool.Stalled(dir)
	assert.True(t, stalled)
	assert.Equal(t, time.Hour, stall.Waited.Round(time.Minute))
	assert.Contains(t, stall.Failure, "no answer from")
	assert.NotContains(t, stall.Failure, "hunter2")

	require.NoError(t, collect(dir).Drain(t.Context()))
	assert.False(t, isStalled(dir))
}

func TestAnOldBacklogIsStuckOnlyWhileItDoesNotMove(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "one")
	write(t, dir, "two")
	for _, path := range segmentsIn(t, dir) {
		makeAnHourOld(t, path)
	}
	var seen []bool
	reader := spool.Reader{Dir: dir, BatchBytes: 1, Deliver: func(context.Context, [][]byte) error {
		seen = append(seen, isStalled(dir))
		return nil
	}}
	require.NoError(t, os.WriteFile(dir+"/reader.lock", nil, 0o600))
	makeAnHourOld(t, dir+"/reader.lock")
	require.NoError(t, reader.Drain(t.Context()))
	assert.Equal(t, []bool{true, false}, seen)
}

func TestADeliveredSegmentThatItsWriterHoldsIsNotWaiting(t *testing.T) {
	dir := t.TempDir()
	writer := spool.NewWriter(dir, 1<<20)
	defer writer.Close()
	require.NoError(t, writer.Append([]byte("one"), 1))
	c := collect(dir)
	require.NoError(t, c.Drain(t.Context()))
	makeAnHourOld(t, segmentsIn(t, dir)[0])
	write(t, dir, "two")
	c.down = true
	require.Error(t, c.Drain(t.Context()))
	assert.False(t, isStalled(dir))
}
