package sourcetest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"github.com/toolspan/toolspan/internal/source/tail"
)

// Write writes a file under dir, with the folders above it, and returns its path.
func Write(tb testing.TB, dir, name, text string) string {
	tb.Helper()
	path := filepath.Join(dir, filepath.FromSlash(name))
	require.NoError(tb, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(tb, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// Parse gives a parser the lines of each file in turn, and then has it deliver. The files are taken to be in dir.
//
// If restart is set, it does after each line what a restart of serve would: it delivers, saves the parser's state and the file's
// as JSON, and goes on with a new parser that has loaded them.
func Parse[File any](t *testing.T, newParser func() tail.Parser[File], dir string, files []txtar.File, restart bool) {
	t.Helper()
	parser := newParser()
	for _, file := range files {
		state := new(File)
		for line := range strings.Lines(string(file.Data)) {
			require.NoError(t, parser.Line(filepath.Join(dir, file.Name), state, []byte(strings.TrimSuffix(line, "\n")), true))
			if restart {
				require.NoError(t, parser.Deliver(t.Context()))
				parser = reload(t, parser, newParser())
				state = reload(t, state, new(File))
			}
		}
	}
	require.NoError(t, parser.Deliver(t.Context()))
}

func reload[State any](t *testing.T, from, into State) State {
	t.Helper()
	saved, err := json.Marshal(from)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(saved, into))
	return into
}
