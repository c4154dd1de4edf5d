package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/base/terminal"
	"github.com/toolspan/toolspan/internal/collector/distribution"
	"github.com/toolspan/toolspan/internal/storage/engine"
)

// Other commands hold serve's lock for an instant, to learn whether it runs. So serve tries for a while before it gives up.
const (
	serveLockPatience = 500 * time.Millisecond
	serveLockPoll     = 25 * time.Millisecond
)

func (a *app) serveCommand() *cobra.Command {
	flags := &serveFlags{Options: a.defaultOptions()}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Receive, redact and store MCP calls, follow the Claude logs on this machine, and serve the page",
		Args:  cobra.NoArgs,
		RunE:  interruptible(func(ctx context.Context, cmd *cobra.Command, _ []string) error { return a.runServe(ctx, cmd, flags) }),
	}
	flags.addTo(cmd)
	return cmd
}

func (a *app) runServe(ctx context.Context, cmd *cobra.Command, flags *serveFlags) error {
	flags.DataDir = a.dir()
	flags.ClickHouse = a.clickhouse
	flags.LogLevel = a.logLevel
	flags.Open = !flags.noOpen && !flags.Team.Shared && hasDesktop(cmd)
	if flags.joined {
		if err := a.loadJoined(&flags.Options); err != nil {
			return err
		}
	}
	if err := flags.checkForwarding(); err != nil {
		return err
	}
	flags.adjustDefaultListeners(cmd.Flags().Changed)
	if flags.dryRun {
		scratch, err := a.dryRunDir()
		if err != nil {
			return err
		}
		defer os.RemoveAll(string(scratch))
		flags.Forward.DryRunDir = scratch
	}
	if flags.printConfig {
		return printConfig(ctx, cmd.OutOrStdout(), flags.Options)
	}
	return serve(ctx, cmd, flags, func() {})
}

// hasDesktop reports whether someone sits at this machine, and would see a browser open.
func hasDesktop(cmd *cobra.Command) bool {
	graphical := runtime.GOOS == "darwin" || runtime.GOOS == "windows" || os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != ""
	return graphical && terminal.Is(cmd.ErrOrStderr()) && os.Getenv("SSH_CONNECTION") == ""
}

// dryRunDir returns a scratch folder with a copy of the bookmarks, so that a dry run starts where a real one would.
// The caller removes it.
func (a *app) dryRunDir() (datadir.Dir, error) {
	path, err := os.MkdirTemp("", "toolspan-dry-run")
	if err != nil {
		return "", err
	}
	scratch := datadir.Dir(path)
	if err := os.CopyFS(scratch.Bookmarks(), os.DirFS(a.dir().Bookmarks())); err != nil && !errors.Is(err, fs.ErrNotExist) {
		_ = os.RemoveAll(path)
		return "", err
	}
	return scratch, nil
}

func printConfig(ctx context.Context, out io.Writer, options distribution.Options) error {
	options.Open = false // What is printed should not depend on whether this is a terminal.
	config, err := options.Printable(ctx)
	if err != nil {
		return err
	}
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	return encoder.Encode(config)
}

// serve runs the Collector until ctx ends. It calls ready once every component has started.
func serve(ctx context.Context, cmd *cobra.Command, flags *serveFlags, ready func()) error {
	stateDir := cmp.Or(flags.Forward.DryRunDir, flags.DataDir)
	// A component whose config names no folder finds its default through this variable.
	if err := os.Setenv(datadir.Env, string(stateDir)); err != nil {
		return err
	}
	if err := stateDir.Create(); err != nil {
		return err
	}
	plan, err := flags.Plan(ctx)
	if err != nil {
		return err
	}
	lock, err := lockForServe(ctx, stateDir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := plan.CheckPorts(ctx); err != nil {
		return err
	}
	tuneGC(serveMemoryLimit)
	go releaseWhenIdle(ctx)

	plan.PID = os.Getpid()
	plan.Joined = flags.joined
	if err := datadir.SaveJSON(stateDir.ServeSettings(), plan); err != nil {
		say(cmd, "Other commands will not follow these settings: %v", err)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go stopOnceGone(ctx, lock.Path(), stop)
	err = flags.Run(ctx, currentVersion(), func() {
		if plan.EngineDir != "" {
			go stopOnceGone(ctx, engine.DataDir(plan.EngineDir), stop)
		}
		say(cmd, "%s\ntoolspan is ready. Press Ctrl-C to stop it.", announcement(plan, flags.Team.Shared))
		ready()
	})
	if cause := context.Cause(ctx); errors.Is(cause, errFilesGone) {
		return cause
	}
	return err
}

// lockForServe makes this the only serve on a directory, until the lock is closed.
func lockForServe(ctx context.Context, dir datadir.Dir) (*flock.Flock, error) {
	ctx, cancel := context.WithTimeout(ctx, serveLockPatience)
	defer cancel()
	lock := flock.New(dir.ServeLock())
	locked, err := lock.TryLockContext(ctx, serveLockPoll)
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("locking the data directory: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("toolspan serve is already running on %s; stop it, or name another directory with --data-dir", dir)
	}
	return lock, nil
}
