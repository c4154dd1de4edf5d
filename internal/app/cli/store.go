package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/deliver/spool"
	"github.com/toolspan/toolspan/internal/query"
	"github.com/toolspan/toolspan/internal/storage/backup"
	"github.com/toolspan/toolspan/internal/storage/erase"
	"github.com/toolspan/toolspan/internal/storage/literal"
	"github.com/toolspan/toolspan/internal/storage/status"
	"github.com/toolspan/toolspan/internal/ui/tabular"
)

func (a *app) storeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "store", Short: "Measure, prune, export, back up and restore the store"}
	stats := &cobra.Command{Use: "stats", Short: "Show each view's rows, oldest and newest, and the size on disk", Args: cobra.NoArgs}
	output := formatFlag(stats)
	stats.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, _ []string) error {
		size, err := status.Size(ctx, db.writer)
		if err == nil {
			err = output.print(ctx, cmd, db, query.StatsQuery)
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
			if err := backup.Write(ctx, db.writer, staged); err != nil {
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
			return backup.Restore(ctx, db.writer, staged)
		}),
	})
	return cmd
}

func (a *app) exportCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "export --user NAME | --session ID", Short: "Print all that is recorded of one user or session, as JSON", Args: cobra.NoArgs}
	subject := subjectFlags(cmd)
	cmd.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, _ []string) error {
		sessions, err := erase.Sessions(ctx, db.writer, *subject)
		own := "session IN " + literal.Strings(sessions)
		if subject.User != "" {
			own += " OR user = " + literal.String(subject.User)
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
