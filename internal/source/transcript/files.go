package transcript

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/toolspan/toolspan/internal/base/datadir"
)

const metaSuffix = ".meta.json"

// ConfigRoot returns Claude Code's own folder.
func ConfigRoot(getenv func(string) string) string {
	first, _, _ := strings.Cut(getenv("CLAUDE_CONFIG_DIR"), ",")
	return cmp.Or(first, filepath.Join(cmp.Or(getenv("HOME"), getenv("USERPROFILE")), ".claude"))
}

// directories returns the folders under which Claude Code, and Desktop's local agent mode, write transcripts and memory.
func directories(goos string, getenv func(string) string) (dirs []string) {
	// Some releases kept their folder in Linux's place for settings, on every system.
	roots := []string{ConfigRoot(getenv), filepath.Join(datadir.UserSettings("linux", getenv), "claude")}
	if named := getenv("CLAUDE_CONFIG_DIR"); named != "" {
		roots = strings.Split(named, ",")
	}
	for _, root := range roots {
		dirs = append(dirs, filepath.Join(root, "projects"), filepath.Join(root, "agent-memory-local"))
	}
	dirs = append(dirs, filepath.Join(datadir.UserSettings(goos, getenv), "Claude", "local-agent-mode-sessions"))
	return slices.DeleteFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) })
}

// OrDefault returns dirs or, if there are none, this system's directories.
func OrDefault(dirs []string) []string {
	if len(dirs) == 0 {
		return directories(runtime.GOOS, os.Getenv)
	}
	return dirs
}

func under(path, folder string) bool { return strings.Contains(filepath.ToSlash(path), "/"+folder+"/") }

// Searched reports whether a folder can hold transcripts or memory. An agent's working files are none of toolspan's business.
func Searched(dir string) bool {
	inAgentMode := strings.HasPrefix(filepath.Base(filepath.Dir(dir)), "local_") && under(dir, "local-agent-mode-sessions")
	return filepath.Base(dir) != "tool-results" && (!inAgentMode || filepath.Base(dir) == ".claude")
}

// Companion reports whether a file lies among transcripts and is none. Desktop's audit.jsonl repeats one, with partial counts.
func Companion(path string) bool {
	name := filepath.Base(path)
	return name == "journal.jsonl" || name == "audit.jsonl" || strings.HasSuffix(name, metaSuffix) || filepath.Base(filepath.Dir(path)) == "tool-results" || IsMemory(path)
}

// Named reports whether a file's name is that of a transcript.
func Named(path string) bool { return strings.HasSuffix(path, ".jsonl") && !Companion(path) }

// IsMemory reports whether a file is one of Claude Code's memories.
func IsMemory(path string) bool {
	return strings.HasSuffix(path, ".md") && (filepath.Base(filepath.Dir(path)) == "memory" || under(path, "agent-memory-local"))
}

var ownRecord = regexp.MustCompile(`(?m)^\x{FEFF}?[ \t]*\{.*?"(?:(?:parentUuid|leafUuid|isSidechain)"\s*:|type"\s*:\s*"(?:file-history-snapshot|queue-operation|permission-mode|user|assistant)")`)

// Recognise reports whether a file's head is a transcript's.
func Recognise(path string, head []byte) bool { return !Companion(path) && ownRecord.Match(head) }
