// Package autostart starts a command at each login, with no administrator rights.
// It takes the command's words, and gives them to launchd, systemd, the desktop's autostart folder or the Windows registry.
package autostart

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// Install makes the command start at login, in the best way that works here, and starts it now.
func Install(ctx context.Context, command []string) error {
	var lastErr error
	for _, entry := range entriesFor(runtime.GOOS, os.Getenv, command) {
		if err := entry.enable(ctx); err != nil {
			_ = entry.disable(ctx) // The failure to report is the one to enable.
			lastErr = err
			continue
		}
		if entry.startsNow {
			return nil
		}
		return startDetached(command)
	}
	return fmt.Errorf("setting up the start at login: %w", lastErr)
}

// Remove undoes Install, and does nothing if there was none. A command that no service manager started goes on running.
func Remove(ctx context.Context) error {
	var errs []error
	for _, entry := range entriesFor(runtime.GOOS, os.Getenv, nil) {
		errs = append(errs, entry.disable(ctx))
	}
	return errors.Join(errs...)
}

func startDetached(command []string) error {
	cmd := exec.Command(command[0], command[1:]...) //nolint:noctx // It must outlive this process.
	cmd.SysProcAttr = detached()
	return cmd.Start()
}

func (e entry) enable(ctx context.Context) error {
	if e.path != "" {
		if err := os.MkdirAll(filepath.Dir(e.path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(e.path, []byte(e.text), 0o600); err != nil {
			return err
		}
	}
	return runAll(ctx, e.register)
}

// disable ignores a failure to unregister, which is what an entry that was never registered gives.
func (e entry) disable(ctx context.Context) error {
	if e.path == "" {
		_ = runAll(ctx, e.unregister)
		return nil
	}
	if _, err := os.Stat(e.path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	_ = runAll(ctx, e.unregister)
	return os.Remove(e.path)
}

// runAll runs commands in turn, up to the first that fails.
func runAll(ctx context.Context, commands [][]string) error {
	for _, command := range commands {
		if output, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", command[0], err, output)
		}
	}
	return nil
}
