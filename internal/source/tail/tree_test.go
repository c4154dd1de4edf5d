package tail_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/source/sourcetest"
	"github.com/toolspan/toolspan/internal/source/tail"
)

func TestATreeNoticesNewFilesAtOnceAndOldOnesInTime(t *testing.T) {
	root := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		touch := func(name string, at time.Time, parents int) string {
			path := filepath.Join(root, name)
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
			require.NoError(t, os.WriteFile(path, []byte("x"), 0o600))
			changed := path
			for range parents + 1 {
				require.NoError(t, os.Chtimes(changed, at, at))
				changed = filepath.Dir(changed)
			}
			return path
		}
		long := time.Now().Add(-24 * time.Hour)
		session := touch("p/s.jsonl", long, 2)
		agent := touch("p/s/subagents/a.jsonl", long, 4)
		all := func(string) bool { return true }
		tree := tail.Tree{Roots: []string{root}, Enter: all, Want: all}
		assert.Equal(t, []string{session, agent}, tree.Changed())
		assert.Empty(t, tree.Changed())

		fresh := touch("p/new.jsonl", time.Now(), 1)
		assert.Equal(t, []string{fresh}, tree.Changed())

		touch("p/s.jsonl", time.Now(), 0)
		time.Sleep(30 * time.Second)
		assert.Equal(t, []string{session}, tree.Changed())
		// Its session is awake now, so a new sub-agent is seen at the next look.
		next := touch("p/s/subagents/b.jsonl", time.Now(), 1)
		assert.Equal(t, []string{next}, tree.Changed())
	})
}

func TestATreeKeepsToWhatIsChosenAndWaitsForItsRoot(t *testing.T) {
	root := filepath.Join(t.TempDir(), "later")
	tree := tail.Tree{
		Roots: []string{root},
		Enter: func(dir string) bool { return filepath.Base(dir) != "private" },
		Want:  func(path string) bool { return filepath.Ext(path) == ".jsonl" },
	}
	assert.Empty(t, tree.Changed())
	wanted := sourcetest.Write(t, root, "p/s.jsonl", "x")
	sourcetest.Write(t, root, "p/notes.txt", "x")
	sourcetest.Write(t, root, "p/private/s.jsonl", "x")
	// A link below the top is not followed, so this circle does no harm.
	require.NoError(t, os.Symlink(root, filepath.Join(root, "p", "circle")))
	assert.Equal(t, []string{wanted}, tree.Changed())
}
