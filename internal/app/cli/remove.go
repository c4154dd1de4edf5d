package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/storage/erase"
)

// cleanupTimeout is how long a command waits for the embedded engine to delete the files that held the removed rows.
const cleanupTimeout = 2 * time.Minute

func (a *app) vacuumCommand() *cobra.Command {
	var before moment
	var contentOnly, dryRun bool
	cmd := &cobra.Command{Use: "vacuum --before WHEN", Short: "Delete what is older than a time, for good", Args: cobra.NoArgs}
	cmd.Flags().Var(&before, "before", "an age such as 7d, or a date or time")
	cmd.Flags().BoolVar(&contentOnly, "content-only", false, "keep the figures, and delete only arguments, results, prompts and output")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "count, and delete nothing")
	_ = cmd.MarkFlagRequired("before")
	cmd.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, _ []string) error {
		cutoff := before.in(time.Local, time.Time{})
		if cutoff.After(time.Now()) {
			return errors.New("--before is in the future, and nothing would be stored until then")
		}
		if contentOnly {
			return remove(ctx, cmd, db, erase.ContentBefore(cutoff), "the content of ", dryRun)
		}
		return remove(ctx, cmd, db, erase.Before(cutoff), "", dryRun)
	})
	return cmd
}

// subjectFlags makes a command take exactly one of --user and --session.
func subjectFlags(cmd *cobra.Command) *erase.Subject {
	subject := &erase.Subject{}
	cmd.Flags().StringVar(&subject.User, "user", "", "the user, as the views name them")
	cmd.Flags().StringVar(&subject.Session, "session", "", "or one session")
	cmd.MarkFlagsOneRequired("user", "session")
	cmd.MarkFlagsMutuallyExclusive("user", "session")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		// An empty name would select everyone who has none.
		if *subject == (erase.Subject{}) {
			return errors.New("the user or session cannot be empty")
		}
		return nil
	}
	return subject
}

func (a *app) eraseCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "erase --user NAME | --session ID",
		Short: "Delete all that is recorded so far of one user or session, for good",
		Args:  cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "count, and delete nothing")
	subject := subjectFlags(cmd)
	cmd.RunE = a.withDatabase(func(ctx context.Context, cmd *cobra.Command, db *database, _ []string) error {
		removal, err := erase.Erasure(ctx, db.writer, *subject)
		if err != nil {
			return err
		}
		return remove(ctx, cmd, db, removal, "", dryRun)
	})
	return cmd
}

// remove carries out a removal, and says how many rows of each kind it took, after the given prefix.
func remove(ctx context.Context, cmd *cobra.Command, db *database, removal erase.Removal, prefix string, dryRun bool) error {
	counts, err := erase.Preview(ctx, db.writer, removal)
	if err != nil {
		return err
	}
	var amounts []string
	for _, count := range counts {
		amounts = append(amounts, fmt.Sprintf("%d %s", count.Rows, count.What))
	}
	summary := prefix + strings.Join(amounts, ", ")
	if dryRun {
		fmt.Fprintf(cmd.OutOrStdout(), "Would delete %s.\n", summary)
		return nil
	}
	if err := erase.Remove(ctx, db.writer, removal); err != nil {
		return fmt.Errorf("%w; run the command again to finish", err)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Deleted %s.\n", summary)
	if db.engine == nil {
		say(cmd, "ClickHouse deletes the replaced files within its old_parts_lifetime, eight minutes by default.")
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	if err := erase.AwaitCleanup(ctx, db.writer); err != nil {
		return fmt.Errorf("the rows are gone, but their old files are still on disk: %w", err)
	}
	return nil
}
