// Package schema takes a connection to an empty or older database, and gives it today's tables and views.
// The tables are private. The views are the public schema, which docs/views.md describes.
package schema

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/prices"
)

// VersionTable has a row for each migration that has run.
const VersionTable = "schema_versions"

// VersionQuery gives the version of the store's schema.
const VersionQuery = "SELECT max(version_id) FROM " + VersionTable

// ErrNewer means that a later release of toolspan has used the database.
var ErrNewer = errors.New("the database was written by a newer toolspan; upgrade this one")

// migrating spares the components of one process from doing the same work at once.
var migrating sync.Mutex

// Migrate creates the database or brings it up to date. It is safe to interrupt, and to start from several collectors at once.
func Migrate(ctx context.Context, db *connection.DB) error {
	migrating.Lock()
	defer migrating.Unlock()
	ctx = connection.UsingLastRoom(ctx) // a removal on a full disk may be waiting for it
	return db.Retry(ctx, func() error { return migrate(ctx, db) })
}

func migrate(ctx context.Context, db *connection.DB) error {
	found, err := inspect(ctx, db)
	if err != nil {
		return err
	}
	if err := upgrade(ctx, db, found); err != nil {
		return fmt.Errorf("preparing the database at %s: %w", db.Target(), err)
	}
	if err := prices.Refresh(ctx, db); err != nil {
		return fmt.Errorf("storing the prices at %s: %w", db.Target(), err)
	}
	return nil
}

// Refused reports whether waiting will not mend an error from Migrate: the login, the server or the schema is wrong.
func Refused(err error) bool {
	return errors.Is(err, ErrNewer) || errors.Is(err, connection.ErrUnsuitable) ||
		connection.HasCode(err, connection.CodeBadLogin, connection.CodeAccessDenied)
}

// CheckVersion returns ErrNewer for a schema that this release does not know.
func CheckVersion(version int64) error {
	if version > latestVersion {
		return fmt.Errorf("%w (its schema is version %d, and this one knows %d)", ErrNewer, version, latestVersion)
	}
	return nil
}

func upgrade(ctx context.Context, db *connection.DB, contacted state) error {
	if db.Target().Cluster() == "" {
		return upgradeNode(ctx, db, connection.Node{}, contacted)
	}
	nodes, err := db.Nodes(ctx)
	if err != nil {
		return err
	}
	if contacted.version > 0 && lacksTable(ctx, db, "spans_local") {
		return fmt.Errorf("%w: its database was created without a cluster; name another database", connection.ErrUnsuitable)
	}
	for _, node := range nodes {
		err := db.OnNode(node, func(alone *connection.DB) error {
			found, err := inspect(ctx, alone)
			if err != nil {
				return err
			}
			return upgradeNode(ctx, alone, node, found)
		})
		// The contacted node is upgraded last. If it is up to date then so were all the others, and one may be down.
		if connection.IsUnreachable(err) && contacted.upToDate() {
			continue
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func lacksTable(ctx context.Context, db *connection.DB, name string) bool {
	return connection.HasCode(db.Plain().Exec(ctx, "DESCRIBE "+name), connection.CodeUnknownTable)
}

func upgradeNode(ctx context.Context, db *connection.DB, node connection.Node, found state) error {
	dropAbandonedViews(ctx, db)
	if found.upToDate() {
		return nil
	}
	if found.version < latestVersion {
		if err := restoreVersions(ctx, db, found.version); err != nil {
			return err
		}
		if err := runMigrations(ctx, db, node, migrationFiles); err != nil {
			return err
		}
	}
	return replaceViews(ctx, db)
}
