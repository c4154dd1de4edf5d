package engine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.uber.org/zap"
)

// These are ClickHouse's codes for the two failures to start that another try can mend.
const (
	codeDirectoryLocked = 76
	codePortTaken       = 210
)

// orphanPatience is how long the engine of a parent that was killed may go on holding the directory.
const orphanPatience = 20 * time.Second

// startError is ClickHouse's own reason for not starting. The code is 0 if it gave none.
type startError struct {
	code int
	text string
}

func (e *startError) Error() string { return "ClickHouse did not start: " + e.text }

func hasCode(err error, code int) bool {
	failed, ok := errors.AsType[*startError](err)
	return ok && failed.code == code
}

// supervise restarts the engine whenever it exits. When ctx ends, it stops the engine and returns.
func (e *Engine) supervise(ctx context.Context, opts Options, library string, running *process) {
	relaunch := func() (*process, error) { return e.launch(ctx, opts.Dir, library) }
	logFailure := func(err error, _ time.Duration) { opts.Logger.Error("ClickHouse did not restart", zap.Error(err)) }
	for {
		select {
		case <-ctx.Done():
			running.stop()
			return
		case <-running.exited:
			running.stop()
		}
		opts.Logger.Warn("ClickHouse stopped unexpectedly; restarting it")
		restarted, err := backoff.Retry(ctx, relaunch, backoff.WithMaxElapsedTime(0), backoff.WithNotify(logFailure))
		if err != nil {
			return // Only the end of ctx stops the retries.
		}
		running = restarted
	}
}

// launch starts one engine process. It keeps the last port if that is free, since Grafana's data source names it.
func (e *Engine) launch(ctx context.Context, dir, library string) (*process, error) {
	port := e.Access().Port
	deadline := time.Now().Add(orphanPatience)
	for {
		removeEmptyMutations(dir)
		newReserve(dir).lendForStart()
		running, err := startProcess(ctx, dir, library, port)
		if hasCode(err, codePortTaken) && port != anyPort {
			port = anyPort
			continue
		}
		if hasCode(err, codeDirectoryLocked) && time.Now().Before(deadline) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if err := e.recordPort(dir, running.port); err != nil {
			running.stop()
			return nil, err
		}
		return running, nil
	}
}

// recordPort makes a new port known to this process's clients, and to other processes.
func (e *Engine) recordPort(dir string, port int) error {
	access := e.Access()
	if access.Port == port {
		return nil
	}
	access.Port = port
	if err := access.save(dir); err != nil {
		return err
	}
	e.access.Store(&access)
	return nil
}

// removeEmptyMutations clears what a DELETE on a full disk leaves behind, which would stop every later start.
func removeEmptyMutations(dir string) {
	root := filepath.Join(dir, dataDir)
	files, _ := fs.Glob(os.DirFS(root), "store/*/*/mutation_*.txt")
	for _, name := range files {
		path := filepath.Join(root, name)
		if info, err := os.Stat(path); err == nil && info.Size() == 0 {
			_ = os.Remove(path)
		}
	}
}
