package rollup

import (
	"context"
	"time"

	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/literal"
	"github.com/toolspan/toolspan/internal/storage/table"
)

// lastSecond is the last that a DateTime column holds.
const lastSecond = 1<<32 - 1

// Hours counts written rows by the Unix time of their hour.
type Hours map[int64]uint64

// Add counts rows at a time. With no rows it still marks the hour as changed.
func (h Hours) Add(at time.Time, rows uint64) {
	hour := min(at.Unix(), lastSecond) / 3600 * 3600
	h[hour] = max(h[hour]+rows, 1)
}

// hourRow is an hour's counter, or an amount to add to it.
type hourRow struct {
	hour   time.Time
	writes uint64
}

var hourColumns = []table.Column[hourRow]{
	table.Time("hour", func(r *hourRow) *time.Time { return &r.hour }),
	table.Number("writes", func(r *hourRow) *uint64 { return &r.writes }),
}

// MarkHoursOf outdates the rollups of each hour in which a table of spans has a row.
func MarkHoursOf(ctx context.Context, db *connection.DB, spans string) error {
	return db.Exec(ctx, "INSERT INTO marks SELECT toStartOfHour(time) AS hour, count() FROM "+spans+" GROUP BY hour")
}

// MarkBefore outdates the rollups of all hours that begin before a time.
func MarkBefore(ctx context.Context, db *connection.DB, until time.Time) error {
	return db.Exec(ctx, "INSERT INTO marks SELECT hour, 1 FROM _hours WHERE size > 0 AND hour < "+literal.Time(until))
}
