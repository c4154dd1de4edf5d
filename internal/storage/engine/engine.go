// Package engine runs ClickHouse with nothing installed. The program starts itself again as a child,
// which loads the chDB library and serves ClickHouse's native protocol on loopback.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gofrs/flock"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/storage/embedded"
)

// Options say where and how an engine runs.
type Options struct {
	// Dir holds the database and the engine's own files.
	Dir string
	// Shared lets other processes use this engine. Set it only for an owner that stays up.
	Shared bool
	// MaxMemory caps the engine's memory, in bytes. Zero means half of the machine's.
	MaxMemory int64
	// Progress receives the notices and the progress bar of a first download.
	Progress io.Writer
	Logger   *zap.Logger
}

// Engine is a running ClickHouse, owned by this process or borrowed from another.
type Engine struct {
	access atomic.Pointer[Access]
	stop   func()
}

// Access is how clients reach an engine. The passwords, and the port while it is free, outlast restarts.
type Access struct {
	Port           int    `json:"port"`
	WriterPassword string `json:"writer_password"`
	ReaderPassword string `json:"reader_password"`
	ViewerPassword string `json:"viewer_password"`
}

// Password returns a login's password.
func (a Access) Password(user string) string {
	return map[string]string{embedded.Writer: a.WriterPassword, embedded.Reader: a.ReaderPassword, embedded.Viewer: a.ViewerPassword}[user]
}

// BackupDir returns the only folder that the engine in dir writes backups to, or restores from.
func BackupDir(dir string) string { return filepath.Join(dir, "backups") }

const (
	lockFile   = "engine.lock"
	sharedLock = "shared.lock"
	accessFile = "access.json"
	lockPoll   = 25 * time.Millisecond
)

// Start returns an engine on opts.Dir. Processes take turns to own one, except that a caller which is
// not Shared borrows the engine of one that is.
func Start(ctx context.Context, opts Options) (*Engine, error) {
	if err := os.MkdirAll(opts.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("creating the database directory: %w", err)
	}
	if err := checkUsable(opts.Dir); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(opts.Dir, lockFile))
	notice := time.NewTimer(3 * time.Second)
	defer notice.Stop()
	for {
		owned, err := lock.TryLock()
		if err != nil {
			return nil, fmt.Errorf("locking the database directory: %w", err)
		}
		if owned {
			engine, err := own(ctx, opts, lock)
			if err != nil {
				_ = lock.Unlock()
			}
			return engine, err
		}
		if isShared(opts.Dir) {
			if opts.Shared {
				return nil, fmt.Errorf("another collector is already running ClickHouse in %s; stop it, or use another directory", opts.Dir)
			}
			return borrow(opts.Dir)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-notice.C:
			fmt.Fprintln(opts.Progress, "Waiting for another toolspan command to finish with the database.")
		case <-time.After(lockPoll):
		}
	}
}

// Access returns the engine's current port and logins.
func (e *Engine) Access() Access { return *e.access.Load() }

// Addr returns the address of the engine's native protocol.
func (e *Engine) Addr() string { return fmt.Sprintf("127.0.0.1:%d", e.Access().Port) }

// Password returns the password of one of the engine's logins.
func (e *Engine) Password(login string) string { return e.Access().Password(login) }

// Close stops an owned engine and waits for it. Call it once.
func (e *Engine) Close() { e.stop() }

// isShared asks a lock rather than a file, because a lock cannot outlive its owner.
func isShared(dir string) bool {
	probe := flock.New(filepath.Join(dir, sharedLock))
	free, err := probe.TryRLock()
	_ = probe.Unlock()
	return err == nil && !free
}

func borrow(dir string) (*Engine, error) {
	var access Access
	if err := datadir.LoadJSON(filepath.Join(dir, accessFile), &access); err != nil {
		return nil, err
	}
	engine := &Engine{stop: func() {}}
	engine.access.Store(&access)
	return engine, nil
}

func own(ctx context.Context, opts Options, lock *flock.Flock) (*Engine, error) {
	library, err := Library(ctx, opts.Progress)
	if err != nil {
		return nil, err
	}
	access, err := configure(opts)
	if err != nil {
		return nil, err
	}
	engine := &Engine{}
	engine.access.Store(&access)
	running, err := engine.launch(ctx, opts.Dir, library)
	if err != nil {
		return nil, err
	}
	shared := flock.New(filepath.Join(opts.Dir, sharedLock))
	if opts.Shared {
		if err := shared.Lock(); err != nil {
			running.stop()
			return nil, fmt.Errorf("locking the database directory: %w", err)
		}
	}
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	go func() {
		defer close(done)
		engine.supervise(life, opts, library, running)
	}()
	engine.stop = func() {
		_ = shared.Unlock()
		cancel()
		<-done
		_ = lock.Unlock()
	}
	return engine, nil
}

// supervise restarts the engine whenever it exits, until ctx ends.
func (e *Engine) supervise(ctx context.Context, opts Options, library string, running *process) {
	for {
		select {
		case <-ctx.Done():
			running.stop()
			return
		case <-running.exited:
		}
		running.stop()
		opts.Logger.Warn("ClickHouse stopped unexpectedly; restarting it")
		var err error
		running, err = backoff.Retry(ctx,
			func() (*process, error) { return e.launch(ctx, opts.Dir, library) },
			backoff.WithMaxElapsedTime(0),
			backoff.WithNotify(func(err error, _ time.Duration) { opts.Logger.Error("ClickHouse did not restart", zap.Error(err)) }))
		if err != nil {
			return
		}
	}
}

// ClickHouse's codes for the two failures to start that pass by themselves.
const (
	codeDirectoryLocked = 76
	codePortTaken       = 210
)

// launch starts one engine process and records its port.
func (e *Engine) launch(ctx context.Context, dir, library string) (*process, error) {
	access := e.Access()
	// The engine of a parent that was killed can hold the directory for some seconds more.
	deadline := time.Now().Add(20 * time.Second)
	for {
		removeEmptyMutations(dir)
		running, err := startProcess(ctx, dir, library, access.Port)
		var failed *startError
		switch {
		case err == nil:
			if running.port != e.Access().Port {
				access.Port = running.port
				if err := datadir.SaveJSON(filepath.Join(dir, accessFile), access); err != nil {
					running.stop()
					return nil, err
				}
				e.access.Store(&access)
			}
			return running, nil
		case errors.As(err, &failed) && failed.code == codePortTaken && access.Port != 0:
			access.Port = 0
		case errors.As(err, &failed) && failed.code == codeDirectoryLocked && time.Now().Before(deadline):
		default:
			return nil, err
		}
	}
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

// startError is ClickHouse's own reason for not starting.
type startError struct {
	code int
	text string
}

func (e *startError) Error() string { return "ClickHouse did not start: " + e.text }
