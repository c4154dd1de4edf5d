// Package claudehome shows what a user has set up in Claude Code.
// It takes Claude Code's config folder, and gives a redacted inventory of its agents, rules, skills and hooks, or one file's text.
// The only files that it will change are agents'.
package claudehome

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/toolspan/toolspan/internal/process/redact"
)

const (
	// maxFilesPerGlob bounds the work of listing a folder that has grown very large.
	maxFilesPerGlob = 500
	crontabTimeout  = 2 * time.Second
)

// Home is Claude Code's config folder. It reads the disk afresh at each call.
type Home struct {
	Root     string
	Redactor *redact.Redactor

	// saving keeps two saves of one version from both finding it unchanged.
	saving sync.Mutex
}

// Inventory is all that is shown of a Home. Its text is redacted.
type Inventory struct {
	Groups []Group
	Hooks  []Hook
	// Jobs are the lines of the user's crontab that mention Claude or CAST.
	Jobs []string
}

// Group is the files of one kind.
type Group struct {
	Name  string
	Files []Entry
}

// kind is a sort of file that Claude Code reads, and where under the root such files are.
type kind struct {
	name  string
	globs []string
}

const agentsKind = "Agents"

// kinds are the only files that are listed or read, because the folder also holds credentials.
var kinds = []kind{
	{name: agentsKind, globs: []string{"agents/*.md", "agents/*/*.md"}},
	{name: "Rules", globs: []string{"CLAUDE.md", "rules/*.md", "rules/*/*.md"}},
	{name: "Skills", globs: []string{"skills/*/SKILL.md", "skills/*.md"}},
	{name: "Commands", globs: []string{"commands/*.md", "commands/*/*.md"}},
	{name: "Plans", globs: []string{"plans/*.md"}},
	{name: "Memory", globs: []string{"projects/*/memory/*.md", "agent-memory-local/*/*.md"}},
}

// kindOf returns the kind of a path under the root, or "" if it is of none or could lead out of the root.
func kindOf(name string) string {
	if !fs.ValidPath(name) || strings.Contains(name, `\`) {
		return ""
	}
	for _, kind := range kinds {
		for _, glob := range kind.globs {
			if matches, _ := path.Match(glob, name); matches {
				return kind.name
			}
		}
	}
	return ""
}

// List reads the inventory. What cannot be read is left out.
func (h *Home) List(ctx context.Context) *Inventory {
	inventory := &Inventory{Hooks: h.hooks(), Jobs: h.jobsIn(crontab(ctx))}
	for _, kind := range kinds {
		if files := h.entries(kind); len(files) > 0 {
			inventory.Groups = append(inventory.Groups, Group{Name: kind.name, Files: files})
		}
	}
	return inventory
}

func (h *Home) entries(of kind) []Entry {
	var entries []Entry
	for _, glob := range of.globs {
		names, _ := fs.Glob(os.DirFS(h.Root), glob) // Only a malformed glob fails.
		for _, name := range names[:min(len(names), maxFilesPerGlob)] {
			if file, err := h.Read(name, false); err == nil {
				entries = append(entries, file.Entry)
			}
		}
	}
	return entries
}

// crontab returns the user's crontab, or nothing where there is none.
func crontab(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, crontabTimeout)
	defer cancel()
	text, err := exec.CommandContext(ctx, "crontab", "-l").Output()
	if err != nil {
		return ""
	}
	return string(text)
}

func (h *Home) jobsIn(crontab string) []string {
	var jobs []string
	for line := range strings.Lines(crontab) {
		lower := strings.ToLower(line)
		mentionsClaude := strings.Contains(lower, "claude") || strings.Contains(lower, "cast")
		if mentionsClaude && !strings.HasPrefix(line, "#") {
			jobs = append(jobs, h.Redactor.Message(strings.TrimSpace(line)))
		}
	}
	return jobs
}
