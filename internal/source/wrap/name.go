package wrap

import (
	"path"
	"slices"
	"strings"
)

var (
	// runners are the programs and subcommands that only start another program.
	runners = []string{
		"npx", "uvx", "uv", "bunx", "bun", "pnpm", "pipx", "run", "dlx", "env",
		"node", "deno", "tsx", "python", "python3", "py", "ruby", "perl", "php", "dotnet",
		"cmd", "sh", "bash", "dash", "ksh", "zsh",
	}
	// harmlessFlags are the runners' long flags that have no value, or a package's name as their value.
	harmlessFlags = []string{"--yes", "--quiet", "--from", "--package"}
)

// scriptSigns tell a script, such as follows python -c or node -e, from the name of a file or a package.
const scriptSigns = " \t\n'\"`(){};&|$"

// nameOf guesses a server's name from its command: the first word that is no runner, flag or setting.
func nameOf(command []string) string {
	for i, word := range command {
		if strings.HasPrefix(word, "--") && !slices.Contains(harmlessFlags, word) {
			break // its value could be anything, a secret too
		}
		if i > 0 && isFlag(command[i-1]) && strings.ContainsAny(word, scriptSigns) {
			break // a script is content, and a server's name is kept without content too
		}
		if isFlag(word) || strings.Contains(word, "=") {
			continue
		}
		if name := bareName(word); name != "" && !slices.Contains(runners, name) {
			return name
		}
	}
	return path.Base(command[0])
}

func isFlag(word string) bool { return word == "/c" || strings.HasPrefix(word, "-") }

// bareName returns the name of a file or a package without its folder or scope, its version and its extension.
func bareName(word string) string {
	name := path.Base(strings.ReplaceAll(word, `\`, "/"))
	name, _, _ = strings.Cut(strings.TrimPrefix(name, "@"), "@")
	return strings.TrimSuffix(name, path.Ext(name))
}
