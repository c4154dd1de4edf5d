package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/deliver/spool"
	"github.com/toolspan/toolspan/internal/query"
	"github.com/toolspan/toolspan/internal/storage/backup"
	"github.com/toolspan/toolspan/internal/storage/erase"
	"github.com/toolspan/toolspan/internal/storage/status"
)

var viewSizeReport = report[query.ViewSize]{
	header: []string{"view", "rows", "oldest", "newest"},
	cells:  func(v query.ViewSize) []any { return []any{v.View, v.Rows, orNull(v.Oldest), orNull(v.Newest)} },
}

func (a *app) storeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "store", Short: "Measure, check, prune, export, back up and restore the store"}
	cmd.AddCommand(a.statsCommand(), a.vacuumCommand(), a.eraseCommand(), a.exportCommand(), a.backupCommand(), a.restoreCommand())
	cmd.AddCommand(a.checkCommand(), a.acknowledgeCommand())
	return cmd
}

func (a *app) statsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "stats", Short: "Show each view's rows, oldest and newest, and the size on disk", Args: cobra.NoArgs}
	output := formatFlag(cmd)
	cmd.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, _ []string) error {
		onDisk, err := status.Size(ctx, db.writer)
		if err != nil {
			return err
		}
		sizes, err := db.questions().ViewSizes(ctx)
		if err != nil {
			return err
		}
		if err := viewSizeReport.print(cmd, *output, sizes); err != nil {
			return err
		}
		waiting := uint64(spool.BacklogUnder(a.dir().Spool()) + spool.Backlog(a.dir().Inbox())) //nolint:gosec // a size is never negative
		say(cmd, "\nThe tables take %s on disk, and %s waits to be stored.", humanize.Bytes(onDisk), humanize.Bytes(waiting))
		return nil
	})
	return cmd
}

func (a *app) exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export --user NAME | --session ID",
		Short: "Print all that is recorded of one user or session, as JSON",
		Args:  cobra.NoArgs,
	}
	subject := subjectFlags(cmd)
	cmd.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, _ []string) error {
		subjects, err := a.storedForms(*subject)
		if err != nil {
			return err
		}
		export, err := erase.NewExport(ctx, db.writer, subjects...)
		if err != nil {
			return err
		}
		return printExport(ctx, cmd, export)
	})
	return cmd
}

// printExport prints one JSON object, with an array of rows for each view.
func printExport(ctx context.Context, cmd *cobra.Command, export *erase.Export) error {
	opening := "{"
	for _, view := range erase.PersonalViews {
		fmt.Fprintf(cmd.OutOrStdout(), "%s%q: ", opening, view)
		opening = ","
		if err := jsonFormat.stream(cmd, func(out query.Table) error { return export.Write(ctx, view, out) }); err != nil {
			return err
		}
	}
	fmt.Fprintln(cmd.OutOrStdout(), "}")
	return nil
}

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Write the embedded store to one zip file, while serve runs or not",
		Args:  cobra.ExactArgs(1),
		RunE: a.withBackupFile(func(ctx context.Context, db *database, staged, file string) error {
			if _, err := os.Stat(file); err == nil {
				return fmt.Errorf("%s exists; name a new file", file)
			}
			if err := backup.Write(ctx, db.writer, db.mender, staged); err != nil {
				return err
			}
			return zipFolder(staged, file)
		}),
	}
}

func (a *app) restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE",
		Short: "Add what a backup holds to the embedded store; nothing counts twice",
		Args:  cobra.ExactArgs(1),
		RunE: a.withBackupFile(func(ctx context.Context, db *database, staged, file string) error {
			if err := unzip(file, staged); err != nil {
				return fmt.Errorf("reading the backup: %w", err)
			}
			return backup.Restore(ctx, db.writer, staged)
		}),
	}
}
