package erase

import (
	"context"
	"fmt"
	"time"

	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/literal"
	"github.com/toolspan/toolspan/internal/storage/rollup"
)

// enforce deletes and rewrites the stored rows that a removal concerns.
func enforce(ctx context.Context, db *connection.DB, removal Removal) error {
	// The rollups stop counting before the calls go. They are outdated again after, in case one was rebuilt meanwhile.
	if err := announce(ctx, db, removal); err != nil {
		return err
	}
	if err := dropWholeDays(ctx, db, removal); err != nil {
		return err
	}
	if err := runSweeps(ctx, db, removal.sweeps()); err != nil {
		return err
	}
	if err := removeResources(ctx, db, removal); err != nil {
		return err
	}
	if err := announce(ctx, db, removal); err != nil {
		return err
	}
	return updateRollups(ctx, db)
}

// updateRollups leaves them outdated while the disk is full, since the views are right without them.
func updateRollups(ctx context.Context, db *connection.DB) error {
	if err := rollup.Update(connection.LeavingLastRoom(ctx), db); !isDiskFull(err) {
		return err
	}
	return nil
}

// announce outdates the rollups, and makes each writer read the removals again and forget the rows that it remembers.
func announce(ctx context.Context, db *connection.DB, removal Removal) error {
	if err := rollup.Notify(ctx, db); err != nil {
		return err
	}
	return rollup.MarkBefore(ctx, db, removal.until[keyEverything])
}

// dropWholeDays spares the sweeps most of their work, in the tables that have a partition for each day.
func dropWholeDays(ctx context.Context, db *connection.DB, removal Removal) error {
	until, byAge := removal.until[keyEverything]
	if !byAge {
		return nil
	}
	return db.OnEachNode(ctx, func(alone *connection.DB, node connection.Node) error {
		if err := dropPartitions(ctx, alone, node.Local("spans"), until); err != nil {
			return err
		}
		return dropPartitions(ctx, alone, node.Local("logs"), until)
	})
}

func dropPartitions(ctx context.Context, db *connection.DB, localTable string, until time.Time) error {
	var partitions []string
	query := fmt.Sprintf("SELECT groupUniqArray(_partition_id) FROM %s WHERE time < %s", localTable, literal.Time(until.Truncate(day)))
	if err := db.Scan(ctx, query, &partitions); err != nil {
		return err
	}
	for _, partition := range partitions {
		drop := fmt.Sprintf("ALTER TABLE %s DROP PARTITION ID %s SETTINGS max_partition_size_to_drop = 0", localTable, literal.String(partition))
		if err := db.Exec(ctx, drop); err != nil {
			return err
		}
	}
	return nil
}
