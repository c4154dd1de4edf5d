// Package backup takes a store and gives a folder of ClickHouse's backup files, and adds such a folder to a store.
// The folder must be one that the server allows for backups.
package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/damage"
	"github.com/toolspan/toolspan/internal/storage/erase"
	"github.com/toolspan/toolspan/internal/storage/ingest"
	"github.com/toolspan/toolspan/internal/storage/literal"
	"github.com/toolspan/toolspan/internal/storage/prices"
	"github.com/toolspan/toolspan/internal/storage/rollup"
)

// Write saves the whole database, as it is at one moment. ClickHouse copies files unread, so damaged parts are set aside first.
func Write(ctx context.Context, db *connection.DB, mender *damage.Mender, folder string) error {
	if _, err := mender.Check(ctx, damage.Everything); err != nil {
		return fmt.Errorf("checking the store: %w", err)
	}
	return db.Exec(ctx, fmt.Sprintf("BACKUP DATABASE %s TO File(%s)", literal.Identifier(db.Target().Database()), literal.String(folder)))
}

// restoredTables are those that a backup adds to. The others are rebuilt from them.
var restoredTables = []string{
	"spans", "logs", "usage", "runs", "lists", "listings", "findings", "acceptances", "lessons", "removals", "tombstones", "settings", "pulses",
	"tokens", "sign_outs",
}

// scratchPrefix begins the name of a database that a backup is unpacked in.
const scratchPrefix = "toolspan_restore_"

// DropScratch drops the databases that killed restores have left. No restore may be running.
func DropScratch(ctx context.Context, db *connection.DB) error {
	var names []string
	if err := db.Scan(ctx, "SELECT groupArray(name) FROM system.databases WHERE startsWith(name, '"+scratchPrefix+"')", &names); err != nil {
		return err
	}
	for _, name := range names {
		if err := drop(ctx, db, name); err != nil {
			return err
		}
	}
	return nil
}

func drop(ctx context.Context, db *connection.DB, database string) error {
	return db.Exec(ctx, "DROP DATABASE IF EXISTS "+literal.Identifier(database)+" SYNC")
}

// Restore adds what a backup of this or an earlier release holds to the store, which counts nothing twice.
// What was erased by name stays erased. Damaged parts are left out, and are the error once all else is restored.
func Restore(ctx context.Context, db *connection.DB, folder string) (err error) {
	scratch := scratchPrefix + strings.ToLower(rand.Text()[:8])
	defer func() {
		dropErr := drop(context.WithoutCancel(ctx), db, scratch)
		err = errors.Join(err, dropErr)
	}()
	losses, err := unpack(ctx, db, folder, scratch)
	if err != nil {
		return err
	}
	for _, name := range restoredTables {
		if err := db.Exec(ctx, fmt.Sprintf("INSERT INTO %s SELECT * FROM %s.%[1]s", name, literal.Identifier(scratch))); err != nil {
			return fmt.Errorf("restoring %s: %w", name, err)
		}
	}
	if err := rollup.MarkHoursOf(ctx, db, literal.Identifier(scratch)+".spans"); err != nil {
		return err
	}
	if err := erase.RepeatErasures(ctx, db); err != nil {
		return err
	}
	if err := prices.Refresh(ctx, db); err != nil {
		return err
	}
	if len(losses) > 0 {
		return fmt.Errorf("the backup is damaged, and all but this was restored:\n%s", strings.Join(losses, "\n"))
	}
	return nil
}

// unpack reads a backup into a database of its own, and upgrades that, so that its tables have the store's columns.
// It returns what went with each damaged part.
func unpack(ctx context.Context, db *connection.DB, folder, scratch string) (losses []string, err error) {
	statement := fmt.Sprintf("RESTORE DATABASE %s AS %s FROM File(%s) SETTINGS restore_broken_parts_as_detached = 1",
		literal.Identifier(db.Target().Database()), literal.Identifier(scratch), literal.String(folder))
	if err := db.Exec(ctx, statement); err != nil {
		return nil, fmt.Errorf("reading the backup: %w", err)
	}
	unpacked, err := connection.Open(db.Target().WithDatabase(scratch))
	if err != nil {
		return nil, err
	}
	defer unpacked.Close()
	mender := damage.Attach(unpacked)
	mender.OnSetAside = func(part *damage.Part) {
		if part.Remedy() != "" {
			losses = append(losses, part.Loss(time.Local))
		}
	}
	if err := ingest.NewWriter(unpacked).Migrate(ctx); err != nil {
		return nil, err
	}
	if _, err := mender.Check(ctx, damage.Everything); err != nil {
		return nil, fmt.Errorf("checking the backup: %w", err)
	}
	return losses, nil
}
