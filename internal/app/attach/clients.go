// Package attach puts toolspan wrap into the config files of MCP clients, and takes it out again.
// It takes a config file, and gives its stdio servers to change and save. All else in the file stays as it was, byte for byte.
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

const (
	claudeDesktop = "claude-desktop"
	claudeCode    = "claude-code"
	cursor        = "cursor"
	vscode        = "vscode"
)

// Clients are the names that Config.Client can have.
var Clients = []string{claudeDesktop, claudeCode, cursor, vscode}

// UserConfigs returns the user's own config files that exist, given the system's name and its environment.
func UserConfigs(goos string, getenv func(string) string) []Config {
	home := getenv("HOME")
	if goos == "windows" {
		home = getenv("USERPROFILE")
	}
	settings := datadir.UserSettings(goos, getenv)
	const desktopFile = "claude_desktop_config.json"
	return slices.Concat(
		existing(claudeDesktop, settings, "Claude/"+desktopFile, "Claude-3p/"+desktopFile),
		// Windows keeps the files of a packaged app apart.
		existing(claudeDesktop, getenv("LOCALAPPDATA"), "Packages/*Claude_*/LocalCache/Roaming/Claude/"+desktopFile),
		existing(claudeCode, cmp.Or(getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json"),
		existing(cursor, home, ".cursor/mcp.json"),
		existing(vscode, settings, "Code*/User/mcp.json", "Code*/User/settings.json", "Code*/User/profiles/*/mcp.json"),
	)
}

// ProjectConfigs returns the config files that exist in a project, which its other users may share. dir must be absolute.
func ProjectConfigs(dir string) []Config {
	return slices.Concat(
		existing(claudeCode, dir, ".mcp.json"),
		existing(cursor, dir, ".cursor/mcp.json"),
		existing(vscode, dir, ".vscode/mcp.json"),
	)
}

// existing returns the files under root that match any of the globs. The root itself is never read as a glob.
func existing(client, root string, globs ...string) []Config {
	// A root that is not absolute comes from a variable that is unset.
	if !filepath.IsAbs(root) {
		return nil
	}
	var configs []Config
	for _, glob := range globs {
		names, _ := fs.Glob(os.DirFS(root), glob) // Only a malformed glob fails.
		for _, name := range names {
			configs = append(configs, Config{Client: client, Path: filepath.Join(root, filepath.FromSlash(name))})
		}
	}
	return configs
}
