package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/toolspan/toolspan/internal/process/match"
)

const (
	// longestCall bounds how far back a span that is still running can have begun.
	longestCall = 24 * time.Hour
	// linkedSkew is how far apart two clocks may be when ids link their spans.
	linkedSkew = 15 * time.Minute
	// windowRows is about how many rows are matched at once.
	windowRows   = 100_000
	maxRounds    = 6
	maxStretches = 8
)

// window is the stretch of time that some new spans cover.
type window struct {
	from, to time.Time // the first and the last start
	end      time.Time
	methods  []string
}

func newWindow(spans []*match.Span) window {
	w := window{from: spans[0].Start, to: spans[len(spans)-1].Start}
	methods := map[string]bool{}
	for _, span := range spans {
		methods[span.Method] = true
		if span.End().After(w.end) {
			w.end = span.End()
		}
	}
	if limit := w.to.Add(longestCall); w.end.After(limit) {
		w.end = limit
	}
	if len(methods) <= 32 {
		w.methods = slices.Collect(maps.Keys(methods))
	}
	return w
}

// overlapping returns SQL for the rows that overlap the window, give or take a margin.
func (w window) overlapping(margin time.Duration) string {
	return fmt.Sprintf("role != 'other' AND %s AND end_second >= %d",
		between(w.from.Add(-margin-longestCall), w.end.Add(margin)), w.from.Add(-margin).Unix())
}

// near returns SQL for the rows that time alone could match with a new span.
func (w window) near() string {
	near := w.overlapping(2 * match.Slack)
	if w.methods != nil {
		near += " AND method IN " + QuoteAll(w.methods)
	}
	return near
}

// settle matches spans that were just inserted, given in order of time, with each other and with those stored.
// It reads only around them, so its cost does not grow with history. It notes each hour whose calls it may have changed.
func (s *Store) settle(ctx context.Context, fresh []*match.Span, touched hours) error {
	// A straggler from last week must not make it read the week. History that is scattered all over is read at once.
	var gaps []int
	for i := 1; i < len(fresh); i++ {
		if fresh[i].Start.Sub(fresh[i-1].Start) > 4*linkedSkew {
			gaps = append(gaps, i)
		}
	}
	if len(gaps) > maxStretches {
		gaps = nil
	}
	from := 0
	for _, to := range append(gaps, len(fresh)) {
		if err := s.settleStretch(ctx, fresh[from:to], touched); err != nil {
			return fmt.Errorf("matching spans to calls: %w", err)
		}
		from = to
	}
	return nil
}

func (s *Store) settleStretch(ctx context.Context, fresh []*match.Span, touched hours) error {
	if len(fresh) == 0 {
		return nil
	}
	w := newWindow(fresh)
	var rows uint64
	var mixed, shared bool
	// Where all were seen from one position, an index says so without reading a row.
	survey := fmt.Sprintf(`SELECT count(), toBool(EXISTS (SELECT 1 FROM spans WHERE %s AND (position != %s OR echo != %t))),
		toBool(uniqExact(cityHash64(trace_id)) < count() OR uniqExactIf(cityHash64(tool_call_id), notEmpty(tool_call_id)) < countIf(notEmpty(tool_call_id))) FROM spans WHERE %s`,
		w.overlapping(linkedSkew), Quote(string(fresh[0].Position)), fresh[0].Echo, w.overlapping(2*match.Slack))
	if err := s.scan(ctx, survey, &rows, &mixed, &shared); err != nil || !mixed && !shared {
		return err
	}
	if spread := w.to.Sub(w.from); rows > windowRows && spread > 10*match.Slack {
		half, _ := slices.BinarySearchFunc(fresh, w.from.Add(spread/2), func(span *match.Span, t time.Time) int { return span.Start.Compare(t) })
		if err := s.settleStretch(ctx, fresh[:half], touched); err != nil {
			return err
		}
		return s.settleStretch(ctx, fresh[half:], touched)
	}
	return s.match(ctx, w, mixed, touched)
}

