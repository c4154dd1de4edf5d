package otlpclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const (
	// commandEvery is how long a command's token is used. It is well inside the hour that such tokens usually last.
	commandEvery = time.Minute
	// failureLasts is how long a command that has failed is left alone.
	failureLasts = 5 * time.Second
	// commandTimeout limits one run, and pipeGrace the wait for a child of the command that keeps its output open.
	commandTimeout = 20 * time.Second
	pipeGrace      = time.Second
	// maxPrinted is more than servers take in a header.
	maxPrinted = 64 << 10
)

// TokenCommand returns the credential that a command prints. It is safe for concurrent use.
// Its errors name the program, and quote neither its arguments nor its output, since any of them can hold a secret.
func TokenCommand(words []string) Credential { return TokenCommandIn("", nil, words) }

// TokenCommandIn is TokenCommand in another folder and environment, given as for an exec.Cmd.
func TokenCommandIn(dir string, environment, words []string) Credential {
	return (&tokenCommand{dir: dir, environment: environment, words: words}).current
}

// tokenCommand remembers the last run, so that there is not one for every request.
type tokenCommand struct {
	dir                string
	environment, words []string

	mu      sync.Mutex
	token   string
	err     error
	expires time.Time
}

func (c *tokenCommand) current(ctx context.Context) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !wallClock().After(c.expires) {
		return c.token, c.err
	}
	token, err := c.run(ctx)
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	lasts := commandEvery
	if err != nil {
		lasts = failureLasts
	}
	c.token, c.err, c.expires = token, err, wallClock().Add(lasts)
	return token, err
}

func (c *tokenCommand) run(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var printed boundedOutput
	cmd := exec.CommandContext(ctx, c.words[0], c.words[1:]...)
	cmd.Dir = c.dir
	cmd.Env = c.environment
	cmd.Stdout = &printed
	cmd.WaitDelay = pipeGrace
	isolate(cmd)
	err := cmd.Run()

	name := "the token command " + filepath.Base(c.words[0])
	switch {
	case len(printed) > maxPrinted:
		return "", fmt.Errorf("%w: %s printed more than a token can hold", errNoToken, name)
	case ctx.Err() != nil:
		return "", fmt.Errorf("%w: %s did not end within %s; it must not wait for input", errNoToken, name, commandTimeout)
	case cmd.ProcessState == nil:
		return "", c.notStarted(err)
	case !cmd.ProcessState.Success():
		return "", fmt.Errorf("%w: %s failed with %s; run it yourself to see why", errNoToken, name, cmd.ProcessState)
	}
	token, err := oneToken("the output of "+name, string(printed))
	if err == nil && token == "" {
		return "", fmt.Errorf("%w: %s printed nothing", errNoToken, name)
	}
	return token, err
}

// notStarted leaves out all of the first word that follows a space, since it may be a whole command line by mistake.
func (c *tokenCommand) notStarted(err error) error {
	cause := cmp.Or(errors.Unwrap(err), err) // The outer error quotes that word.
	if errors.Is(cause, fs.ErrNotExist) {
		cause = errors.New("it, or the interpreter in its first line, does not exist")
	}
	program, _, hasSpace := strings.Cut(c.words[0], " ")
	if hasSpace {
		return fmt.Errorf("%w: the token command %s... could not be started: %w; commas separate its words", errNoToken, program, cause)
	}
	return fmt.Errorf("%w: the token command %s could not be started: %w", errNoToken, program, cause)
}

// boundedOutput keeps what is written to it, and fails once that is more than maxPrinted.
type boundedOutput []byte

func (b *boundedOutput) Write(data []byte) (int, error) {
	*b = append(*b, data...)
	if len(*b) > maxPrinted {
		return 0, errors.New("too much output")
	}
	return len(data), nil
}

// wallClock returns the time without its monotonic reading, which stands still while a laptop sleeps and its token expires.
func wallClock() time.Time { return time.Now().Round(0) }
