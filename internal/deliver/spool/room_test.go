package spool

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASpoolStopsWhileTheStoreStillHasRoom(t *testing.T) {
	const diskSize, recordSize = LeaveFree + 10<<20, 1 << 20
	dir := t.TempDir()
	writer := NewWriter(dir, 1<<30)
	defer writer.Close()
	var othersUse int64
	writer.room.freeBytes = func(string) (uint64, bool) { return uint64(diskSize - othersUse - Backlog(dir)), true }
	fill := func() (taken int) {
		for {
			if err := writer.Append(make([]byte, recordSize), 1); err != nil {
				require.ErrorIs(t, err, ErrDiskFull)
				return taken
			}
			taken++
		}
	}
	assert.Equal(t, 9, fill())

	paths, err := segments(dir)
	require.NoError(t, err)
	state, err := stateOfWriter(paths[0])
	require.NoError(t, err)
	assert.Equal(t, left, state, "a reader must be able to free the disk")
	require.NoError(t, removeSegment(paths[0]))
	othersUse = LeaveFree
	assert.Equal(t, smallBacklog/recordSize, fill(), "a little fits on any disk")
	notices := NewWriter(dir, 1<<30).UsingReserve()
	defer notices.Close()
	notices.room.freeBytes = writer.room.freeBytes
	assert.NoError(t, notices.Append([]byte("a loss"), 1))
}

func TestTheFreeBytesOfARealDiskAreKnown(t *testing.T) {
	free, known := freeBytes(t.TempDir())
	assert.True(t, known)
	assert.Positive(t, free)
}

func TestAnAppendDoesNotWaitForASlowMeasuring(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const slow = 5 * time.Second
		writer := NewWriter(t.TempDir(), 100)
		defer writer.Close()
		measured := 0
		writer.room.measure = func(string) int64 {
			measured++
			time.Sleep(slow)
			return 100
		}
		began := time.Now()
		require.NoError(t, writer.Append([]byte("one"), 1))
		require.NoError(t, writer.Append([]byte("two"), 1))
		assert.Equal(t, measurePatience, time.Since(began))

		time.Sleep(slow)
		for range 3 {
			require.ErrorIs(t, writer.Append([]byte("three"), 1), ErrFull)
		}
		assert.Equal(t, 1, measured)
	})
}

func TestBatchesAreSmallOnANearlyFullDisk(t *testing.T) {
	const usual = 48 << 20
	for free, want := range map[uint64]int64{LeaveFree: smallBacklog, 1 << 30: usual} {
		assert.Equal(t, want, batchOn("", usual, func(string) (uint64, bool) { return free, true }))
	}
}