// match loads a window's rows, and writes those that must change.
func (s *Store) match(ctx context.Context, w window, mixed bool, touched hours) error {
	wanted := map[uint64]bool{}
	var aliases map[string][]string
	if mixed {
		var err error
		if aliases, err = s.aliases(ctx); err != nil {
			return err
		}
	}
	for round := range maxRounds {
		withWanted, err := withIDs(ctx, slices.Collect(maps.Keys(wanted)))
		if err != nil {
			return err
		}
		rows := w.candidates(mixed, len(wanted) > 0)
		spans, err := selectRows(withWanted, s, matchColumns, rows)
		if err != nil {
			return err
		}
		var expected, found uint64
		for _, span := range spans {
			expected += span.Version + 1
			// A try that failed after matching has left its changes unmarked.
			if span.Learned = aliases[span.Server]; span.Rewritten() {
				touched.add(span.Start, 0)
			}
		}
		plan := match.Settle(spans, w.from, w.to)
		before := len(wanted)
		for _, id := range plan.Missing {
			wanted[id] = true
		}
		if len(plan.Changes) == 0 {
			return nil
		}
		if len(wanted) > before && round < maxRounds-2 {
			continue
		}
		for _, change := range plan.Changes {
			touched.add(change.Row.Start, 0)
			expected++
		}
		if err := s.apply(ctx, plan.Changes); err != nil {
			return err
		}
		// Each change adds a row of version 0 or raises a version by 1. Any other sum means that
		// another collector has written meanwhile, perhaps from an older view, which the next round repairs.
		if err := s.scan(withWanted, "SELECT sum(version + 1) FROM "+rows, &found); err != nil || found == expected {
			return err
		}
	}
	return nil
}

// candidates returns SQL for what could be the same call as a new span, and for the spans in the table ids if those are wanted.
// Where all that is nearby was seen from one position, only repeated ids can make a match, and few rows are read.
func (w window) candidates(mixed, wanted bool) string {
	reach, among, repeated := w.overlapping(linkedSkew), w.near(), ""
	if !mixed {
		reach = w.overlapping(2 * match.Slack)
		among, repeated = reach, "GROUP BY ALL HAVING min(span_id) != max(span_id) OR min(time) != max(time)"
	}
	sharing := func(id string) string {
		return fmt.Sprintf("%[1]s GLOBAL IN (SELECT %[1]s FROM spans WHERE %[2]s AND notEmpty(%[1]s) %[3]s)", id, among, repeated)
	}
	filter := fmt.Sprintf("%s AND (%t AND %s OR %s OR %s)", reach, mixed, among, sharing("trace_id"), sharing("tool_call_id"))
	if wanted {
		filter += fmt.Sprintf(" OR %s AND (span_id IN ids OR arrayExists(id -> id IN ids, members))", w.overlapping(longestCall))
	}
	// The inner query finds the rows without FINAL, which would have to merge the whole day.
	return "spans FINAL WHERE role != 'other' AND time GLOBAL IN (SELECT time FROM spans WHERE " + filter + ")"
}

var changeColumns = append(within(matchColumns, func(c *match.Change) *match.Span { return &c.Row }),
	renamed("source_", within(matchColumns[:keyColumns], func(c *match.Change) *match.Span { return &c.Source }))...)

// apply writes changed rows. Their content is copied inside the server.
func (s *Store) apply(ctx context.Context, changes []match.Change) error {
	table, err := temporary("changes", changeColumns, pointers(changes))
	if err != nil {
		return err
	}
	var details []string
	for _, c := range detailColumns {
		details = append(details, fmt.Sprintf("if(c.synthetic, '', s.%s)", c.name))
	}
	key := matchColumns[:keyColumns]
	query := fmt.Sprintf(`INSERT INTO spans (%s) SELECT %s, %s, %s
		FROM (SELECT * FROM spans FINAL WHERE time GLOBAL IN (SELECT source_time FROM changes)) AS s
		JOIN changes AS c ON (%s) = (%s)`,
		names("", spanColumns), names("c.", matchColumns), names("s.", contentColumns), strings.Join(details, ", "),
		names("s.", key), names("c.source_", key))
	return s.exec(clickhouse.Context(ctx, clickhouse.WithExternalTable(table)), query)
}
