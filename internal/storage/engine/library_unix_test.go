//go:build linux || darwin

package engine

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/adrg/xdg"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// withoutLibrary gives a test an empty cache, no named library and no npm. It returns where in the cache a library belongs.
func withoutLibrary(t *testing.T) string {
	t.Cleanup(xdg.Reload) // This runs last, once the variables are back as they were.
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv(LibraryEnv, "")
	t.Setenv("PATH", t.TempDir())
	xdg.Reload()
	return filepath.Join(CacheDir(), "chdb-"+libraryVersion)
}

// fakeNPM puts a shell script on the PATH as npm.
func fakeNPM(t *testing.T, script string) {
	npm := writeFile(t, filepath.Join(t.TempDir(), "npm"), "#!/bin/sh\n"+script)
	require.NoError(t, os.Chmod(npm, 0o700))
	t.Setenv("PATH", filepath.Dir(npm)+":/bin:/usr/bin")
}

// publish makes npm fetch an archive of the named files, each of which holds its own name. It returns the archive's build.
func publish(t *testing.T, names ...string) build {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	for _, name := range names {
		require.NoError(t, files.WriteHeader(&tar.Header{Name: name, Size: int64(len(name))}))
		_, err := io.WriteString(files, name)
		require.NoError(t, err)
	}
	require.NoError(t, files.Close())
	require.NoError(t, zipped.Close())
	fakeNPM(t, "cp '"+writeFile(t, filepath.Join(t.TempDir(), "lib.tgz"), archive.String())+"' .")
	sum := sha512.Sum512(archive.Bytes())
	return build{name: "lib", sha512: base64.StdEncoding.EncodeToString(sum[:])}
}

func TestANamedLibraryComesBeforeTheCache(t *testing.T) {
	cached := writeFile(t, filepath.Join(withoutLibrary(t), "libchdb.so"), "")
	found, err := Library(t.Context(), io.Discard)
	require.NoError(t, err)
	assert.Equal(t, cached, found)

	named := writeFile(t, filepath.Join(t.TempDir(), "mine.so"), "")
	t.Setenv(LibraryEnv, named)
	found, err = Library(t.Context(), io.Discard)
	require.NoError(t, err)
	assert.Equal(t, named, found)

	t.Setenv(LibraryEnv, named+".missing")
	_, err = Library(t.Context(), io.Discard)
	assert.ErrorContains(t, err, "CHDB_LIB_PATH must name the chDB library")
}

func TestWithoutNPMTheErrorSaysWhatToDo(t *testing.T) {
	withoutLibrary(t)
	_, err := Library(t.Context(), io.Discard)
	require.Error(t, err)
	assert.Regexp(t, `Install npm, or set CHDB_LIB_PATH to the library from the package @chdb/lib-.+@\d.+ --clickhouse`, err.Error())
}

func TestTheLibraryIsDownloadedOnce(t *testing.T) {
	cache := withoutLibrary(t)
	writeFile(t, filepath.Join(cache, "partial", "killed.tgz"), "")
	build := publish(t, "package/package.json", "package/libchdb.so")
	var notices strings.Builder
	for range 2 {
		library, err := install(t.Context(), build, cache, &notices)
		require.NoError(t, err)
		assert.Equal(t, filepath.Join(cache, "libchdb.so"), library)
		assert.Equal(t, "package/libchdb.so", string(readFile(t, library)))
	}
	assert.Equal(t, 1, strings.Count(notices.String(), "Fetching ClickHouse"))
	assert.NoDirExists(t, filepath.Join(cache, "partial"))
}

func TestAFailedDownloadLeavesNoLibrary(t *testing.T) {
	cache := withoutLibrary(t)
	fails := func(build build, problem string) {
		t.Helper()
		_, err := install(t.Context(), build, cache, io.Discard)
		assert.ErrorContains(t, err, problem)
		assert.Empty(t, findLibrary(cache))
	}
	pinned := publish(t, "package/libchdb.so")
	publish(t, "other/libchdb.so")
	fails(pinned, "does not have the expected checksum")

	fails(publish(t, "package/package.json"), "looking for the library in the archive")

	fakeNPM(t, `echo "cannot $*" >&2; exit 1`)
	fails(pinned, "cannot pack --loglevel=error lib@"+libraryVersion)

	fakeNPM(t, "exit 0")
	fails(pinned, "npm pack left no archive")
}
