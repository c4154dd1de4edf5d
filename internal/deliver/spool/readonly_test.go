package spool

import (
	"context"
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// readOnlySpool has two segments, the second with a damaged record, and a reader that can change neither.
type readOnlySpool struct {
	Reader
	got  []string
	lost int
}

func newReadOnlySpool(t *testing.T) *readOnlySpool {
	s := &readOnlySpool{}
	s.Reader = Reader{
		Dir:        t.TempDir(),
		BatchBytes: 1,
		OnDamage:   func(damage Damage) { s.lost += damage.Items },
		Deliver: func(_ context.Context, records [][]byte) error {
			for _, record := range records {
				s.got = append(s.got, string(record))
			}
			return nil
		},
		// File modes would not stop root.
		save: func(progress) error { return fs.ErrPermission },
	}
	writer := NewWriter(s.Dir, 1<<20)
	require.NoError(t, writer.Append([]byte("a"), 1))
	require.NoError(t, writer.Append([]byte("b"), 1))
	writer.Close()
	require.NoError(t, writer.add(piece{record: []byte("damaged"), items: 5, damaged: true}))
	require.NoError(t, writer.Append([]byte("c"), 1))
	writer.Close()
	return s
}

func TestASpoolThatCannotBeChangedIsDeliveredOnce(t *testing.T) {
	s := newReadOnlySpool(t)
	for range 3 {
		require.ErrorIs(t, s.Drain(t.Context()), fs.ErrPermission)
	}
	s.save = nil
	require.NoError(t, s.Drain(t.Context()))
	assert.Equal(t, []string{"a", "b", "c"}, s.got)
	assert.Equal(t, 5, s.lost)
	assert.Zero(t, Backlog(s.Dir))
	assert.Empty(t, s.places)
}

func TestARememberedPlaceDoesNotHoldForASegmentThatWasRewritten(t *testing.T) {
	s := newReadOnlySpool(t)
	require.Error(t, s.Drain(t.Context()))
	paths, err := segments(s.Dir)
	require.NoError(t, err)
	info, err := os.Stat(paths[0])
	require.NoError(t, err)
	rewritten := appendFrame(make([]byte, cursorSize), piece{record: []byte("new")})
	require.NoError(t, writeWhole(paths[0], rewritten, info.ModTime()))
	s.save = nil
	require.NoError(t, s.Drain(t.Context()))
	assert.Equal(t, []string{"a", "b", "c", "new"}, s.got)
}
