package connection

import (
	"context"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// replicaSettings are those for a cluster. A table that is not replicated ignores them.
var replicaSettings = clickhouse.Settings{
	// An insert returns once most of a shard's replicas have it, so the spool never lets go of the only other copy.
	"insert_quorum": "auto",
	// select_sequential_consistency holds only while a table takes one such insert at a time. A second is refused, and Retry repeats it.
	"insert_quorum_parallel": 0,
	"insert_quorum_timeout":  replicaPatience.Milliseconds(),
	// A removal is done when every replica has done it.
	"mutations_sync": 2,
	"alter_sync":     2,
}

// SyncReplicas waits until each replica has fetched all that was inserted into some tables so far.
//
// select_sequential_consistency asks a replica only for the last part of each partition, and a mutation does not ask at all.
// So this comes before work whose result is kept. It passes over a replica that is down or has lost Keeper, since that serves no such read.
func (db *DB) SyncReplicas(ctx context.Context, tables ...string) error {
	if db.target.cluster == "" {
		return nil
	}
	nodes, err := db.Nodes(ctx)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		if node.Replica == "" {
			continue
		}
		err := db.OnNode(node, func(alone *DB) error { return alone.syncReplica(ctx, node, tables) })
		if err != nil && !IsUnreachable(err) && !HasCode(err, CodeReplicaReadOnly) {
			return err
		}
	}
	return nil
}

func (db *DB) syncReplica(ctx context.Context, node Node, tables []string) error {
	for _, table := range tables {
		// LIGHTWEIGHT waits for fetches and drops, and not for merges.
		if err := db.Exec(ctx, "SYSTEM SYNC REPLICA "+node.Local(table)+" LIGHTWEIGHT"); err != nil {
			return err
		}
	}
	return nil
}
