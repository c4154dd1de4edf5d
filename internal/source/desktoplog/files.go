package desktoplog

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// OrDefault returns dirs or, if there are none, this system's Directories.
func OrDefault(dirs []string) []string {
	if len(dirs) == 0 {
		return Directories(runtime.GOOS, os.Getenv)
	}
	return dirs
}

// Directories returns every folder in which some build of Claude Desktop writes logs on a system.
func Directories(goos string, getenv func(string) string) []string {
	var dirs []string
	under := func(variable string, paths ...string) {
		if root := getenv(variable); root != "" {
			for _, path := range paths {
				dirs = append(dirs, filepath.Join(root, filepath.FromSlash(path)))
			}
		}
	}
	switch goos {
	case "darwin":
		under("HOME", "Library/Logs/Claude", "Library/Logs/Claude-3p")
	case "windows":
		under("APPDATA", "Claude/logs")
		under("LOCALAPPDATA", "Claude/logs", "Claude-3p/logs",
			"Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/logs",
			"Packages/AnthropicPBC.Claude_fnn82j28hfe8t/LocalCache/Roaming/Claude/logs")
	default:
		under("HOME", ".config/Claude/logs", ".config/Claude-3p/logs")
		under("XDG_CONFIG_HOME", "Claude/logs", "Claude-3p/logs")
	}
	under("CLAUDE_USER_DATA_DIR", "logs", "Logs")
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// These match the names of mcp.log and of a server's own file. A rotated file has a digit before ".log".
var (
	combinedName = regexp.MustCompile(`^mcp\d*\.log$`)
	serverName   = regexp.MustCompile(`^mcp-server-(.+)\.log$`)
)

// Files returns the MCP logs in the folders.
func Files(dirs []string) []string {
	var paths []string
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // most of the folders do not exist
		for _, entry := range entries {
			if combinedName.MatchString(entry.Name()) || serverName.MatchString(entry.Name()) {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return paths
}

// Recognise reports whether a file is one of Desktop's MCP logs. The name counts only
// for a server's file, which may begin with any amount of that server's stderr.
func Recognise(path string, head []byte) bool {
	_, found := firstEntry(head)
	return found || serverName.MatchString(filepath.Base(path))
}

// Order returns a key that puts a rotated file before its successor: the time of its first entry.
// Names cannot do that, since a server's name may end in a digit.
func Order(head []byte) string {
	first, found := firstEntry(head)
	if !found {
		return "~" // this sorts after every time
	}
	return first.time.UTC().Format("20060102150405.000")
}

// firstEntry returns the first line of a file's head that is certainly Desktop's.
func firstEntry(head []byte) (entry, bool) {
	for line := range strings.Lines(strings.TrimPrefix(string(head), "\uFEFF")) {
		line = strings.TrimSpace(line)
		if parsed, ok := parseEntry(line); ok && parsed.certain {
			return parsed, true
		}
		if _, inner, ok := findEntry(line); ok {
			return inner, true
		}
	}
	return entry{}, false
}
