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
		"calc":         {"/usr/local/bin/calc", "--stdio"},
	} {
		assert.Equal(t, want, nameOf(command))
	}
}
