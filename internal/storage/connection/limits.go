package connection

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/toolspan/toolspan/internal/base/clock"
	"github.com/toolspan/toolspan/internal/storage/embedded"
)

// On a server, the login that reads is often the one that writes, so a limit on the login would hold ingest back too.
// Each query is therefore given a share of the server's memory, and only so many written ones run at once.
// Those and Grafana's login together leave a third.
const (
	memoryShares = 6
	writtenSlots = 3
	slotPoll     = 100 * time.Millisecond
)

// limits are what a login's read-only queries are sent with.
type limits struct {
	// changeable has the settings that the login may change, each with its present value.
	changeable map[string]string
	// share is the memory for one query, in bytes, or 0 if the server has no cap.
	share uint64
	// loginIsCapped says that ClickHouse holds all of the login's queries together to a limit.
	loginIsCapped bool
}

// readLimits asks the server once.
func (db *DB) readLimits(ctx context.Context) (*limits, error) {
	if known := db.limits.Load(); known != nil {
		return known, nil
	}
	const query = `SELECT CAST(groupArrayIf((name, value), NOT readonly), 'Map(String, String)'),
			toUInt64(getServerSetting('max_server_memory_usage')), toBool(getSetting('max_memory_usage_for_user') > 0)
		FROM system.settings WHERE name IN (
			'readonly', 'max_execution_time', 'max_memory_usage', 'limit', 'max_result_bytes',
			'min_free_disk_space_for_temporary_data', 'cancel_http_readonly_queries_on_client_close')`
	found := &limits{}
	var serverMemory uint64
	if err := db.conn.QueryRow(undated{ctx}, query).Scan(&found.changeable, &serverMemory, &found.loginIsCapped); err != nil {
		return nil, err
	}
	found.share = serverMemory / memoryShares
	db.limits.Store(found)
	return found, nil
}

// apply returns a context that sends those of the wanted limits, and of the usual ones, that the login may set and has no value for.
func (l *limits) apply(ctx context.Context, wanted map[string]uint64) context.Context {
	settings := clickhouse.Settings{}
	want := func(name string, value uint64) {
		if l.changeable[name] == "0" && value > 0 {
			settings[name] = strconv.FormatUint(value, 10)
		}
	}
	want("readonly", 1)
	want("cancel_http_readonly_queries_on_client_close", 1)
	// A query that outgrows its memory spills to the disk, and must not take the room that inserts need.
	want("min_free_disk_space_for_temporary_data", embedded.SpillFloor)
	if !l.loginIsCapped {
		want("max_memory_usage", l.share)
	}
	for name, value := range wanted {
		want(name, value)
	}
	if _, may := l.changeable["max_execution_time"]; !may {
		ctx = undated{ctx}
	}
	return clickhouse.Context(ctx, clickhouse.WithSettings(settings))
}

// inSlot runs a query as one of the few that may run at once, and waits for its turn.
// A slot is a query id, which a server gives to one query at a time, whichever process or login asks.
func (l *limits) inSlot(ctx context.Context, run func(context.Context) error) error {
	if l.loginIsCapped {
		return run(ctx)
	}
	for {
		for slot := range writtenSlots {
			err := run(clickhouse.Context(ctx, clickhouse.WithQueryID(fmt.Sprint("toolspan-sql-", slot+1))))
			if !HasCode(err, CodeQueryIDInUse) {
				return err
			}
		}
		if !clock.Pause(ctx, slotPoll) {
			return fmt.Errorf("waiting for one of %d other queries to end: %w", writtenSlots, ctx.Err())
		}
	}
}

// undated hides a context's deadline, which the driver would send as max_execution_time. The context still ends then.
type undated struct {
	context.Context //nolint:containedctx // it is a context itself
}

func (undated) Deadline() (time.Time, bool) { return time.Time{}, false }
