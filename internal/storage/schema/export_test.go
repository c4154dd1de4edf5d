package schema

import (
	"context"

	"github.com/toolspan/toolspan/internal/storage/connection"
)

// MigrateTo runs the first migrations on each node, and leaves the views as those made them, like the release that had no more.
func MigrateTo(ctx context.Context, db *connection.DB, version int) error {
	if _, err := inspect(ctx, db); err != nil {
		return err
	}
	return db.OnEachNode(ctx, func(alone *connection.DB, node connection.Node) error {
		if _, err := inspect(ctx, alone); err != nil {
			return err
		}
		return runMigrations(ctx, alone, node, migrationFiles[:version])
	})
}

// UpgradeUnlocked is Migrate as another process would run it.
func UpgradeUnlocked(ctx context.Context, db *connection.DB) error {
	found, err := inspect(ctx, db)
	if err != nil {
		return err
	}
	return upgrade(ctx, db, found)
}
