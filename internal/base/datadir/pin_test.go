package datadir_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/base/datadir"
)

func TestAPinIsNotFooledByANewFolderOfTheSameName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data")
	require.NoError(t, os.Mkdir(path, 0o700))
	pin, err := datadir.NewPin(path)
	require.NoError(t, err)
	defer pin.Close()
	require.NoError(t, os.WriteFile(filepath.Join(path, "file"), nil, 0o600))
	require.NoError(t, pin.Check())

	require.NoError(t, os.RemoveAll(path))
	require.ErrorContains(t, pin.Check(), path+" has been deleted")
	require.NoError(t, os.Mkdir(path, 0o700))
	require.Error(t, pin.Check())
}
