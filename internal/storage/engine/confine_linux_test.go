package engine_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/toolspan/toolspan/internal/storage/embedded"
	"github.com/toolspan/toolspan/internal/storage/literal"
	"github.com/toolspan/toolspan/internal/storage/storetest"
)

func TestNoLoginReadsTheUsersFilesWhereTheKernelCanPreventIt(t *testing.T) {
	dir := t.TempDir()
	private := filepath.Join(t.TempDir(), "private")
	require.NoError(t, os.WriteFile(private, []byte("words"), 0o600))
	t.Setenv("PRIVATE", "words")
	running := storetest.EngineIn(t, dir)
	asWriter := func(columns, path string) error {
		query := "SELECT " + columns + " FROM file(" + literal.String(path) + ", 'RawBLOB', 'text String')"
		return tryAs(t.Context(), running, embedded.Writer, query)
	}
	version, _, unsupported := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	for _, path := range []string{private, filepath.Join(dir, "access.json"), "/proc/self/root" + private} {
		err := asWriter("text", path)
		assert.Equal(t, unsupported == 0 && version >= 2, err != nil, "%s: %v", path, err)
	}
	require.NoError(t, asWriter("throwIf(position(text, 'PRIVATE') > 0)", "/proc/self/environ"))
}
