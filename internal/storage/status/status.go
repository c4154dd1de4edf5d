// Package status takes a connection, and gives the few facts about the private tables that readers need.
package status

import (
	"context"

	"github.com/toolspan/toolspan/internal/storage/connection"
)

// Size returns the bytes that the tables take on disk, on all nodes together. It needs a login that may write.
func Size(ctx context.Context, db *connection.DB) (uint64, error) {
	const query = "SELECT sum(ifNull(total_bytes, 0)) FROM system.tables WHERE database = currentDatabase()"
	var total uint64
	err := db.OnEachNode(ctx, func(alone *connection.DB, _ connection.Node) error {
		var size uint64
		if err := alone.Scan(ctx, query, &size); err != nil {
			return err
		}
		total += size
		return nil
	})
	return total, err
}

// Revision changes when anything but a heartbeat is written or removed, and at some merges. It is cheap enough to ask each second.
// A cluster's counts only rows, and misses a write if a merge drops as many at that moment.
func Revision(ctx context.Context, db *connection.DB) (uint64, error) {
	// Planning is most of the cost, so this is the plainest query that can tell.
	query := "SELECT total_rows, total_bytes FROM system.tables WHERE database = currentDatabase() AND name != 'pulses'"
	if db.Target().Cluster() != "" {
		query = "SELECT toNullable(toUInt64((SELECT sum(writes) FROM marks) + (SELECT count() FROM spans))), " +
			"toNullable(toUInt64((SELECT count() FROM logs) + (SELECT count() FROM usage)))"
	}
	rows, err := db.Plain().Query(ctx, query)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	var revision uint64
	for rows.Next() {
		var count, size *uint64
		if err := rows.Scan(&count, &size); err != nil {
			return 0, err
		}
		if count != nil && size != nil { // a view has neither
			revision += *count<<32 + *size
		}
	}
	return revision, rows.Err()
}
