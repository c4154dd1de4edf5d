package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/toolspan/toolspan/internal/storage/backup"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/engine"
	"github.com/toolspan/toolspan/internal/storage/erase"
)

// cleanupTimeout is how long a command waits for ClickHouse to delete the files that held the removed rows.
const cleanupTimeout = 10 * time.Minute

// withAnyStore is withDatabase for a removal, which is given a nil database on a machine that only sends on.
func (a *app) withAnyStore(run func(ctx context.Context, cmd *cobra.Command, db *database, args []string) error) runFunc {
	withoutStore := interruptible(func(ctx context.Context, cmd *cobra.Command, args []string) error { return run(ctx, cmd, nil, args) })
	return func(cmd *cobra.Command, args []string) error {
		dryRun, _ := cmd.Flags().GetBool("dry-run")
		if !dryRun {
			retake := a.freeReserve(cmd.Context())
			defer retake()
			cmd.SetContext(connection.UsingLastRoom(cmd.Context())) // for an upgrade that is due
		}
		err := a.withDatabase(run)(cmd, args)
		if dryRun || !errors.Is(err, errNoStore) {
			return err
		}
		return withoutStore(cmd, args)
	}
}

// freeReserve gives a removal the room that the embedded engine holds for it. It comes first, since an upgrade may need some too.
func (a *app) freeReserve(ctx context.Context) (retake func()) {
	if a.clickhouse != "" {
		return func() {}
	}
	dir, err := a.engineDir()
	if err != nil {
		return func() {} // opening the store says so
	}
	return engine.FreeReserve(ctx, dir)
}

// spools returns those of the data directory and of serve's config, or none if they wait for another store than the open one.
func (a *app) spools(cmd *cobra.Command, db *database) (*erase.Spools, error) {
	plan, err := a.served()
	if err != nil {
		return nil, err
	}
	if db != nil && db.engine == nil && plan.External == "" && exists(a.dir().Engine()) {
		say(cmd, "%s has a store of its own, and is left as it is. Run the command without a DSN for that one.", a.dir())
		return new(erase.Spools), nil
	}
	if plan.Forward != "" {
		say(cmd, "This machine sends %s. What it has sent already must be removed there.", plan.Forward)
	}
	spools := erase.SpoolsIn(a.dir())
	spools.Inboxes = append(spools.Inboxes, plan.Inboxes...)
	spools.Exporters = append(spools.Exporters, plan.Spools...)
	return spools, nil
}

// reportSpools says what cleaning has done, and returns what it has failed to do.
func reportSpools(cmd *cobra.Command, spools *erase.Spools) error {
	if spools.Removed > 0 {
		fmt.Fprintf(cmd.OutOrStdout(), "Deleted %d spans and events that were waiting or set aside.\n", spools.Removed)
	}
	if spools.Unreadable > 0 {
		say(cmd, "%s of damaged records cannot be read, and show no sign of it. They are kept, in the spools' folders named rejected.",
			humanize.Bytes(uint64(spools.Unreadable)))
	}
	return spools.Err
}

// clearLeftovers follows a removal, which is the zero one for an erasure. It fails unless no other copy is known to be left.
func clearLeftovers(ctx context.Context, cmd *cobra.Command, db *database, spools *erase.Spools, removal erase.Removal, dropDetached bool) error {
	failures := []error{reportSpools(cmd, spools)}
	if db.engine != nil {
		failures = append(failures, clearStagedBackups(ctx, db))
	} else {
		say(cmd, "Any other collector's spool may hold copies, which will not be stored. To clean its disk too, run this command there.")
	}
	partsErr := clearParts(ctx, db, removal, dropDetached)
	if connection.HasCode(partsErr, connection.CodeAccessDenied) {
		say(cmd, "This login may not see ClickHouse's parts. Replaced ones go within eight minutes by default, and detached ones stay.")
	} else {
		failures = append(failures, partsErr)
	}
	if err := errors.Join(failures...); err != nil {
		return fmt.Errorf("the rows are gone from the views, but not from all of the disk: %w", err)
	}
	return nil
}

func clearParts(ctx context.Context, db *database, removal erase.Removal, dropDetached bool) error {
	waiting, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	if err := erase.AwaitCleanup(waiting, db.writer); err != nil {
		return fmt.Errorf("waiting for ClickHouse to delete the old files: %w", err)
	}
	err := erase.ClearDetached(ctx, db.writer, removal, dropDetached)
	if _, leftSome := errors.AsType[*erase.DetachedError](err); leftSome {
		return fmt.Errorf("%w\nThey may hold other records too. Attach them and run this again, or add --drop-detached to delete them", err)
	}
	return err
}

// clearStagedBackups deletes the copies of the store that a killed backup or restore has left.
func clearStagedBackups(ctx context.Context, db *database) error {
	return withStagingFolder(ctx, db, func(string) error { return backup.DropScratch(ctx, db.writer) })
}
