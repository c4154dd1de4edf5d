// Package claudehome reads what a user has set up in Claude Code's own folder, and edits an agent's file.
package claudehome

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/toolspan/toolspan/internal/process/redact"
)

const maxListed = 500

// Home is Claude Code's config root.
type Home struct {
	Root     string
	Redactor *redact.Redactor
}

// Inventory is all that is shown of it. Its text is redacted.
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

// Entry is one file, with what its front matter says.
type Entry struct {
	Path, Name, Description, Model string
	Modified                       time.Time
}

// Hook is one command that Claude Code runs. Problem is empty if its script exists and can run.
type Hook struct{ Event, Matcher, Command, Problem string }

// kinds are the only files that are listed or read. The folder also holds credentials.
var kinds = []struct {
	name  string
	globs []string
}{
	{"Agents", []string{"agents/*.md", "agents/*/*.md"}}, {"Rules", []string{"CLAUDE.md", "rules/*.md", "rules/*/*.md"}}, {"Skills", []string{"skills/*/SKILL.md", "skills/*.md"}},
	{"Commands", []string{"commands/*.md", "commands/*/*.md"}}, {"Plans", []string{"plans/*.md"}}, {"Memory", []string{"projects/*/memory/*.md", "agent-memory-local/*/*.md"}},
}

func kindOf(name string) string {
	for _, kind := range kinds {
		for _, glob := range kind.globs {
			if matches, _ := path.Match(glob, name); matches && fs.ValidPath(name) && !strings.Contains(name, `\`) {
				return kind.name
			}
		}
	}
	return ""
}

// List reads the inventory. What cannot be read is left out.
func (h *Home) List(ctx context.Context) *Inventory {
	inventory := &Inventory{Hooks: h.hooks()}
	for _, kind := range kinds {
		group := Group{Name: kind.name}
		for _, glob := range kind.globs {
			names, _ := fs.Glob(os.DirFS(h.Root), glob)
			for _, name := range names[:min(len(names), maxListed)] {
				if file, err := h.Read(name, false); err == nil {
					group.Files = append(group.Files, file.Entry)
				}
			}
		}
		if len(group.Files) > 0 {
			inventory.Groups = append(inventory.Groups, group)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	table, _ := exec.CommandContext(ctx, "crontab", "-l").Output() // it fails where there is none
	for line := range strings.Lines(string(table)) {
		if lower := strings.ToLower(line); !strings.HasPrefix(line, "#") && (strings.Contains(lower, "claude") || strings.Contains(lower, "cast")) {
			inventory.Jobs = append(inventory.Jobs, h.Redactor.Message(strings.TrimSpace(line)))
		}
	}
	return inventory
}

func describe(name, text string) Entry {
	entry := Entry{Path: name, Name: strings.TrimSuffix(path.Base(strings.TrimSuffix(name, "/SKILL.md")), ".md")}
	var front struct{ Name, Description, Model string }
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
	if matter, body, found := strings.Cut(strings.TrimPrefix(text, "---\n"), "\n---"); found && strings.HasPrefix(text, "---\n") {
		_ = yaml.Unmarshal([]byte(matter), &front) // a file with bad front matter is listed by its name
		text = body
	}
	first, _, _ := strings.Cut(strings.TrimLeft(text, "#\n "), "\n")
	entry.Name, entry.Description, entry.Model = cmp.Or(front.Name, entry.Name), cmp.Or(front.Description, first), front.Model
	return entry
}

func (h *Home) hooks() (hooks []Hook) {
	for _, name := range []string{"settings.json", "settings.local.json"} {
		settings, _ := os.ReadFile(filepath.Join(h.Root, name))
		for event, matchers := range gjson.GetBytes(settings, "hooks").ForEach {
			for _, matcher := range matchers.Array() {
				for _, hook := range matcher.Get("hooks").Array() {
					if command := hook.Get("command").Str; command != "" {
						hooks = append(hooks, Hook{event.Str, matcher.Get("matcher").Str, h.Redactor.Message(command), h.Redactor.Message(check(command))})
					}
				}
			}
		}
	}
	return hooks
}

var (
	interpreters = []string{"bash", "sh", "zsh", "python", "python3", "node", "ruby", "pwsh"}
	builtins     = []string{"if", "[", "[[", "cd", "echo", "exit", "test", "true", "source", ".", "export", "for", "case"}
	shellWord    = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|[^\s"';&|])+`)
)

// check looks for a hook's program and script, and never runs them.
func check(command string) (problem string) {
	home, _ := os.UserHomeDir()
	var words []string
	for _, word := range shellWord.FindAllString(command, 8) {
		if word = strings.NewReplacer(`"`, "", "'", "", "${HOME}", home, "$HOME", home).Replace(word); strings.HasPrefix(word, "~/") {
			word = home + word[1:]
		}
		if len(words) > 0 || !strings.Contains(word, "=") {
			words = append(words, word)
		}
	}
	perProject := func(word string) bool {
		return strings.Contains(word, "$") || strings.Contains(word, "/") && !filepath.IsAbs(word)
	}
	if len(words) == 0 || slices.Contains(builtins, words[0]) || perProject(words[0]) {
		return unchecked
	}
	if _, err := exec.LookPath(words[0]); errors.Is(err, fs.ErrPermission) {
		return "not executable"
	} else if err != nil {
		return "not found: " + words[0]
	}
	if len(words) < 2 || !slices.Contains(interpreters, filepath.Base(words[0])) || strings.HasPrefix(words[1], "-") {
		return ""
	}
	if !filepath.IsAbs(words[1]) || perProject(words[1]) {
		return unchecked
	}
	if _, err := os.Stat(words[1]); err != nil {
		return "not found: " + words[1]
	}
	return ""
}

// unchecked is the Problem of a hook that depends on its project or on a shell.
const unchecked = "not checked"
