package erase

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/toolspan/toolspan/internal/process/match"
	"github.com/toolspan/toolspan/internal/storage/literal"
	"github.com/toolspan/toolspan/internal/storage/rows"
	"github.com/toolspan/toolspan/internal/storage/table"
)

const (
	// pageRows is about how many of the erased rows are judged at once.
	pageRows = 50_000
	// maxLooks bounds how often a page is judged while others write among its rows.
	maxLooks = 3
)

// siftStored judges the stored spans that any erasure concerns, a page at a time.
func (s *sifter) siftStored(ctx context.Context) error {
	named, err := s.namedSpansSQL(ctx)
	if err != nil {
		return err
	}
	listing, err := s.underWay.attach(ctx, "under_way")
	if err != nil {
		return err
	}
	pages, err := s.pages(listing, concernedSQL(named, period{from: time.Unix(0, 0), to: literal.MaxTime}))
	if err != nil {
		return err
	}
	for _, page := range pages {
		seeds, err := table.Select(listing, s.db, rows.KeyColumns, "spans WHERE "+concernedSQL(named, page)+" ORDER BY time")
		if err != nil {
			return err
		}
		err = inHalves(seeds, func(some []*match.Span, mayRefuse bool) error { return s.siftPage(ctx, some, mayRefuse) })
		if err != nil {
			return err
		}
	}
	return nil
}

// namedSpansSQL returns a condition for the spans that removals name.
func (s *sifter) namedSpansSQL(ctx context.Context) (string, error) {
	const session = "session"
	keys := keysSQL(session)
	times, err := erasureTimes(ctx, s.db, "spans", append(keys[:], "span_id"))
	either := []string{namedSQL(session, "IN under_way")}
	for _, until := range times {
		erased := "GLOBAL " + erasedAtSQL(until)
		either = append(either, fmt.Sprintf("time < %s AND (%s OR span_id %s)", literal.Time(until), namedSQL(session, erased), erased))
	}
	return strings.Join(either, " OR "), err
}

// concernedSQL returns a condition for the spans of a period that are named, or that a tombstone is for or next to.
func concernedSQL(named string, during period) string {
	near := period{from: during.from.Add(-match.LongestCall), to: during.to.Add(match.LongestCall)}
	among := func(columns, condition string) string {
		return fmt.Sprintf("GLOBAL IN (SELECT %s FROM tombstones WHERE %s AND %s)", columns, near.sql(), condition)
	}
	deletedIDs := among("span_id", "fate = 'deleted' AND role NOT IN ('merged', 'void', '')")
	either := []string{
		named,
		spanKeySQL + " " + among("row_key", "fate = 'deleted'"),
		// An interrupted run may have left these with their content, or with no merged row.
		"(role = 'member' OR content_size > 0) AND " + spanKeySQL + " " + among("row_key", "fate != 'deleted'"),
		"user = '' AND parent_span_id " + deletedIDs,
		"arrayExists(id -> id " + deletedIDs + ", members)",
	}
	return during.sql() + " AND (" + strings.Join(either, " OR ") + ")"
}

// pages splits the time of the spans that meet a condition.
func (s *sifter) pages(ctx context.Context, where string) ([]period, error) {
	seconds, err := table.Select(ctx, s.db, secondColumns, "spans WHERE "+where+" GROUP BY toUnixTimestamp64Second(time) ORDER BY min(time)")
	if err != nil {
		return nil, err
	}
	var pages []period
	var filled uint64
	for _, second := range seconds {
		if len(pages) == 0 || filled >= pageRows {
			pages = append(pages, second.period)
			filled = 0
		}
		pages[len(pages)-1].to = second.to
		filled += second.spans
	}
	return pages, nil
}

// busySecond is the spans of one second.
type busySecond struct {
	period
	spans uint64
}

var secondColumns = []table.Column[busySecond]{
	table.Time("min(time)", func(s *busySecond) *time.Time { return &s.from }),
	table.Time("max(time)", func(s *busySecond) *time.Time { return &s.to }),
	table.Number("count()", func(s *busySecond) *uint64 { return &s.spans }),
}

// siftPage judges some stored rows. A writer that did not know of their tombstones yet may have added to their calls, so then it looks again.
func (s *sifter) siftPage(ctx context.Context, seeds []*match.Span, mayRefuse bool) error {
	if len(seeds) == 0 {
		return nil
	}
	near := period{from: seeds[0].Start.Add(-match.LinkedSkew), to: seeds[len(seeds)-1].Start.Add(match.LinkedSkew)}
	fingerprint := "SELECT sum(span_id) FROM spans WHERE user = '' AND " + near.sql()
	var before, after uint64
	if err := s.db.Scan(ctx, fingerprint, &before); err != nil {
		return err
	}
	for range maxLooks {
		next := new(search)
		for _, seed := range seeds {
			t := outline(seed)
			next.follow(&t)
		}
		written := s.written
		if _, err := s.settle(ctx, &evidence{removed: removals{}}, next, mayRefuse); err != nil || s.written == written {
			return err
		}
		if err := s.db.Scan(ctx, fingerprint, &after); err != nil || after == before {
			return err
		}
		before = after
	}
	return nil
}
