package desktoplog_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolspan/toolspan/internal/source/desktoplog"
	"github.com/toolspan/toolspan/internal/source/sourcetest"
)

func TestEachSystemsFolders(t *testing.T) {
	env := func(name string) string {
		return map[string]string{"HOME": "/h", "APPDATA": "/r", "LOCALAPPDATA": "/l"}[name]
	}
	assert.Contains(t, desktoplog.Directories("darwin", env), "/h/Library/Logs/Claude")
	assert.Contains(t, desktoplog.Directories("linux", env), "/h/.config/Claude/logs")
	assert.Subset(t, desktoplog.Directories("windows", env), []string{
		"/r/Claude/logs", "/l/Claude/logs", "/l/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/logs",
	})
}

func TestOnlyMCPLogsAreFollowed(t *testing.T) {
	dir := t.TempDir()
	var want []string
	for _, name := range []string{"mcp-server-calc.log", "mcp-server-calc1.log", "mcp.log", "mcp1.log"} {
		want = append(want, sourcetest.Write(t, dir, name, ""))
	}
	for _, name := range []string{"main.log", "mcp.log.gz", "mcp-server-.log"} {
		sourcetest.Write(t, dir, name, "")
	}
	assert.Equal(t, want, desktoplog.Files([]string{filepath.Join(dir, "missing"), dir}))
}

func TestALogIsKnownByAnEntryOrByItsName(t *testing.T) {
	assert.True(t, desktoplog.Recognise("pasted.txt", []byte("\uFEFF"+request)))
	assert.True(t, desktoplog.Recognise("pasted.txt", []byte("stderr\nmore stderr"+request)))
	assert.True(t, desktoplog.Recognise("mcp-server-calc.log", []byte("only stderr\n")))
	assert.False(t, desktoplog.Recognise("app.log", []byte("2026-03-01T10:00:00.000Z [app] [info] Started\n")))
}

func TestLogsAreOrderedByTheirFirstEntry(t *testing.T) {
	assert.Less(t, desktoplog.Order([]byte("stderr\n"+request)), desktoplog.Order([]byte(reply)))
	assert.Less(t, desktoplog.Order([]byte(reply)), desktoplog.Order([]byte("only stderr\n")))
}
