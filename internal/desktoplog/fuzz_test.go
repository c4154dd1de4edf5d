package desktoplog_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/desktoplog"
	"github.com/toolspan/toolspan/internal/redact"
	"github.com/toolspan/toolspan/internal/tail"
	"github.com/toolspan/toolspan/internal/testkit"
)

// FuzzParser checks that no text stops the parser, or keeps it from reading the call that follows.
func FuzzParser(f *testing.F) {
	samples, _ := filepath.Glob("../../e2e/testdata/cases/desktop/*/*.log")
	require.NotEmpty(f, samples)
	for _, path := range samples {
		text, err := os.ReadFile(path)
		require.NoError(f, err)
		f.Add(string(text))
	}
	const last = "\n2030-01-01T00:00:00.000Z [last] [info] Message from client: method=\"the/end\" id=1 { metadata: undefined }\n"
	f.Fuzz(func(t *testing.T, text string) {
		var capture testkit.Capture
		parser := desktoplog.NewParser(capture.Sink(), redact.Default(), "")
		require.NoError(t, tail.ReadAll(t.Context(), parser, "mcp-server-a.log", strings.NewReader(text+last), func(int, error) {}))
		require.NoError(t, parser.Deliver(t.Context()))
		require.Contains(t, capture.Calls("mcp.method.name"), "the/end")
	})
}

func TestEachSystemsFolders(t *testing.T) {
	env := func(name string) string {
		return map[string]string{"HOME": "/h", "APPDATA": "/r", "LOCALAPPDATA": "/l"}[name]
	}
	assert.Contains(t, desktoplog.Directories("darwin", env), "/h/Library/Logs/Claude")
	assert.Contains(t, desktoplog.Directories("linux", env), "/h/.config/Claude/logs")
	assert.Subset(t, desktoplog.Directories("windows", env), []string{"/r/Claude/logs", "/l/Claude/logs", "/l/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/logs"})
}
