package query

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

func TestTheGistHoldsTheCause(t *testing.T) {
	check := func(want, stderr string) {
		t.Helper()
		var output []Line
		for text := range strings.SplitSeq(stderr, "\n") {
			output = append(output, Line{Type: mcpspan.EventStderr, Description: text})
		}
		exit := Line{Type: mcpspan.EventExit, Description: "The server exited with code 1"}
		lines, cause := gist(append(output, exit))
		assert.Equal(t, want, cause)
		assert.Contains(t, strings.Join(ask(lines, nil).rows(t, "Description"), "\n"), want)
		assert.LessOrEqual(t, len(lines), gistLines)
		assert.Equal(t, exit, lines[len(lines)-1])
	}
	const opening = "Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\n    raise ValueError(x)\n"
	frames := strings.Repeat("    at Module._load (node:internal/modules/cjs/loader:1:2)\n", 20)
	check("Error: Cannot find module 'pad'", "  throw err;\nError: Cannot find module 'pad'\nRequire stack:\n"+
		strings.Repeat("- /a.js\n", 15)+frames+"  code: 'MODULE_NOT_FOUND',\n}\nNode.js v22.1.0")
	check("Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'x'", "\x1b[31mError [ERR_MODULE_NOT_FOUND]: Cannot find package 'x'\x1b[0m\n"+frames+"}")
	check("db.Locked: try later", opening+"KeyError: 'a'\nDuring handling of the above exception, another exception occurred:\n"+
		opening+"db.Locked: try later"+strings.Repeat("\ncleaning up", 30))
	check("app.Oops: no key", "  + Exception Group Traceback (most recent call last):\n  |   File \"a.py\", line 1\n"+
		"  | ExceptionGroup: unhandled errors in a TaskGroup (1 sub-exception)\n  +-+---- 1 ----\n"+
		"    | Traceback (most recent call last):\n    |   File \"a.py\", line 2\n    | app.Oops: no key\n    +--------")
	check("panic: no config", "panic: no config\ngoroutine 1 [running]:\nmain.main()\n\t/a/main.go:3")
	check("API_KEY is not set", "starting\nAPI_KEY is not set\nbye")
	check("bye", "starting\nbye")
}
