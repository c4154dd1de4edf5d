package rollup

import (
	"context"
	"fmt"
	"strings"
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

// Include marks as changed the hours of another count.
func (h Hours) Include(other Hours) {
	for hour := range other {
		h[hour] = max(h[hour], 1)
	}
}

// Touched returns the same hours, as changed but with no rows.
func (h Hours) Touched() Hours {
	touched := Hours{}
	touched.Include(h)
	return touched
}

func (h Hours) rows() (total uint64) {
	for _, rows := range h {
		total += rows
	}
	return total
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

// Mark outdates the rollups of some hours, and so tells each Keeper that the store has changed.
func Mark(ctx context.Context, db *connection.DB, hours Hours) error {
	var marks []*hourRow
	for hour, writes := range hours {
		marks = append(marks, &hourRow{hour: time.Unix(hour, 0), writes: writes})
	}
	return table.Insert(ctx, db, "marks", hourColumns, marks)
}

// Notify tells each Keeper that the store has changed in some way that no hour's mark shows.
func Notify(ctx context.Context, db *connection.DB) error {
	now := Hours{}
	now.Add(time.Now(), 0)
	return Mark(ctx, db, now)
}

// announce returns the marks that must come before a rebuild, since a writer marks an hour only once unless it learns of one.
// It counts them in the hours' rows.
func announce(rebuilt []*hourRow) Hours {
	marks := Hours{}
	for _, h := range rebuilt {
		marks.Add(h.hour, 1)
		h.writes++
	}
	return marks
}

// MarkHoursOf outdates the rollups of each hour in which a table of spans has a row.
func MarkHoursOf(ctx context.Context, db *connection.DB, spans string) error {
	return db.Exec(ctx, "INSERT INTO marks SELECT toStartOfHour(time) AS hour, count() FROM "+spans+" GROUP BY hour")
}

// MarkBefore outdates the rollups of all hours that begin before a time.
func MarkBefore(ctx context.Context, db *connection.DB, until time.Time) error {
	return db.Exec(ctx, "INSERT INTO marks SELECT hour, 1 FROM _hours WHERE size > 0 AND hour < "+literal.Time(until))
}

// Distrust outdates the rollups of the hours in a period, after rows of the spans, the marks or the rollups have been lost.
// It raises each counter above any that the hour has had, since rows of a lower generation would replace none.
func Distrust(ctx context.Context, db *connection.DB, from, until time.Time) error {
	within := func(column string) string {
		return fmt.Sprintf("%s >= %s AND %[1]s < %[3]s", column, literal.Time(from), literal.Time(until))
	}
	// An hour that has no rollup takes its size from its marks.
	sources := []string{
		"SELECT toStartOfHour(time) AS hour, count() AS least, toUInt64(0) AS marked FROM spans WHERE " + within("time") + " GROUP BY hour",
		"SELECT hour, 0, writes FROM marks WHERE " + within("hour"),
		"SELECT hour, writes, 0 FROM rolled WHERE " + within("hour"),
	}
	for _, r := range rollups {
		sources = append(sources, fmt.Sprintf("SELECT hour, max(generation), 0 FROM %s WHERE %s GROUP BY hour", r.table, within("hour")))
	}
	return db.Exec(ctx, "INSERT INTO marks SELECT hour, greatest(max(least), sum(marked)) - sum(marked) + 1 FROM ("+
		strings.Join(sources, " UNION ALL ")+") GROUP BY hour")
}
