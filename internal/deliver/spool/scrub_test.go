package spool_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/deliver/spool"
)

func dropPrivate(_ context.Context, records [][]byte, _ time.Time) error {
	for i, record := range records {
		if bytes.Contains(record, []byte("private")) {
			records[i] = nil
		}
	}
	return nil
}

// onDisk returns the bytes of all the files of a spool.
func onDisk(t *testing.T, dir string) string {
	var all []byte
	for _, pattern := range []string{"*.seg*", spool.RejectedDir + "/*.seg*"} {
		paths, _ := filepath.Glob(filepath.Join(dir, pattern))
		for _, path := range paths {
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			all = append(all, data...)
		}
	}
	return string(all)
}

func TestScrubCleansTheSegmentOfAWriterThatGoesOn(t *testing.T) {
	dir := t.TempDir()
	w := spool.NewWriter(dir, 1<<20)
	defer w.Close()
	c := collect(dir)
	require.NoError(t, w.Append([]byte("private, and delivered"), 1))
	require.NoError(t, c.Drain(t.Context()))
	c.got = nil
	for _, record := range []string{"a", "private 1", "b", "private 2"} {
		require.NoError(t, w.Append([]byte(record), 1))
		if record != "a" {
			require.NoError(t, spool.Scrub(t.Context(), dir, dropPrivate))
			assert.NotContains(t, onDisk(t, dir), "private")
		}
	}
	require.NoError(t, w.Append([]byte("c"), 1))
	require.NoError(t, c.Drain(t.Context()))
	assert.Equal(t, []string{"a", "b", "c"}, c.got)
	assert.Zero(t, c.rejects)
}

func TestScrubLosesNothingOfWritersAndAReaderAtWork(t *testing.T) {
	dir := t.TempDir()
	c := collect(dir)
	var want []string
	var writers sync.WaitGroup
	for w := range 4 {
		var records []string
		for i := range 2000 {
			want = append(want, fmt.Sprint(w, "-", i))
			records = append(records, "private", want[len(want)-1])
		}
		writers.Go(func() { write(t, dir, records...) })
		writers.Go(func() { assert.NoError(t, spool.Scrub(t.Context(), dir, dropPrivate)) })
		require.NoError(t, c.Drain(t.Context()))
	}
	writers.Wait()
	require.NoError(t, c.Drain(t.Context()))
	got := slices.DeleteFunc(c.got, func(record string) bool { return record == "private" })
	assert.Equal(t, slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got)))
}

func TestScrubKeepsOthersRecordsAroundDamage(t *testing.T) {
	flip := func(word string, offset int) func([]byte) []byte {
		return func(data []byte) []byte {
			data[bytes.Index(data, []byte(word))+offset] ^= 0x40
			return data
		}
	}
	for name, damage := range map[string]func([]byte) []byte{
		"zeros at the end": func(data []byte) []byte { return append(data, make([]byte, 4096)...) },
		"a torn end":       func(data []byte) []byte { return data[:len(data)-2] },
		"a checksum":       flip("private one", -1),
		"a length":         flip("private one", -8),
		"another's record": flip("second", -1),
	} {
		for _, folder := range []string{".", spool.RejectedDir} {
			t.Run(name+" in "+folder, func(t *testing.T) {
				dir := t.TempDir()
				write(t, filepath.Join(dir, folder), "first", "private one", "second", "private two", "third", "private three")
				paths, _ := filepath.Glob(filepath.Join(dir, folder, "*.seg"))
				data, err := os.ReadFile(paths[0])
				require.NoError(t, err)
				require.NoError(t, os.WriteFile(paths[0], damage(data), 0o600))
				require.NoError(t, os.WriteFile(paths[0]+".draft", []byte("private"), 0o600))

				require.NoError(t, spool.Scrub(t.Context(), dir, dropPrivate))
				left := onDisk(t, dir)
				assert.NotContains(t, left, "private")
				assert.Equal(t, 1, strings.Count(left, "second"))
				c := collect(filepath.Join(dir, folder))
				require.NoError(t, c.Drain(t.Context()))
				assert.Subset(t, c.got, []string{"first", "third"})
				assert.Equal(t, name != "another's record", slices.Contains(c.got, "second"))
			})
		}
	}
}

func FuzzScrubKeepsWhatAReaderWouldDeliver(f *testing.F) {
	f.Add([]byte("\x03\x00\x00\x00junkjunk"), uint8(0))
	f.Add(make([]byte, 40), uint8(30))
	f.Fuzz(func(t *testing.T, junk []byte, at uint8) {
		plain, scrubbed := t.TempDir(), t.TempDir()
		write(t, plain, "one", "private", "two")
		data := []byte(onDisk(t, plain))
		data = slices.Insert(data, min(8+int(at), len(data)), junk...)
		paths, _ := filepath.Glob(filepath.Join(plain, "*.seg"))
		for _, path := range []string{paths[0], filepath.Join(scrubbed, "1.seg")} {
			require.NoError(t, os.WriteFile(path, data, 0o600))
		}
		require.NoError(t, spool.Scrub(t.Context(), scrubbed, dropPrivate))
		before, after := collect(plain), collect(scrubbed)
		require.NoError(t, before.Drain(t.Context()))
		require.NoError(t, after.Drain(t.Context()))
		assert.Subset(t, append(after.got, "private"), before.got)
	})
}
