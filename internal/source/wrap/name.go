package wrap

import (
	"path"
	"slices"
	"strings"
)

var (
	// runners are the programs and subcommands that only start another program.
	runners = []string{"npx", "uvx", "uv", "bunx", "bun", "pnpm", "pipx", "node", "deno", "python", "python3", "py", "cmd", "run", "dlx"}
	// harmlessFlags are the runners' long flags that have no value, or a package's name as their value.
	harmlessFlags = []string{"--yes", "--quiet", "--from", "--package"}
)

// nameOf guesses a server's name from its command: the first word that is no runner, flag or setting.
func nameOf(command []string) string {
	for _, word := range command {
		if strings.HasPrefix(word, "--") && !slices.Contains(harmlessFlags, word) {
			break // its value could be anything, a secret too
		}
		if word == "/c" || strings.HasPrefix(word, "-") || strings.Contains(word, "=") {
			continue
		}
		if name := bareName(word); name != "" && !slices.Contains(runners, name) {
			return name
		}
	}
	return path.Base(command[0])
}

// bareName returns the name of a file or a package without its folder or scope, its version and its extension.
func bareName(word string) string {
	name := path.Base(strings.ReplaceAll(word, `\`, "/"))
	name, _, _ = strings.Cut(strings.TrimPrefix(name, "@"), "@")
	return strings.TrimSuffix(name, path.Ext(name))
}
