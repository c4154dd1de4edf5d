//go:build linux || darwin

package engine

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheChildsOutputGivesItsPortOrWhyItDidNotStart(t *testing.T) {
	var child process
	require.NoError(t, child.awaitPort(strings.NewReader("ClickHouse local\n\n\x1b[Ktoolspan-engine-port=9123\r\nCode: 1. Later.\n")))
	assert.Equal(t, 9123, child.port)

	for _, c := range []struct {
		name, output string
		want         *startError
	}{
		{name: "an error", output: "Hello\nCode: 210. In use.\nMore\n", want: &startError{code: codePortTaken, text: "Code: 210. In use."}},
		{name: "an echo of the query", output: "SELECT 'toolspan-engine-port=' || 1\nAborted\n\n", want: &startError{text: "Aborted"}},
		{name: "silence", output: "", want: &startError{text: "it exited with no message"}},
	} {
		assert.Equal(t, c.want, new(process).awaitPort(strings.NewReader(c.output)), c.name)
	}
}

func TestAFileThatIsNoLibraryIsNamed(t *testing.T) {
	library := writeFile(t, filepath.Join(t.TempDir(), "libchdb.so"), "not a library")
	_, err := startProcess(t.Context(), t.TempDir(), library, anyPort)
	assert.ErrorContains(t, err, "ClickHouse did not start: cannot load "+library)
}
