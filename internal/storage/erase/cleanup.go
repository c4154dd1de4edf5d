package erase

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/toolspan/toolspan/internal/base/clock"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/literal"
)

const (
	// flushedAfter is when Linux has written a new part to disk, so that the parts that it replaced are no longer needed after a power cut.
	flushedAfter = 35 * time.Second
	cleanupPoll  = 250 * time.Millisecond
)

// AwaitCleanup waits, for as long as ctx lasts, until ClickHouse has deleted the files that a removal replaced.
func AwaitCleanup(ctx context.Context, db *connection.DB) error {
	began := time.Now()
	return db.OnEachNode(ctx, func(alone *connection.DB, node connection.Node) error {
		if err := restoreLifetimes(ctx, alone); err != nil {
			return err
		}
		// The parts that were replaced before a restart are listed only once they are loaded.
		for _, name := range recordedTables {
			_ = alone.Exec(ctx, "SYSTEM WAIT LOADING PARTS "+node.Local(name)) // a login that may not ask has no server that has just started
		}
		var now time.Time
		if err := alone.Scan(ctx, "SELECT now()", &now); err != nil {
			return err
		}
		// Parts that later merges replace are none of the removal's. One that is being deleted is listed only if the query names its state.
		replaced := fmt.Sprintf(`SELECT groupUniqArray(table) FROM system.parts
			WHERE _state IN ('Outdated', 'Deleting', 'DeleteOnDestroy') AND %s AND remove_time <= %s`, inRecordedTables(node), literal.Time(now))
		left, err := awaitNone(ctx, alone, replaced, began.Add(flushedAfter))
		if err != nil || len(left) == 0 {
			return err
		}
		for _, name := range left {
			_ = shortenLifetime(ctx, alone, name) // a hosted server may forbid it, and then takes its own time
		}
		_, waitErr := awaitNone(ctx, alone, replaced, literal.MaxTime)
		restoreErr := restoreLifetimes(context.WithoutCancel(ctx), alone)
		return errors.Join(waitErr, restoreErr)
	})
}

// awaitNone waits until a query gives no tables or a time has come, and returns those that are left.
func awaitNone(ctx context.Context, db *connection.DB, query string, until time.Time) ([]string, error) {
	for {
		var tables []string
		if err := db.Scan(ctx, query, &tables); err != nil || len(tables) == 0 || time.Now().After(until) {
			return tables, err
		}
		for _, name := range tables {
			_ = db.Exec(ctx, "SYSTEM START CLEANUP "+name) // this only makes it look sooner
		}
		if !clock.Pause(ctx, cleanupPoll) {
			return nil, ctx.Err()
		}
	}
}
