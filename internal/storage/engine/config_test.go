package engine

import (
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/storage/embedded"
)

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return text
}

func TestTheConfigNamesItsFolderWhateverThatIsCalled(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "R&D <100%s>")
	_, err := configure(Options{Dir: dir, MaxMemory: 1 << 30})
	require.NoError(t, err)
	var config struct {
		Users   string `xml:"users_config"`
		Backups string `xml:"backups>allowed_path"`
		Memory  int64  `xml:"max_server_memory_usage"`
	}
	require.NoError(t, xml.Unmarshal(readFile(t, filepath.Join(dir, "config.xml")), &config))
	assert.Equal(t, filepath.Join(dir, "users.xml"), config.Users)
	assert.Equal(t, BackupDir(dir), config.Backups)
	assert.Equal(t, int64(1<<30), config.Memory)
}

func TestEachLoginHasItsOwnPasswordAndTheConfigOnlyItsHash(t *testing.T) {
	dir := t.TempDir()
	access, err := configure(Options{Dir: dir})
	require.NoError(t, err)
	var hashes struct {
		Writer string `xml:"users>writer>password_sha256_hex"`
		Reader string `xml:"users>reader>password_sha256_hex"`
		Viewer string `xml:"users>viewer>password_sha256_hex"`
	}
	require.NoError(t, xml.Unmarshal(readFile(t, filepath.Join(dir, "users.xml")), &hashes))
	hash := func(password string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(password))) }
	assert.Equal(t, hash(access.WriterPassword), hashes.Writer)
	assert.Equal(t, hash(access.ReaderPassword), hashes.Reader)
	assert.Equal(t, hash(access.ViewerPassword), hashes.Viewer)
	assert.Len(t, map[string]bool{hashes.Writer: true, hashes.Reader: true, hashes.Viewer: true}, 3)
	testkit.NoFileHolds(t, dir, access.WriterPassword, access.ReaderPassword, access.ViewerPassword)
}

func TestSavedAccessIsKept(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "access.json"), `{"port":9123,"writer_password":"w","reader_password":"r","viewer_password":"v"}`)
	access, err := configure(Options{Dir: dir})
	require.NoError(t, err)
	assert.Equal(t, Access{Port: 9123, WriterPassword: "w", ReaderPassword: "r", ViewerPassword: "v"}, access)
	assert.Equal(t, "v", access.Password(embedded.Viewer))
	assert.Empty(t, access.Password("default"))

	writeFile(t, filepath.Join(dir, "access.json"), `{"port":`)
	_, err = configure(Options{Dir: dir})
	assert.ErrorContains(t, err, "is damaged")
}

func TestOnlyAChangedFileIsWritten(t *testing.T) {
	path := writeFile(t, filepath.Join(t.TempDir(), "config.xml"), "old")
	past := time.Unix(1_700_000_000, 0)
	require.NoError(t, os.Chtimes(path, past, past))
	require.NoError(t, writeIfChanged(path, "old"))
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, past, info.ModTime())

	require.NoError(t, writeIfChanged(path, "new"))
	assert.Equal(t, "new", string(readFile(t, path)))
}

func TestOnlyEmptyMutationsAreRemoved(t *testing.T) {
	dir := t.TempDir()
	table := filepath.Join(dir, "data", "store", "abc", "abc-123")
	empty := writeFile(t, filepath.Join(table, "mutation_2.txt"), "")
	whole := writeFile(t, filepath.Join(table, "mutation_1.txt"), "format version: 1")
	other := writeFile(t, filepath.Join(table, "format_version.txt"), "")
	removeEmptyMutations(dir)
	assert.NoFileExists(t, empty)
	assert.FileExists(t, whole)
	assert.FileExists(t, other)
}
