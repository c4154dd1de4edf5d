package spool_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/deliver/spool"
)

// sample is a segment's bytes, and where each of its records' frames ends.
type sample struct {
	name    string
	data    []byte
	records []string
	ends    []int
}

func format1(records ...string) sample {
	s := sample{name: "1.seg", data: make([]byte, 8), records: records}
	for _, record := range records {
		s.data = binary.LittleEndian.AppendUint32(s.data, uint32(len(record)))
		s.data = binary.LittleEndian.AppendUint32(s.data, crc32.Checksum([]byte(record), crc32.MakeTable(crc32.Castagnoli)))
		s.data = append(s.data, record...)
		s.ends = append(s.ends, len(s.data))
	}
	return s
}

// format2 gives each record as many items as it has bytes.
func format2(t *testing.T, records ...string) sample {
	dir := t.TempDir()
	writer := spool.NewWriter(dir, 1<<30)
	defer writer.Close()
	s := sample{records: records}
	for _, record := range records {
		require.NoError(t, writer.Append([]byte(record), len(record)))
		s.ends = append(s.ends, 8+int(spool.Backlog(dir)))
	}
	s.name = filepath.Base(segmentsIn(t, dir)[0])
	s.data = []byte(onDisk(t, dir))
	return s
}

// drain delivers other bytes in the sample's place, as a writer left them that closed the segment or was killed.
func (s sample) drain(t *testing.T, dir string, data []byte, killed bool) *collector {
	path := filepath.Join(dir, s.name)
	require.NoError(t, os.WriteFile(path, data, 0o600))
	if killed {
		require.NoError(t, os.WriteFile(path+".lock", nil, 0o600))
	}
	c := collect(dir)
	require.NoError(t, c.Drain(t.Context()))
	left, _ := filepath.Glob(path + "*")
	require.Empty(t, left)
	require.NoError(t, os.RemoveAll(filepath.Join(dir, spool.RejectedDir)))
	return c
}

// recordAt returns the index of the record whose frame has a byte, and how far into the frame that is.
func (s sample) recordAt(at int) (index, into int) {
	index, _ = slices.BinarySearch(s.ends, at+1)
	return index, at - append([]int{8}, s.ends...)[index]
}

func TestAFlippedBitCostsAtMostItsOwnRecordAndThatIsReported(t *testing.T) {
	// The first frame has 32 bytes, so that one bit of the cursor points at the second.
	records := []string{"thirteen char", "second", "last"}
	for format, s := range map[int]sample{1: format1(records...), 2: format2(t, records...)} {
		dir := t.TempDir()
		for bit := range 8 * len(s.data) {
			at := bit / 8
			data := bytes.Clone(s.data)
			data[at] ^= 1 << (bit % 8)
			c := s.drain(t, dir, data, bit%3 == 0)
			where := fmt.Sprintf("format %d, byte %d, bit %d", format, at, bit%8)
			index, into := s.recordAt(at)
			if isCursorOrLength := into < 4; isCursorOrLength {
				require.Equal(t, records, c.got, where)
				require.Empty(t, c.damage, where)
				continue
			}
			require.Equal(t, slices.Delete(slices.Clone(records), index, index+1), c.got, where)
			require.Len(t, c.damage, 1, where)
			wantItems := len(records[index])
			if inStamp := into >= 8 && into < 19; inStamp || format == 1 {
				wantItems = 0
			}
			require.Equal(t, wantItems, c.damage[0].Items, where)
		}
	}
}

func TestACutRecordIsALossUnlessItsWriterWasKilled(t *testing.T) {
	for _, s := range []sample{format1("one", "two"), format2(t, "one", "two")} {
		dir := t.TempDir()
		for size := 9; size < len(s.data); size++ {
			whole, into := s.recordAt(size)
			killed := s.drain(t, dir, s.data[:size], true)
			assert.ElementsMatch(t, s.records[:whole], killed.got, size)
			assert.Empty(t, killed.damage, size)
			closed := s.drain(t, dir, s.data[:size], false)
			assert.ElementsMatch(t, s.records[:whole], closed.got, size)
			assert.Len(t, closed.damage, min(into, 1), size)
		}
	}
	s := format2(t, "one")
	assert.Len(t, s.drain(t, t.TempDir(), nil, false).damage, 1, "a writer closes no empty segment")
	assert.Empty(t, s.drain(t, t.TempDir(), nil, true).damage)
}

