// Package claudehome shows what a user has set up in Claude Code.
// It takes Claude Code's config folder, and gives a redacted inventory of its agents, rules, skills and hooks, or one file's text.
// The only files that it will change are agents'.
package claudehome

import (
	"context"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/toolspan/toolspan/internal/process/redact"
)

const crontabTimeout = 2 * time.Second

// Home is Claude Code's config folder. It reads the disk afresh at each call.
type Home struct {
	Root     string
	Redactor *redact.Redactor

	// saving keeps two saves of one version from both finding it unchanged.
	saving sync.Mutex
}

// Inventory is all that is shown of a Home. Its text, but for the paths, is redacted.
type Inventory struct {
	Groups []Group
	Hooks  []Hook
	// Jobs are the lines of the user's crontab that mention Claude or CAST.
	Jobs []string
}

// Group is the files of one kind. Describe says more of each.
type Group struct {
	Name  string
	Paths []string
}

// List reads the inventory.
func (h *Home) List(ctx context.Context) *Inventory {
	inventory := &Inventory{Hooks: h.hooks(), Jobs: h.jobsIn(crontab(ctx))}
	for _, kind := range kinds {
		if paths := h.paths(kind); len(paths) > 0 {
			inventory.Groups = append(inventory.Groups, Group{Name: kind.name, Paths: paths})
		}
	}
	return inventory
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
