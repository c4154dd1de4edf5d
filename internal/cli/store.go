package cli

import (
	"archive/zip"
	"compress/flate"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/engine"
	"github.com/toolspan/toolspan/internal/spool"
	"github.com/toolspan/toolspan/internal/store"
	"github.com/toolspan/toolspan/internal/tabular"
)

func (a *app) storeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "store", Short: "Measure, prune, export, back up and restore the store"}
	stats := &cobra.Command{Use: "stats", Short: "Show each view's rows, oldest and newest, and the size on disk", Args: cobra.NoArgs}
	output := formatFlag(stats)
	stats.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, _ []string) error {
		size, err := db.writer.Size(ctx)
		if err == nil {
			err = output.print(ctx, cmd, db, store.StatsQuery)
		}
		if err == nil {
			waiting := spool.BacklogUnder(a.dir().Spool()) + spool.Backlog(a.dir().Inbox())
			say(cmd, "\nThe tables take %s on disk, and %s waits to be stored.", humanize.Bytes(size), humanize.Bytes(uint64(waiting))) //nolint:gosec // a size
		}
		return err
	})
	cmd.AddCommand(stats, a.vacuumCommand(), a.eraseCommand(), a.exportCommand(), &cobra.Command{
		Use: "backup FILE", Short: "Write the embedded store to one zip file, while serve runs or not", Args: cobra.ExactArgs(1),
		RunE: a.withBackupFile(func(ctx context.Context, db *database, staged, file string) error {
			if _, err := os.Stat(file); err == nil {
				return fmt.Errorf("%s exists; name a new file", file)
			}
			if err := db.writer.Backup(ctx, staged); err != nil {
				return err
			}
			return zipFolder(staged, file)
		}),
	}, &cobra.Command{
		Use: "restore FILE", Short: "Add what a backup holds to the embedded store; nothing counts twice", Args: cobra.ExactArgs(1),
		RunE: a.withBackupFile(func(ctx context.Context, db *database, staged, file string) error {
			if err := unzip(file, staged); err != nil {
				return fmt.Errorf("reading the backup: %w", err)
			}
			return db.writer.Restore(ctx, staged)
		}),
	})
	return cmd
}

// withBackupFile gives a command a path in the one folder that the engine may use for backups.
func (a *app) withBackupFile(run func(ctx context.Context, db *database, staged, file string) error) func(*cobra.Command, []string) error {
	return a.withDatabase(func(ctx context.Context, _ *cobra.Command, db *database, args []string) error {
		if db.engine == nil {
			return errors.New("an external ClickHouse is backed up with its own BACKUP and RESTORE statements")
		}
		dir, err := filepath.Abs(engine.BackupDir(db.engineDir))
		if err == nil {
			err = os.MkdirAll(dir, 0o700)
		}
		if err != nil {
			return err
		}
		staged := filepath.Join(dir, fmt.Sprint(time.Now().UnixNano()))
		defer os.RemoveAll(staged)
		return run(ctx, db, staged, args[0])
	})
}

func zipFolder(dir, file string) error {
	from, to := io.Pipe()
	defer from.Close()
	go func() {
		archive := zip.NewWriter(to)
		// The tables are compressed already.
		archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.NoCompression) })
		to.CloseWithError(errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close()))
	}()
	return atomic.WriteFile(file, from)
}

func unzip(file, dir string) error {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return err
	}
	defer archive.Close()
	return os.CopyFS(dir, archive)
}

func (a *app) vacuumCommand() *cobra.Command {
	var before moment
	var contentOnly, dryRun bool
	cmd := &cobra.Command{Use: "vacuum --before WHEN", Short: "Delete what is older than a time, for good", Args: cobra.NoArgs}
	cmd.Flags().Var(&before, "before", "an age such as 7d, or a date or time")
	cmd.Flags().BoolVar(&contentOnly, "content-only", false, "keep the figures, and delete only arguments, results, prompts and output")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "count, and delete nothing")
	_ = cmd.MarkFlagRequired("before")
	cmd.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, _ []string) error {
		cut := before.in(time.Local, time.Time{})
		if cut.After(time.Now()) {
			return errors.New("--before is in the future, and nothing would be stored until then")
		}
		if contentOnly {
			return remove(ctx, cmd, db, store.ContentBefore(cut), "the content of ", dryRun)
		}
		return remove(ctx, cmd, db, store.Before(cut), "", dryRun)
	})
	return cmd
}

func subjectFlags(cmd *cobra.Command) *store.Subject {
	subject := &store.Subject{}
	cmd.Flags().StringVar(&subject.User, "user", "", "the user, as the views name them")
	cmd.Flags().StringVar(&subject.Session, "session", "", "or one session")
	cmd.MarkFlagsOneRequired("user", "session")
	cmd.MarkFlagsMutuallyExclusive("user", "session")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *subject == (store.Subject{}) { // that would select everyone who has no name
			return errors.New("the user or session cannot be empty")
		}
		return nil
	}
	return subject
}

func (a *app) eraseCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{Use: "erase --user NAME | --session ID", Short: "Delete all that is recorded so far of one user or session, for good", Args: cobra.NoArgs}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "count, and delete nothing")
	subject := subjectFlags(cmd)
	cmd.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, _ []string) error {
		removal, err := db.writer.Erasure(ctx, *subject)
		if err != nil {
			return err
		}
		return remove(ctx, cmd, db, removal, "", dryRun)
	})
	return cmd
}

func remove(ctx context.Context, cmd *cobra.Command, db *database, removal store.Removal, part string, dryRun bool) error {
	counts, err := db.writer.Preview(ctx, removal)
	if err != nil {
		return err
	}
	var parts []string
	for _, count := range counts {
		parts = append(parts, fmt.Sprintf("%d %s", count.Rows, count.What))
	}
	if dryRun {
		fmt.Fprintf(cmd.OutOrStdout(), "Would delete %s%s.\n", part, strings.Join(parts, ", "))
		return nil
	}
	if err := db.writer.Remove(ctx, removal); err != nil {
		return fmt.Errorf("%w; run the command again to finish", err)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Deleted %s%s.\n", part, strings.Join(parts, ", "))
	if db.engine == nil {
		say(cmd, "ClickHouse deletes the replaced files within its old_parts_lifetime, eight minutes by default.")
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	if err := db.writer.AwaitCleanup(ctx); err != nil {
		return fmt.Errorf("the rows are gone, but their old files are still on disk: %w", err)
	}
	return nil
}

func (a *app) exportCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "export --user NAME | --session ID", Short: "Print all that is recorded of one user or session, as JSON", Args: cobra.NoArgs}
	subject := subjectFlags(cmd)
	cmd.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, _ []string) error {
		sessions, _, err := db.writer.Reach(ctx, *subject)
		own := "session IN " + store.QuoteAll(sessions)
		if subject.User != "" {
			own += " OR user = " + store.Quote(subject.User)
		}
		opening := "{"
		for _, view := range []string{"sessions", "calls", "events", "model_calls", "agent_runs"} {
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s%q: ", opening, view)
			out, _ := tabular.New("json", cmd.OutOrStdout())
			err, opening = errors.Join(db.reader.Query(ctx, out, "SELECT * FROM "+view+" WHERE "+own+" ORDER BY 1"), out.Close()), ","
		}
		_, _ = io.WriteString(cmd.OutOrStdout(), "}\n")
		return err
	})
	return cmd
}
