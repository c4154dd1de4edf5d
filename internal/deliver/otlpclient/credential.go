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

// commandEvery is well inside the hour that such tokens usually last.
const commandEvery = time.Minute

// Credential returns a source of the token that a command prints or, with no command, that TokenEnv or a file holds.
// Where there is none it gives nothing, and the data waits on the refusal.
func Credential(file string, command []string) func() string {
	var mu sync.Mutex
	var printed []byte
	var ranAt time.Time
	return func() string {
		if len(command) == 0 {
			saved, _ := os.ReadFile(file)
			return strings.TrimSpace(cmp.Or(os.Getenv(TokenEnv), strings.TrimPrefix(string(saved), "\uFEFF")))
		}
		mu.Lock()
		defer mu.Unlock()
		if time.Now().Round(0).Sub(ranAt) > commandEvery { // by the wall clock, which goes on during sleep
			ctx, cancel := context.WithTimeout(context.Background(), timeout)
			defer cancel()
			printed, _ = exec.CommandContext(ctx, command[0], command[1:]...).Output()
			ranAt = time.Now().Round(0)
		}
		return strings.TrimSpace(string(printed))
	}
}
