package datadir_test

import (
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/base/datadir"
)

func assertPrivate(t *testing.T, path string) {
	t.Helper()
	info, err := os.Stat(path)
	require.NoError(t, err)
	if runtime.GOOS != "windows" { // Windows has no such modes.
		assert.Zero(t, info.Mode().Perm()&0o077, "%s has the mode %s", path, info.Mode())
	}
}

func TestTheEnvironmentNamesTheDefault(t *testing.T) {
	t.Setenv(datadir.Env, "elsewhere")
	assert.Equal(t, datadir.Dir("elsewhere"), datadir.Default())
	t.Setenv(datadir.Env, "")
	assert.Equal(t, "toolspan", filepath.Base(string(datadir.Default())))
}

func TestCreateMakesAPrivateEmptyDirectory(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "data")
	require.NoError(t, datadir.Dir(path).Create())
	require.NoError(t, datadir.Dir(path).Create())
	assertPrivate(t, path)
	entries, err := os.ReadDir(path)
	require.NoError(t, err)
	assert.Empty(t, entries)
}

func TestCreateSaysWhatToDoWhenItFails(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	assert.ErrorContains(t, datadir.Dir(file).Create(), "name another with --data-dir or TOOLSPAN_DATA_DIR")
}

// fill puts a file at each place that Dir names. It finds them by reflection, so that a new place cannot be forgotten.
func fill(t *testing.T, dir datadir.Dir) {
	t.Helper()
	require.NoError(t, dir.Create())
	value := reflect.ValueOf(dir)
	for i := range value.NumMethod() {
		if place, ok := value.Method(i).Interface().(func() string); ok {
			require.NoError(t, os.WriteFile(place(), nil, 0o600))
		}
	}
	require.FileExists(t, dir.PageToken())
}

func TestPurgeDeletesAllThatIsOursAndNothingElse(t *testing.T) {
	dir := datadir.Dir(filepath.Join(t.TempDir(), "data"))
	fill(t, dir)
	require.NoError(t, dir.Purge())
	assert.NoDirExists(t, string(dir))

	fill(t, dir)
	notes := filepath.Join(string(dir), "notes.txt")
	require.NoError(t, os.WriteFile(notes, nil, 0o600))
	require.NoError(t, dir.Purge())
	assert.FileExists(t, notes)
	assert.NoFileExists(t, dir.PageToken())
}

func TestStateFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state", "count.json")
	count := 1
	require.NoError(t, datadir.LoadJSON(path, &count))
	assert.Equal(t, 1, count, "a missing file changes nothing")

	require.NoError(t, datadir.SaveJSON(path, 2))
	require.Error(t, datadir.SaveJSON(path, func() {}))
	require.NoError(t, datadir.LoadJSON(path, &count))
	assert.Equal(t, 2, count, "a failed save leaves the old content")
	assertPrivate(t, path)
	assertPrivate(t, filepath.Dir(path))

	require.NoError(t, os.WriteFile(path, []byte("{"), 0o600))
	assert.ErrorContains(t, datadir.LoadJSON(path, &count), path+" is damaged")
}

func TestUserSettings(t *testing.T) {
	env := map[string]string{"HOME": "home", "APPDATA": "roaming"}
	getenv := func(name string) string { return env[name] }
	assert.Equal(t, filepath.Join("home", ".config"), datadir.UserSettings("linux", getenv))
	env["XDG_CONFIG_HOME"] = "xdg"
	assert.Equal(t, "xdg", datadir.UserSettings("linux", getenv))
	assert.Equal(t, filepath.Join("home", "Library", "Application Support"), datadir.UserSettings("darwin", getenv))
	assert.Equal(t, "roaming", datadir.UserSettings("windows", getenv))
}
