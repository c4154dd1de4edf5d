package desktoplog_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/deliver/sinktest"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/source/desktoplog"
	"github.com/toolspan/toolspan/internal/source/tail"
)

func samples(tb testing.TB) (texts []string) {
	paths, _ := filepath.Glob("../../../e2e/testdata/cases/desktop/*/*.log")
	require.NotEmpty(tb, paths)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(tb, err)
		texts = append(texts, string(text))
	}
	return texts
}

// readsOn checks that a text does not stop the parser, or keep it from reading the call that follows.
func readsOn(t *testing.T, text string) {
	const last = "\n2030-01-01T00:00:00.000Z [last] [info] Message from client: method=\"the/end\" id=1 { metadata: undefined }\n"
	var capture sinktest.Capture
	parser := desktoplog.NewParser(capture.Sink(), redact.Default(), "")
	require.NoError(t, tail.ReadAll(t.Context(), parser, "mcp-server-a.log", strings.NewReader(text+last), func(int, error) {}))
	require.NoError(t, parser.Deliver(t.Context()))
	require.Contains(t, capture.Calls("mcp.method.name"), "the/end")
}

func FuzzParser(f *testing.F) {
	for _, text := range samples(f) {
		f.Add(text)
	}
	f.Fuzz(readsOn)
}

func TestALineCanBeCutAnywhere(t *testing.T) {
	for _, text := range samples(t) {
		var cut strings.Builder
		for line := range strings.Lines(text) {
			for end := range min(len(line), 400) {
				cut.WriteString(line[:end] + "\n" + line[len(line)-end:])
			}
		}
		readsOn(t, cut.String())
	}
}
