package attach_test

import (
	"cmp"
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

// change does something to each server of a config, saves it, and returns its new text.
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
		commented,
		"\uFEFF" + strings.ReplaceAll(commented, "\n", "\r\n"),
		`{"mcp":{"servers":{"a":{"command":"x","env":{}},"b":{"command":"x","args":["y"]}}}}`,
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
		onlyCRLF := strings.Contains(attached, "\n") && strings.Count(attached, "\n") == strings.Count(attached, "\r\n")
		assert.Equal(t, strings.Contains(original, "\r"), onlyCRLF)
		assert.Equal(t, original, change(t, path, func(s *attach.Server) { assert.True(t, s.Unwrap()) }))
	}
}

// configWith writes a config whose only server, s, has the given entry.
func configWith(t *testing.T, entry string) attach.Config {
	path := filepath.Join(t.TempDir(), "mcp.json")
	require.NoError(t, os.WriteFile(path, []byte(`{"mcpServers":{"s":`+entry+`}}`), 0o600))
	return attach.Config{Path: path}
}

func TestWrap(t *testing.T) {
	for _, c := range []struct {
		name, entry string
		// An empty want means that the entry stays as it is.
		want, problem string
	}{
		{
			name:  "with args",
			entry: `{"command":"npx","args":["-y"]}`,
			want:  `{"command":"/bin/toolspan","args":["wrap", "--name", "s", "--data-dir", "/data", "--", "npx", "-y"]}`,
		},
		{
			name:  "without args",
			entry: `{"command":"${user home}/srv"}`,
			want:  `{"command":"/bin/toolspan","args":["wrap", "--name=s", "--data-dir", "/data", "--", "${user home}/srv"]}`,
		},
		{
			name:  "with a toolspan that is gone",
			entry: `{"command":"C:\\gone\\Toolspan.exe","args":["wrap","--","npx"]}`,
			want:  `{"command":"/bin/toolspan","args":["wrap","--","npx"]}`,
		},
		{
			name:  "with another program's wrap",
			entry: `{"command":"x","args":["wrap","--","y"]}`,
			want:  `{"command":"/bin/toolspan","args":["wrap", "--name", "s", "--data-dir", "/data", "--", "x", "wrap","--","y"]}`,
		},
		{name: "with toolspan on the PATH", entry: `{"command":"toolspan","args":["wrap","--","npx"]}`},
		{name: "with a renamed toolspan", entry: `{"command":"ts","args":["wrap","--data-dir","/d","--","npx"]}`},
		{name: "with arguments in its command", entry: `{"command":"npx -y srv"}`, problem: "holds a space"},
	} {
		t.Run(c.name, func(t *testing.T) {
			saved := change(t, configWith(t, c.entry).Path, func(server *attach.Server) {
				changed, err := server.Wrap("/bin/toolspan", "/data")
				assert.Equal(t, c.want != "", changed)
				if c.problem == "" {
					assert.NoError(t, err)
				} else {
					assert.ErrorContains(t, err, c.problem)
				}
			})
			assert.Equal(t, `{"mcpServers":{"s":`+cmp.Or(c.want, c.entry)+`}}`, saved)
		})
	}
}

func TestOnlyWellFormedStdioEntriesAreServers(t *testing.T) {
	for _, entry := range []string{
		`{"url":"https://example.com"}`, `{"type":"sse","command":"x"}`, `{"command":"x","args":"y"}`, `{"command":1}`, `null`,
	} {
		file, err := attach.Read(configWith(t, entry))
		require.NoError(t, err)
		assert.Empty(t, file.Servers, entry)
	}
}

func TestAConfigThatItsClientHasRewrittenIsLeftAlone(t *testing.T) {
	config := configWith(t, `{"command":"x"}`)
	file, err := attach.Read(config)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(config.Path, []byte("{}"), 0o600))
	require.ErrorContains(t, file.Save(), "changed meanwhile")
	text, err := os.ReadFile(config.Path)
	require.NoError(t, err)
	assert.Equal(t, "{}", string(text))
}

func TestABrokenConfigIsLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mcp.json")
	require.NoError(t, os.WriteFile(path, []byte(commented[:90]), 0o600))
	_, err := attach.Read(attach.Config{Path: path})
	require.ErrorContains(t, err, "left alone")
}

func TestConfigsAreFoundOnEachSystem(t *testing.T) {
	for goos, files := range map[string][]string{
		"darwin": {
			"Library/Application Support/Claude/claude_desktop_config.json",
			"Library/Application Support/Code/User/mcp.json",
			".claude.json",
		},
		"linux": {".config/Claude/claude_desktop_config.json", ".cursor/mcp.json", ".config/Code - Insiders/User/profiles/x/mcp.json"},
		"windows": {
			"Roaming/Claude/claude_desktop_config.json",
			"Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude_desktop_config.json",
			".claude.json",
		},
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
