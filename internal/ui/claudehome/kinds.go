package claudehome

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// kind is a sort of file that Claude Code reads, and where under the root such files are.
type kind struct {
	name string
	// files are patterns of files. folders are patterns of folders whose Markdown counts at any depth.
	files, folders []string
}

const agentsKind = "Agents"

// kinds are the only files that are listed or read, because the folder also holds credentials.
var kinds = []kind{
	{name: agentsKind, folders: []string{"agents"}},
	{name: "Rules", files: []string{"CLAUDE.md"}, folders: []string{"rules"}},
	{name: "Skills", files: []string{"skills/*/SKILL.md", "skills/*.md"}},
	{name: "Commands", folders: []string{"commands"}},
	{name: "Plans", files: []string{"plans/*.md"}},
	{name: "Memory", folders: []string{"agent-memory/*", "agent-memory-local/*", "projects/*/memory"}},
}

// kindOf returns the kind of a path under the root, or "" if it is of none or could lead out of the root.
func kindOf(name string) string {
	if !fs.ValidPath(name) || strings.Contains(name, `\`) || path.Ext(name) != ".md" {
		return ""
	}
	for _, kind := range kinds {
		if kind.has(name) {
			return kind.name
		}
	}
	return ""
}

func (k kind) has(name string) bool {
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		if matchesAny(k.folders, folder) {
			return true
		}
	}
	return matchesAny(k.files, name)
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // Only a malformed pattern fails.
		return matches
	})
}

// paths returns all the files of a kind, without reading any.
func (h *Home) paths(of kind) []string {
	names := h.glob(of.files)
	walked := map[string]bool{}
	for _, folder := range h.glob(of.folders) {
		names = append(names, h.filesUnder(folder, walked)...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return kindOf(name) == "" })
}

func (h *Home) glob(patterns []string) []string {
	var names []string
	for _, pattern := range patterns {
		found, _ := fs.Glob(os.DirFS(h.Root), pattern) // Only a malformed pattern fails.
		names = append(names, found...)
	}
	return names
}

// filesUnder follows links, as people link folders in from their dotfiles. It walks each folder once, so a circle ends.
func (h *Home) filesUnder(name string, walked map[string]bool) []string {
	target, err := filepath.EvalSymlinks(filepath.Join(h.Root, filepath.FromSlash(name)))
	if err != nil {
		return []string{name}
	}
	if info, err := os.Stat(target); err != nil || !info.IsDir() {
		return []string{name}
	}
	if walked[target] {
		return nil
	}
	walked[target] = true
	entries, _ := os.ReadDir(target) // What cannot be read here, Claude Code cannot read either.
	var names []string
	for _, entry := range entries {
		names = append(names, h.filesUnder(path.Join(name, entry.Name()), walked)...)
	}
	return names
}
