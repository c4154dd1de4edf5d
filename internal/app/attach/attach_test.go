package attach_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/app/attach"
)

const commented = `// My servers
{
  "inputs": [],
  "servers": {
    /* first */
    "files": {
      "args": [
        // where
        "--", "/srv", 8080,
      ],
      "command": "npx", // the runner
    },
    "bare": {
      "type": "stdio",
      "command": "uvx"
    },
    "empty": {"command": "x", "args": []},
    "web": { "type": "http", "url": "https://example.com" },
  },
}
`

func change(t *testing.T, path string, each func(*attach.Server)) string {
	file, err := attach.Read(attach.Config{Path: path})
	require.NoError(t, err)
	for _, server := range file.Servers {
		each(server)
	}
	require.NoError(t, file.Save())
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestDetachRestoresEveryByte(t *testing.T) {
	for _, original := range []string{
		commented, "\uFEFF" + strings.ReplaceAll(commented, "\n", "\r\n"), `{"mcp":{"servers":{"a":{"command":"x","env":{}},"b":{"command":"x","args":["y"]}}}}`,
	} {
		path := filepath.Join(t.TempDir(), "mcp.json")
		require.NoError(t, os.WriteFile(path, []byte(original), 0o600))
		attached := change(t, path, func(s *attach.Server) {
			before := s.Command()
			changed, err := s.Wrap("/bin/toolspan", "/data")
			require.NoError(t, err)
			assert.True(t, changed)
			assert.Equal(t, before, s.Command()[len(s.Command())-len(before):])
		})
		assert.Equal(t, strings.Count(original, "//"), strings.Count(attached, "//"))
		assert.Equal(t, strings.Contains(original, "\r"), strings.Count(attached, "\n") == strings.Count(attached, "\r\n") && strings.Contains(attached, "\n"))
		assert.Equal(t, original, change(t, path, func(s *attach.Server) { assert.True(t, s.Unwrap()) }))
	}
}

func TestABrokenConfigIsLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mcp.json")
	require.NoError(t, os.WriteFile(path, []byte(commented[:90]), 0o600))
	_, err := attach.Read(attach.Config{Path: path})
	require.ErrorContains(t, err, "left alone")
}

func TestConfigsAreFoundOnEachSystem(t *testing.T) {
	for goos, files := range map[string][]string{
		"darwin":  {"Library/Application Support/Claude/claude_desktop_config.json", ".claude.json", "Library/Application Support/Code/User/mcp.json"},
		"linux":   {".config/Claude/claude_desktop_config.json", ".cursor/mcp.json", ".config/Code - Insiders/User/profiles/x/mcp.json"},
		"windows": {"Roaming/Claude/claude_desktop_config.json", "Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude_desktop_config.json", ".claude.json"},
	} {
		home := filepath.Join(t.TempDir(), "odd [name]")
		for _, file := range files {
			require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(home, file)), 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(home, file), nil, 0o600))
		}
		env := map[string]string{"HOME": home, "USERPROFILE": home, "APPDATA": home + "/Roaming", "LOCALAPPDATA": home + "/Local"}
		assert.Len(t, attach.UserConfigs(goos, func(name string) string { return env[name] }), len(files), goos)
	}
}
