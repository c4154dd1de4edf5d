package spool_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/deliver/spool"
)

var errInvalid = errors.New("invalid")

type collector struct {
	spool.Reader
	got     []string
	down    bool
	rejects int
	damage  []spool.Damage
}

func collect(dir string) *collector {
	c := &collector{}
	c.Reader = spool.Reader{
		Dir:      dir,
		Invalid:  func(err error) bool { return errors.Is(err, errInvalid) },
		OnReject: func(error) { c.rejects++ },
		OnDamage: func(damage spool.Damage) { c.damage = append(c.damage, damage) },
	}
	c.Deliver = func(_ context.Context, records [][]byte) error {
		if c.down {
			return errors.New("down")
		}
		if slices.ContainsFunc(records, func(r []byte) bool { return string(r) == "poison" }) {
			return errInvalid
		}
		for _, r := range records {
			c.got = append(c.got, string(r))
		}
		return nil
	}
	return c
}

func write(t *testing.T, dir string, records ...string) {
	w := spool.NewWriter(dir, 1<<20)
	defer w.Close()
	for _, r := range records {
		require.NoError(t, w.Append([]byte(r), 1))
	}
}

func TestManyWritersAndOneReader(t *testing.T) {
	dir := t.TempDir()
	c := collect(dir)
	var want []string
	var writers sync.WaitGroup
	for w := range 8 {
		var records []string
		for i := range 200 {
			records = append(records, fmt.Sprint(w, "-", i))
		}
		want = append(want, records...)
		writers.Go(func() { write(t, dir, records...) })
		require.NoError(t, c.Drain(t.Context()))
	}
	writers.Wait()
	require.NoError(t, c.Drain(t.Context()))
	assert.ElementsMatch(t, want, c.got)
	left, _ := filepath.Glob(filepath.Join(dir, "*.seg*"))
	assert.Empty(t, left)
}

func TestRecordsWaitOutAnOutageAndOnlyTheInvalidIsSetAside(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "a", "poison", "b")
	c := collect(dir)
	c.down = true
	require.Error(t, c.Drain(t.Context()))
	assert.Positive(t, spool.Backlog(dir))
	c.down = false
	require.NoError(t, c.Drain(t.Context()))
	assert.Equal(t, []any{[]string{"a", "b"}, 1, int64(0)}, []any{c.got, c.rejects, spool.BacklogUnder(dir)})
	assert.Positive(t, spool.Backlog(filepath.Join(dir, spool.RejectedDir)))
}

func TestAFullSpoolRecovers(t *testing.T) {
	dir := t.TempDir()
	w := spool.NewWriter(dir, 10)
	defer w.Close()
	require.NoError(t, w.Append([]byte("over the limit"), 1))
	require.ErrorIs(t, w.Append([]byte("more"), 1), spool.ErrFull)
	require.NoError(t, collect(dir).Drain(t.Context()))
	require.NoError(t, w.Append([]byte("more"), 1))
}

func TestAWriterFollowsItsFolderWhenThatIsReplaced(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a folder with an open file cannot be moved")
	}
	dir := filepath.Join(t.TempDir(), "spool")
	w := spool.NewWriter(dir, 1<<20)
	defer w.Close()
	require.NoError(t, w.Append([]byte("before"), 1))
	require.NoError(t, os.Rename(dir, dir+".old"))
	require.NoError(t, os.CopyFS(dir, os.DirFS(dir+".old")))
	require.NoError(t, w.Append([]byte("after"), 1))
	c := collect(dir)
	require.NoError(t, c.Drain(t.Context()))
	assert.Equal(t, []string{"before", "after"}, c.got)
	assert.Empty(t, c.damage)

	require.NoError(t, os.RemoveAll(dir))
	require.NoError(t, os.WriteFile(dir, nil, 0o600))
	assert.Error(t, w.Append([]byte("nowhere"), 1))
}