func TestRecordsOutsideOverwrittenBlocksArrive(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	noise := func(size int) []byte {
		data := make([]byte, size)
		for i := range data {
			data[i] = byte(random.UintN(256) * random.UintN(2)) // half are zeros, so that many lengths look right
		}
		return data
	}
	var records []string
	for i := range 100 {
		records = append(records, fmt.Sprintf("%d %s", i, noise(random.IntN(600))))
	}
	for _, s := range []sample{format1(records...), format2(t, records...)} {
		dir := t.TempDir()
		for round := range 50 {
			data := bytes.Clone(s.data)
			for range 1 + random.IntN(4) {
				block := [][]byte{make([]byte, 512), noise(512)}[random.IntN(2)]
				copy(data[512*random.IntN(len(data)/512):], block)
			}
			var untouched []string
			for i, end := range s.ends {
				if start := append([]int{8}, s.ends...)[i]; bytes.Equal(data[start:end], s.data[start:end]) {
					untouched = append(untouched, records[i])
				}
			}
			c := s.drain(t, dir, data, round%2 == 0)
			require.Subset(t, c.got, untouched)
			require.Subset(t, records, c.got)
			require.NotEmpty(t, c.damage)
		}
	}
}

func TestAFrameInsideATornOrDamagedRecordIsNotDelivered(t *testing.T) {
	inner := format2(t, "forged")
	s := format2(t, "before"+string(inner.data)+"after")
	assert.Empty(t, s.drain(t, t.TempDir(), s.data[:len(s.data)-1], true).got)
	s.data[len(s.data)-1]++
	assert.Empty(t, s.drain(t, t.TempDir(), s.data, false).got)
}

func TestDamageIsKeptAsideAndWaitsForItsWriterToLeave(t *testing.T) {
	dir := t.TempDir()
	writer := spool.NewWriter(dir, 1<<20)
	for _, record := range []string{"one", "two", "three"} {
		require.NoError(t, writer.Append([]byte(record), 7))
	}
	path := segmentsIn(t, dir)[0]
	require.NoError(t, os.WriteFile(path, bytes.Replace([]byte(onDisk(t, dir)), []byte("two"), []byte("tw?"), 1), 0o600))
	c := collect(dir)
	require.NoError(t, c.Drain(t.Context()))
	assert.Equal(t, []string{"one"}, c.got)

	writer.Close()
	c.down = true
	require.Error(t, c.Drain(t.Context()))
	c.down = false
	require.NoError(t, c.Drain(t.Context()))
	assert.Equal(t, []string{"one", "three"}, c.got)
	assert.Equal(t, []spool.Damage{{Segment: path, Bytes: 22, Items: 7}}, c.damage)
	assert.Contains(t, onDisk(t, dir), "tw?")
}

func TestACursorOfFormat1IsFollowedOnlyToTheStartOfAFrame(t *testing.T) {
	s := format1("one", "two")
	for delivered, want := range map[byte][]string{11: {"two"}, 22: nil, 12: {"one", "two"}, 99: {"one", "two"}} {
		s.data[0] = delivered
		c := s.drain(t, t.TempDir(), s.data, false)
		assert.Equal(t, want, c.got, delivered)
		assert.Empty(t, c.damage)
	}
}

func TestASegmentThatCannotBeReadHoldsUpNoOther(t *testing.T) {
	dir := t.TempDir()
	unreadable := filepath.Join(dir, "0.seg")
	require.NoError(t, os.Symlink(unreadable, unreadable))
	write(t, dir, "one")
	c := collect(dir)
	require.ErrorContains(t, c.Drain(t.Context()), unreadable)
	assert.Equal(t, []string{"one"}, c.got)
	assert.Equal(t, []string{unreadable}, segmentsIn(t, dir))
}

func TestAWriterWhoseFolderIsDeletedStartsAgain(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "spool")
	writer := spool.NewWriter(dir, 1<<20)
	defer writer.Close()
	require.NoError(t, writer.Append([]byte("before"), 1))
	require.NoError(t, os.RemoveAll(dir))
	require.NoError(t, writer.Append([]byte("after"), 1))
	c := collect(dir)
	require.NoError(t, c.Drain(t.Context()))
	assert.Equal(t, []string{"after"}, c.got)
}

func FuzzAnySegmentIsDrainedAndHoldsUpNoOther(f *testing.F) {
	f.Add(format1("one", "two").data, false, true)
	f.Add([]byte("\x00\x00\x00\x00\x00\x00\x00\x00\x0c\x00\x00\x00junk\xf9\xf5\x7ejunkjunkj"), true, false)
	f.Fuzz(func(t *testing.T, data []byte, isFormat2, killed bool) {
		dir := t.TempDir()
		write(t, dir, "next")
		s := sample{name: map[bool]string{false: "0.seg", true: "0.2.seg"}[isFormat2]}
		assert.Contains(t, s.drain(t, dir, data, killed).got, "next")
	})
}

func TestDropsThatWereNotedOutlastAScrubAndAreReportedOnce(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, spool.NoteDrops(dir, 42))
	require.NoError(t, spool.Scrub(t.Context(), dir, dropPrivate))
	assert.False(t, spool.IsEmpty(dir))
	c := collect(dir)
	var drops []int
	c.OnDrops = func(count int) { drops = append(drops, count) }
	for range 2 {
		require.NoError(t, c.Drain(t.Context()))
	}
	assert.Equal(t, []int{42}, drops)
	assert.Empty(t, c.damage)
	assert.True(t, spool.IsEmpty(dir))
}
