//go:build linux || darwin

package engine

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	startTimeout = 5 * time.Minute
	// stopTimeout is how long the engine has to shut down before it is killed.
	stopTimeout = 15 * time.Second
)

// process is one run of the engine child.
type process struct {
	port int
	cmd  *exec.Cmd
	// lifeline is the child's standard input. The child stops when it closes, as it does if this process dies.
	lifeline io.Closer
	// exited is closed once the child has ended.
	exited chan struct{}
}

// errorLine matches the start of an error from ClickHouse, and captures its code.
var errorLine = regexp.MustCompile(`^Code: (\d+)\.`)

// checkUsable refuses another user's directory: files that root leaves there stop the owner's next start.
func checkUsable(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to user id %d; run toolspan as that user, or use another data directory", dir, stat.Uid)
	}
	return nil
}

// childCommand returns the command that runs this program again, as the engine child.
func childCommand(dir, library string, port int) (*exec.Cmd, error) {
	self, err := ownProgram()
	if err != nil {
		return nil, err
	}
	dir, err = filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, dir, strconv.Itoa(port)) //nolint:noctx // The child outlives the context of its start.
	cmd.Args[0] = "toolspan-clickhouse"
	cmd.Dir = dir
	// A query can read the engine's environment, and the user's may hold secrets.
	cmd.Env = []string{childEnv + "=" + library, "TZ=UTC", "LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")}
	// In a session of its own, Ctrl-C does not reach it before the collector has drained.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, nil
}

func ownProgram() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil // This still works after an upgrade has replaced the file.
	}
	return os.Executable()
}

// startProcess starts a child, and returns once it listens. The port may be anyPort.
func startProcess(ctx context.Context, dir, library string, port int) (*process, error) {
	cmd, err := childCommand(dir, library, port)
	if err != nil {
		return nil, err
	}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting ClickHouse: %w", err)
	}
	p := &process{cmd: cmd, lifeline: lifeline, exited: make(chan struct{})}
	started := make(chan error, 1)
	go func() {
		defer close(p.exited)
		started <- p.awaitPort(output)
		_, _ = io.Copy(io.Discard, output) // Later messages can quote queries, and so recorded text.
		_ = cmd.Wait()
	}()
	select {
	case err = <-started:
	case <-ctx.Done():
		err = ctx.Err()
	case <-time.After(startTimeout):
		err = errors.New("ClickHouse did not start in five minutes")
	}
	if err != nil {
		p.stop()
		return nil, err
	}
	return p, nil
}

// awaitPort reads the child's output up to its port or its first error.
// A child that fails waits at a prompt, so the parent cannot wait for it to exit.
func (p *process) awaitPort(output io.Reader) error {
	last := "it exited with no message"
	lines := bufio.NewScanner(output)
	for lines.Scan() {
		line := strings.TrimSpace(lines.Text())
		if _, port, found := strings.Cut(line, portMarker); found {
			if number, err := strconv.Atoi(port); err == nil {
				p.port = number
				return nil
			}
		}
		if match := errorLine.FindStringSubmatch(line); match != nil {
			code, _ := strconv.Atoi(match[1])
			return &startError{code: code, text: line}
		}
		if line != "" {
			last = line
		}
	}
	return &startError{text: last}
}

// stop ends the child and waits for it. It may be called after the child has exited.
func (p *process) stop() {
	_ = p.lifeline.Close()
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}
