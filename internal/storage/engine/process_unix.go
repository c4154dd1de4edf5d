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
	stopTimeout  = 15 * time.Second
)

// process is one run of the engine child.
type process struct {
	port     int
	cmd      *exec.Cmd
	lifeline io.Closer
	exited   chan struct{}
}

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

// startProcess starts a child and returns once it listens. Port 0 lets the system choose.
func startProcess(ctx context.Context, dir, library string, port int) (*process, error) {
	self := "/proc/self/exe" // still valid after an upgrade has replaced the file
	if runtime.GOOS != "linux" {
		var err error
		if self, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, dir, strconv.Itoa(port)) //nolint:noctx // the child outlives ctx, which only bounds the start
	cmd.Args[0] = "toolspan-clickhouse"
	cmd.Dir = dir
	// A query can read the engine's environment, and the user's may hold secrets.
	cmd.Env = []string{childEnv + "=" + library, "TZ=UTC", "LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")}
	// In a session of its own, Ctrl-C does not reach it before the collector has drained.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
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
		_, _ = io.Copy(io.Discard, output) // later messages can quote queries, and so recorded text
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
// A child that fails waits at a prompt, so its exit cannot be the signal.
func (p *process) awaitPort(output io.Reader) error {
	last := "it exited with no message"
	for lines := bufio.NewScanner(output); lines.Scan(); {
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

func (p *process) stop() {
	_ = p.lifeline.Close()
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}
