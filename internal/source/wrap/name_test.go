package wrap

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAServerIsNamedAfterItsCommand(t *testing.T) {
	for want, command := range map[string][]string{
		"server-files": {"npx", "-y", "@scope/server-files@1.2", "/srv"},
		"weather":      {`C:\Python\python.exe`, `C:\src\weather.py`},
		"node":         {"node", "--key", "hush"},
		"search":       {"cmd", "/c", "npx", "--yes", "search"},
		"tickets":      {"uv", "run", "LEVEL=debug", "tickets.py"},
		"python3":      {"python3", "-c", "print('words')"},
		"bun":          {"bun", "-e", "const root = 1", "words"},
		"cmd":          {"cmd", "/c", `type C:\words`},
		"My Server":    {"node", "/opt/My Apps/My Server.js"},
		"script":       {"sh", "script.sh"},
		"notes":        {"/usr/bin/env", "KEY=hush", "bash", "-e", "/srv/notes.sh"},
		"bash":         {"/bin/bash", "-lc", "exec ./server --key hush"},
		"calc":         {"/usr/local/bin/calc", "--stdio"},
	} {
		assert.Equal(t, want, nameOf(command))
	}
}
