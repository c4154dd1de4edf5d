//go:build linux || darwin

package engine

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const mib = 1 << 20

// onDisk returns a reserve on a disk that has some room for it and for all else.
func onDisk(dir string, room int64) reserve {
	r := reserve{dir: dir}
	r.free = func() int64 { return room - reserve{dir: dir}.size() }
	return r
}

func TestTheReserveFollowsTheDiskAndTheLargestPart(t *testing.T) {
	dir := t.TempDir()
	for name, size := range map[string]int64{"all_1_1_0/a.bin": 6 * mib, "all_1_1_0/b.bin": 4 * mib, "all_2_2_0/a.bin": 7 * mib, "detached/all_3_3_0/a.bin": 90 * mib} {
		require.NoError(t, os.Truncate(writeFile(t, filepath.Join(dir, "data", "store", "abc", "abc-123", name), ""), size))
	}
	for _, step := range []struct {
		about            string
		room, owed, want int64
	}{
		{about: "it leaves room to start", room: 3 * mib, want: 3*mib - 2*startRoom},
		{about: "the least is taken though inserts have stopped", room: 30 * mib, want: leastReserve},
		{about: "more is taken only from what inserts do not need", room: leftByReserve + 10*mib, want: 10 * mib},
		{about: "or what a removal has borrowed", room: 30 * mib, owed: 12 * mib, want: 12 * mib},
		{about: "on a disk that is filling, it holds the largest part", room: 1 << 30, want: leastReserve + 11*mib},
		{about: "it keeps that when the disk is full", room: leastReserve + 11*mib, want: leastReserve + 11*mib},
		{about: "and gives it back when there is plenty", room: lowDisk, want: leastReserve},
	} {
		r := onDisk(dir, step.room)
		r.fill(step.owed)
		info, err := os.Stat(r.path())
		require.NoError(t, err)
		assert.Equal(t, step.want, info.Size(), step.about)
		assert.GreaterOrEqual(t, info.Sys().(*syscall.Stat_t).Blocks*512, step.want*9/10, "it is not sparse")
	}
}

func TestTheReserveIsLentToAStartAndGivenToARemoval(t *testing.T) {
	dir := t.TempDir()
	roomy := onDisk(dir, lowDisk)
	roomy.fill(0)
	roomy.lendForStart()
	assert.Equal(t, int64(leastReserve), roomy.size())
	onDisk(dir, leastReserve).lendForStart()
	assert.Equal(t, int64(leastReserve-startRoom), roomy.size())

	first := FreeReserve(t.Context(), dir)
	second := FreeReserve(t.Context(), dir)
	roomy.fill(0)
	first()
	assert.Zero(t, roomy.size(), "nobody takes it while a removal runs")
	second()
	assert.Equal(t, int64(leastReserve), roomy.size())
}

func TestReadersLeaveAtLeastHalfOfTheMemory(t *testing.T) {
	assert.Equal(t, memoryShares{all: 8 << 30, reader: 2 << 30, viewer: 2 << 30, marks: 128 * mib}, shareMemory(0, 16<<30))
	assert.Equal(t, memoryShares{all: 1 << 30, reader: 256 * mib, viewer: 256 * mib, marks: 64 * mib}, shareMemory(1<<30, 16<<30))
	assert.Equal(t, memoryShares{all: 512 * mib, reader: 112 * mib, viewer: 64 * mib, marks: 32 * mib}, shareMemory(4<<30, 1<<30))
	assert.Less(t, availableMemory(), uint64(1<<50))
}
