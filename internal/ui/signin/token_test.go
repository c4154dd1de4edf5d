package signin_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/ui/signin"
)

func TestATokenIsCreatedOnceAndPrivately(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "page.token")
	created, err := signin.LoadToken(path)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, len(created), 16)

	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Zero(t, info.Mode().Perm()&0o077, "others can read it")

	loaded, err := signin.LoadToken(path)
	require.NoError(t, err)
	assert.Equal(t, created, loaded)
}

func TestATokenOfTheUsersOwn(t *testing.T) {
	load := func(text string) (string, error) {
		path := filepath.Join(t.TempDir(), "page.token")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return signin.LoadToken(path)
	}
	loaded, err := load(" sixteen-letters!\r\n")
	require.NoError(t, err)
	assert.Equal(t, "sixteen-letters!", loaded)

	loaded, err = load("\n")
	require.NoError(t, err)
	assert.NotEmpty(t, loaded, "an empty file gets a new token")

	_, err = load("fifteen-letters")
	require.ErrorContains(t, err, "at least 16 characters")

	_, err = signin.LoadToken(t.TempDir())
	require.Error(t, err, "a folder is no token file")
}
