package claudehome

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Hook is one command that Claude Code runs.
type Hook struct {
	Event, Matcher, Command string
	// Problem is empty if the command's program and script exist, and the program can run.
	Problem string
}

// These are the values of Hook.Problem.
const (
	notExecutable = "not executable"
	// notFound is followed by what is missing.
	notFound = "not found: "
	// notChecked is for a command whose meaning depends on a project or on a shell.
	notChecked = "not checked"
)

// maxShellWords is enough to reach a command's program and script, after the variables that it sets.
const maxShellWords = 8

var (
	interpreters  = []string{"bash", "sh", "zsh", "python", "python3", "node", "ruby", "pwsh"}
	shellBuiltins = []string{"if", "[", "[[", "cd", "echo", "exit", "test", "true", "source", ".", "export", "for", "case"}
	shellWord     = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|[^\s"';&|])+`)
)

func (h *Home) hooks() []Hook {
	var hooks []Hook
	for _, name := range []string{"settings.json", "settings.local.json"} {
		settings, _ := os.ReadFile(filepath.Join(h.Root, name)) // A file that cannot be read has no hooks to show.
		for event, matchers := range gjson.GetBytes(settings, "hooks").ForEach {
			for _, matcher := range matchers.Array() {
				hooks = append(hooks, h.hooksOf(event.Str, matcher)...)
			}
		}
	}
	return hooks
}

// hooksOf returns the commands under one matcher of an event. Hooks of other types, such as prompts, are left out.
func (h *Home) hooksOf(event string, matcher gjson.Result) []Hook {
	var hooks []Hook
	for _, hook := range matcher.Get("hooks").Array() {
		if command := hook.Get("command").Str; command != "" {
			hooks = append(hooks, Hook{
				Event:   event,
				Matcher: matcher.Get("matcher").Str,
				Command: h.Redactor.Message(command),
				Problem: h.Redactor.Message(problemWith(command)),
			})
		}
	}
	return hooks
}

// problemWith looks for a hook's program and script. It never runs them.
func problemWith(command string) string {
	words := commandWords(command)
	if len(words) == 0 || slices.Contains(shellBuiltins, words[0]) || dependsOnProject(words[0]) {
		return notChecked
	}
	program := words[0]
	_, err := exec.LookPath(program)
	if errors.Is(err, fs.ErrPermission) {
		return notExecutable
	}
	if err != nil {
		return notFound + program
	}

	runsScript := slices.Contains(interpreters, filepath.Base(program)) && len(words) > 1 && !strings.HasPrefix(words[1], "-")
	if !runsScript {
		return ""
	}
	script := words[1]
	if !filepath.IsAbs(script) || dependsOnProject(script) {
		return notChecked
	}
	if _, err := os.Stat(script); err != nil {
		return notFound + script
	}
	return ""
}

// commandWords returns a command's first words from its program on, without quotes and with the home folder spelt out.
func commandWords(command string) []string {
	home, _ := os.UserHomeDir() // Without one, a path under it is reported as not found.
	expand := strings.NewReplacer(`"`, "", "'", "", "${HOME}", home, "$HOME", home)
	var words []string
	for _, word := range shellWord.FindAllString(command, maxShellWords) {
		word = expand.Replace(word)
		if underHome, found := strings.CutPrefix(word, "~/"); found {
			word = home + "/" + underHome
		}
		setsVariable := len(words) == 0 && strings.Contains(word, "=")
		if !setsVariable {
			words = append(words, word)
		}
	}
	return words
}

// dependsOnProject reports whether a word holds a variable or a relative path, which mean something else in each project.
func dependsOnProject(word string) bool {
	return strings.Contains(word, "$") || (strings.Contains(word, "/") && !filepath.IsAbs(word))
}
