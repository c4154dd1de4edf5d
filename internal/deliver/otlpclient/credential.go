package otlpclient

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// commandEvery is how long a command's token is used. It is well inside the hour that such tokens usually last.
const commandEvery = time.Minute

// byteOrderMark is what some editors on Windows put at the start of a file.
const byteOrderMark = "\uFEFF"

// Credential returns a function that gives the current token, and is safe for concurrent use. The token is what the
// command prints or, with no command, what TokenEnv or else the file holds. If there is none it gives "": the collector
// then refuses the request, and the data waits in the spool.
func Credential(file string, command []string) func() string {
	if len(command) > 0 {
		return (&tokenCommand{command: command}).token
	}
	return func() string {
		saved, _ := os.ReadFile(file)
		return strings.TrimSpace(cmp.Or(os.Getenv(TokenEnv), strings.TrimPrefix(string(saved), byteOrderMark)))
	}
}

// tokenCommand remembers what a command has printed, so that it is not run for every request.
type tokenCommand struct {
	command []string

	mu      sync.Mutex
	printed []byte
	ranAt   time.Time
}

func (c *tokenCommand) token() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if wallClock().Sub(c.ranAt) > commandEvery {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		c.printed, _ = exec.CommandContext(ctx, c.command[0], c.command[1:]...).Output()
		c.ranAt = wallClock()
	}
	return strings.TrimSpace(string(c.printed))
}

// wallClock returns the time without its monotonic reading, which stands still while a laptop sleeps and its token expires.
func wallClock() time.Time { return time.Now().Round(0) }
