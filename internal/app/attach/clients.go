// Package attach puts toolspan wrap into the config files of MCP clients, and takes it out again.
package attach

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/toolspan/toolspan/internal/base/datadir"
)

// Config is one client's config file.
type Config struct {
	Client string
	Path   string
}

// Clients are the names that Config.Client can have.
var Clients = []string{"claude-desktop", "claude-code", "cursor", "vscode"}

// UserConfigs returns the user's own config files that exist on a system.
func UserConfigs(goos string, getenv func(string) string) []Config {
	home, settings := getenv("HOME"), datadir.UserSettings(goos, getenv)
	if goos == "windows" {
		home = getenv("USERPROFILE")
	}
	const desktop = "claude_desktop_config.json"
	return slices.Concat(
		existing("claude-desktop", settings, "Claude/"+desktop, "Claude-3p/"+desktop),
		existing("claude-desktop", getenv("LOCALAPPDATA"), "Packages/*Claude_*/LocalCache/Roaming/Claude/"+desktop),
		existing("claude-code", cmp.Or(getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json"),
		existing("cursor", home, ".cursor/mcp.json"),
		existing("vscode", settings, "Code*/User/mcp.json", "Code*/User/settings.json", "Code*/User/profiles/*/mcp.json"),
	)
}

// ProjectConfigs returns the config files that exist in a project, which its other users may share.
func ProjectConfigs(dir string) []Config {
	return slices.Concat(existing("claude-code", dir, ".mcp.json"), existing("cursor", dir, ".cursor/mcp.json"), existing("vscode", dir, ".vscode/mcp.json"))
}

func existing(client, root string, globs ...string) (configs []Config) {
	if !filepath.IsAbs(root) {
		return nil
	}
	for _, glob := range globs {
		names, _ := fs.Glob(os.DirFS(root), glob)
		for _, name := range names {
			configs = append(configs, Config{client, filepath.Join(root, filepath.FromSlash(name))})
		}
	}
	return configs
}
