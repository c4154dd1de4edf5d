package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// hours counts written rows by the Unix time of their hour.
type hours map[int64]uint64

func (h hours) add(at time.Time, rows uint64) {
	hour := min(at.Unix(), 1<<32-1) / 3600 * 3600
	h[hour] = max(h[hour]+rows, 1)
}

type hourRow struct {
	hour   time.Time
	writes uint64
}

var hourColumns = []column[hourRow]{
	moment("hour", func(r *hourRow) *time.Time { return &r.hour }),
	number("writes", func(r *hourRow) *uint64 { return &r.writes }),
}

// mark makes the views read these hours from the calls until they are rolled up again. It must follow the write.
func (s *Store) mark(ctx context.Context, touched hours) error {
	var rows []*hourRow
	for hour, writes := range touched {
		rows = append(rows, &hourRow{time.Unix(hour, 0), writes})
		s.unrolled.Store(true)
	}
	return insert(ctx, s, "marks", hourColumns, rows)
}

// bucket returns SQL for the number of the 4% bucket that some milliseconds fall in.
func bucket(ms string) string { return "toInt16(round(log(greatest(" + ms + ", 1e-4)) * 26))" }

// middle returns SQL for the middle of a bucket, which is within 2% of all that it holds.
func middle(bucket string) string { return "exp(" + bucket + " / 26)" }

// callFigures makes a histogram from the runs in a sorted list, which is twice as fast as grouping by bucket.
var callFigures = `count(), countIf(outcome = 'ok'), countIf(failed), sum(ifNull(duration_ms, 0)), max(duration_ms),
	countIf(ifNull(duration_ms > server_ms, 0) AS both), sumIf(ifNull(duration_ms, 0), both), sumIf(ifNull(server_ms, 0), both),
	arrayMap(b -> ` + middle("b") + `, arrayCompact(arraySort(groupArrayIf(` + bucket("ifNull(duration_ms, 0)") + `, duration_ms IS NOT NULL)) AS buckets)),
	arrayMap(run -> length(run), arraySplit((_, step) -> step != 0, buckets, arrayDifference(buckets)))`

// rollups say how each is made from the view calls.
var rollups = []struct{ table, keys, values string }{
	{"tool_hours", "server, method, tool, tool_version, source, measured", callFigures},
	{"server_hours", "server, method, source, measured", callFigures},
	{"caller_hours", "server, method, source, user, client, client_version, session",
		"count(), countIf(outcome = 'ok'), countIf(failed), min(time), max(addMilliseconds(time, toInt64(ifNull(duration_ms, 0))))"},
}

const (
	rollEvery = 10 * time.Second
	// rollIdle is how often a collector that has written nothing looks for another's unfinished work.
	rollIdle = 10 * time.Minute
	// hoursAtOnce keeps one insert within a month or two.
	hoursAtOnce = 744
	rowsAtOnce  = 4 << 20
)

// RollUp brings every rollup up to date. The views are right without it, only slower.
func (s *Store) RollUp(ctx context.Context) error {
	_, err := s.roll(ctx, func(*hourRow) bool { return true })
	return err
}

// KeepRolledUp rolls up each hour once writes to it have paused, until ctx ends.
func (s *Store) KeepRolledUp(ctx context.Context, onError func(error)) {
	var before map[int64]uint64
	ticker := time.NewTicker(rollEvery)
	defer ticker.Stop()
	for last := (time.Time{}); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if !s.unrolled.Swap(false) && time.Since(last) < rollIdle {
			continue
		}
		last = time.Now()
		now := map[int64]uint64{}
		left, err := s.roll(ctx, func(h *hourRow) bool {
			now[h.hour.Unix()] = h.writes
			return before[h.hour.Unix()] == h.writes
		})
		if before = now; left > 0 || err != nil {
			s.unrolled.Store(true)
		}
		if err != nil && ctx.Err() == nil {
			onError(err)
		}
	}
}

// roll rebuilds the outdated hours that are due, and returns how many are not.
func (s *Store) roll(ctx context.Context, due func(*hourRow) bool) (left int, err error) {
	outdated, err := selectRows(ctx, s, hourColumns, "_hours WHERE NOT clean ORDER BY hour")
	left = len(outdated)
	outdated = slices.DeleteFunc(outdated, func(h *hourRow) bool { return !due(h) })
	for err == nil && len(outdated) > 0 {
		n, rows := 0, uint64(0)
		for ; n < min(len(outdated), hoursAtOnce) && rows < rowsAtOnce; n++ {
			rows += outdated[n].writes
		}
		err = s.rebuild(ctx, outdated[:n])
		outdated, left = outdated[n:], left-n
	}
	if err != nil {
		return left, fmt.Errorf("rolling up calls: %w", err)
	}
	return left, nil
}

func (s *Store) rebuild(ctx context.Context, due []*hourRow) error {
	var starts, writes []string
	for _, h := range due {
		starts, writes = append(starts, fmt.Sprint(h.hour.Unix())), append(writes, fmt.Sprint(h.writes))
	}
	list := "[" + strings.Join(starts, ", ") + "]"
	generation := fmt.Sprintf("transform(toUInt32(hour), CAST(%s, 'Array(UInt32)'), CAST([%s], 'Array(UInt64)'), toUInt64(0))", list, strings.Join(writes, ", "))
	calls := "(SELECT toStartOfHour(time) AS hour, * FROM calls WHERE hour IN " + list + ")"
	var statements []string
	for _, r := range rollups {
		statements = append(statements,
			fmt.Sprintf("INSERT INTO %s SELECT hour, %s, %s, %s FROM %s GROUP BY hour, %[2]s", r.table, r.keys, generation, r.values, calls),
			// A group that has no calls any more is overwritten with none.
			fmt.Sprintf("INSERT INTO %[1]s (hour, %[2]s, generation) SELECT hour, %[2]s, %[3]s FROM %[1]s FINAL WHERE hour IN %[4]s AND generation < %[3]s AND calls > 0", r.table, r.keys, generation, list))
	}
	statements = append(statements, fmt.Sprintf(`INSERT INTO rolled SELECT hour, %s, sum(calls) FROM (
		SELECT toDateTime(arrayJoin(%s), 'UTC') AS hour, toUInt64(0) AS calls UNION ALL SELECT hour, calls FROM server_hours FINAL WHERE hour IN %[2]s) GROUP BY hour`, generation, list))
	for _, statement := range statements {
		if err := s.exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
