package sourcetest

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"
)

var update = flag.Bool("update", false, "rewrite the want section of each txtar file in testdata")

// Case is one txtar file. Its comment says what it shows, and its last section, named want, holds the expected text.
type Case struct {
	Name string
	// Inputs are the sections before want.
	Inputs []txtar.File

	path    string
	archive *txtar.Archive
}

// Cases returns the cases in the package's testdata folder.
func Cases(t *testing.T) []Case {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", "*.txtar"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	var cases []Case
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		require.NoError(t, err)
		last := len(archive.Files) - 1
		require.Equal(t, "want", archive.Files[last].Name, path)
		name := strings.TrimSuffix(filepath.Base(path), ".txtar")
		cases = append(cases, Case{Name: name, Inputs: archive.Files[:last], path: path, archive: archive})
	}
	return cases
}

// Check compares a text with the expected one or, with -update, makes it the expected one.
func (c Case) Check(t *testing.T, got string) {
	t.Helper()
	want := &c.archive.Files[len(c.Inputs)]
	if *update {
		want.Data = []byte(got)
		require.NoError(t, os.WriteFile(c.path, txtar.Format(c.archive), 0o600))
	}
	assert.Equal(t, string(want.Data), got)
}
