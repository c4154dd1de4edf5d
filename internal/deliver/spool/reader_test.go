package spool_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/deliver/spool"
)

func segmentsIn(t *testing.T, dir string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*.seg"))
	require.NoError(t, err)
	return paths
}

func TestTheFormatOfASegment(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "123456789")
	data, err := os.ReadFile(segmentsIn(t, dir)[0])
	require.NoError(t, err)
	const cursor, length, checksum = "\x00\x00\x00\x00\x00\x00\x00\x00", "\x14\x00\x00\x00", "\xb5\x06\xca\xbb"
	const stamp = "\xf9\xf5\x7e" + "\x01\x00\x00\x00" + "\x72\x70\x06\x88"
	assert.Equal(t, cursor+length+checksum+stamp+"123456789", string(data))
}

func TestANewReaderGoesOnWhereTheLastStopped(t *testing.T) {
	dir := t.TempDir()
	writer := spool.NewWriter(dir, 1<<20)
	defer writer.Close()
	require.NoError(t, writer.Append([]byte("one"), 1))
	require.NoError(t, collect(dir).Drain(t.Context()))
	assert.Len(t, segmentsIn(t, dir), 1, "a segment stays while its writer does")

	require.NoError(t, writer.Append([]byte("two"), 1))
	next := collect(dir)
	require.NoError(t, next.Drain(t.Context()))
	assert.Equal(t, []string{"two"}, next.got)
}

func TestBatchesKeepToTheirSize(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "a", "b", "c")
	write(t, dir, "d", "e")
	var sizes []int
	reader := spool.Reader{
		Dir:        dir,
		BatchBytes: 40, // This is two records of one byte, with their frames.
		Deliver: func(_ context.Context, records [][]byte) error {
			sizes = append(sizes, len(records))
			return nil
		},
	}
	require.NoError(t, reader.Drain(t.Context()))
	assert.Equal(t, []int{2, 2, 1}, sizes)
	assert.Empty(t, segmentsIn(t, dir))
}

func TestPeekingShowsEachRecordOnceAndLeavesIt(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "one")
	peeker := collect(dir)
	peeker.Peek = true
	require.NoError(t, peeker.Drain(t.Context()))
	require.NoError(t, peeker.Drain(t.Context()))
	assert.Equal(t, []string{"one"}, peeker.got)

	reader := collect(dir)
	require.NoError(t, reader.Drain(t.Context()))
	assert.Equal(t, []string{"one"}, reader.got)
}

func TestASecondReaderDoesNothingWhileTheFirstIsAtWork(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "one")
	second := collect(dir)
	first := spool.Reader{Dir: dir, Deliver: func(ctx context.Context, _ [][]byte) error { return second.Drain(ctx) }}
	require.NoError(t, first.Drain(t.Context()))
	assert.Empty(t, second.got)
	assert.Zero(t, spool.Backlog(dir))
}

func TestASpoolThatDoesNotExistIsEmpty(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "absent")
	require.ErrorIs(t, spool.NewWriter(dir, 1<<20).Append(nil, 1), spool.ErrRecordSize)
	require.NoError(t, collect(dir).Drain(t.Context()))
	assert.Zero(t, spool.Backlog(dir))
	assert.NoDirExists(t, dir)
}

func TestRunRetriesThenSleepsUntilWokenAndDeletesLeftSegments(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		writer := spool.NewWriter(dir, 1<<20)
		defer writer.Close()
		require.NoError(t, writer.Append([]byte("one"), 1))
		wake := make(chan time.Time, 1)
		c := collect(dir)
		c.Wake = wake
		c.down = true
		retries := 0
		c.OnRetry = func(error) {
			retries++
			c.down = retries < 2
		}
		go c.Run(t.Context())
		after := func(wait time.Duration) []string {
			time.Sleep(wait)
			synctest.Wait()
			return c.got
		}

		assert.Equal(t, []string{"one"}, after(2*time.Second))
		assert.Equal(t, 2, retries)

		require.NoError(t, writer.Append([]byte("two"), 1))
		assert.Equal(t, []string{"one"}, after(2*time.Second))
		wake <- time.Now()
		assert.Equal(t, []string{"one", "two"}, after(0))

		assert.Equal(t, []string{"one", "two"}, after(2*time.Minute))
		assert.Empty(t, segmentsIn(t, dir))
	})
}
