package engine_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/toolspan/toolspan/internal/store"
	"github.com/toolspan/toolspan/internal/testkit"
)

func TestNoLoginReadsTheUsersFilesWhereTheKernelCanPreventIt(t *testing.T) {
	dir, private := t.TempDir(), filepath.Join(t.TempDir(), "private")
	require.NoError(t, os.WriteFile(private, []byte("words"), 0o600))
	t.Setenv("PRIVATE", "words")
	opened := testkit.Open(t, testkit.DSN(testkit.EngineIn(t, dir), "toolspan"))
	version, _, unsupported := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	for _, path := range []string{private, filepath.Join(dir, "access.json"), "/proc/self/root" + private} {
		err := opened.Query(t.Context(), new(store.Rows), "SELECT file("+store.Quote(path)+")")
		assert.Equal(t, unsupported == 0 && version >= 2, err != nil, "%s: %v", path, err)
	}
	assert.Equal(t, []string{"0"}, testkit.Rows(t, opened, "SELECT position(file('/proc/self/environ'), 'PRIVATE')"))
}
