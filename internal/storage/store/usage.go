package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/price"
)

type usageRow struct {
	id                                                     uint64
	time                                                   time.Time
	origin, user, model, priceKey                          string
	input, output, cacheWrite, longWrite, cacheRead, found uint64
	fast, usOnly, byRequest                                bool
	requests                                               []uint64
}

var usageColumns = []column[usageRow]{
	number("id", func(r *usageRow) *uint64 { return &r.id }),
	moment("time", func(r *usageRow) *time.Time { return &r.time }),
	text("origin", func(r *usageRow) *string { return &r.origin }),
	text("user", func(r *usageRow) *string { return &r.user }),
	text("model", func(r *usageRow) *string { return &r.model }),
	text("price_key", func(r *usageRow) *string { return &r.priceKey }),
	number("input", func(r *usageRow) *uint64 { return &r.input }),
	number("output", func(r *usageRow) *uint64 { return &r.output }),
	number("cache_write", func(r *usageRow) *uint64 { return &r.cacheWrite }),
	number("cache_write_1h", func(r *usageRow) *uint64 { return &r.longWrite }),
	number("cache_read", func(r *usageRow) *uint64 { return &r.cacheRead }),
	number("searches", func(r *usageRow) *uint64 { return &r.found }),
	flag("fast", func(r *usageRow) *bool { return &r.fast }),
	flag("us_only", func(r *usageRow) *bool { return &r.usOnly }),
	flag("by_request", func(r *usageRow) *bool { return &r.byRequest }),
	field("requests", "Array(UInt64)", func(r *usageRow) *[]uint64 { return &r.requests }),
}

func newUsage(attributes pcommon.Map, at time.Time) *usageRow {
	text := func(key string) string { return strings.ReplaceAll(attr.Text(attributes, key), "\x1f", "") }
	count := func(key string) uint64 { return attr.Count(attributes, key) }
	r := &usageRow{
		id: xxh3.HashString(text(mcpspan.UsageID)), time: at, user: text(mcpspan.User), model: text(mcpspan.Model),
		output: count(mcpspan.OutputTokens), cacheWrite: count(mcpspan.CacheWriteTokens), longWrite: count(mcpspan.LongWriteTokens),
		cacheRead: count(mcpspan.CacheReadTokens), found: count(mcpspan.WebSearches),
		fast: text(mcpspan.Speed) == "fast", usOnly: text(mcpspan.Geography) == "us",
		byRequest: text(mcpspan.UsageID) == text(mcpspan.APIRequest),
	}
	r.input = count(mcpspan.InputTokens) - min(r.cacheWrite+r.cacheRead, count(mcpspan.InputTokens))
	if request := text(mcpspan.APIRequest); request != "" {
		r.requests = []uint64{xxh3.HashString(request)}
	}
	// A fork need not say that it is one. Then the session that was stored first keeps the response.
	rank := 0
	if r.byRequest {
		rank = 2
	} else if text(mcpspan.Copied) == "true" {
		rank = 1
	}
	r.origin = strings.Join([]string{
		fmt.Sprintf("%d%09x", rank, time.Now().Unix()), text(mcpspan.Conversation), text(mcpspan.Project), text(mcpspan.Agent), text(mcpspan.RunID),
	}, "\x1f")
	return r
}

func (s *Store) writeUsage(ctx context.Context, rows []*usageRow) error {
	var requests []uint64
	keys, origins := map[string]string{}, map[uint64]string{}
	for _, row := range rows {
		if _, known := keys[row.model]; !known {
			keys[row.model] = price.Key(row.model)
		}
		if first := origins[row.id]; first != "" && first[0] <= row.origin[0] {
			row.origin = first
		}
		row.priceKey, origins[row.id], requests = keys[row.model], row.origin, append(requests, row.requests...)
	}
	if err := insert(ctx, s, "usage", usageColumns, rows); err != nil || len(requests) == 0 {
		return err
	}
	ctx, err := withIDs(ctx, requests)
	if err != nil {
		return err
	}
	// Whichever came first, the export's row gives what it knows to the transcript's, and stops counting.
	var exported uint64
	if err := s.scan(ctx, "SELECT count() FROM usage WHERE id IN ids", &exported); err != nil || exported == 0 {
		return err
	}
	return s.exec(ctx, fmt.Sprintf(`INSERT INTO usage (%s, absorbed)
		SELECT arrayJoin([e.id, t.owner]) AS target, %s, target = e.id, e.requests, target = e.id
		FROM (SELECT * FROM usage FINAL WHERE id IN ids AND by_request) AS e
		JOIN (SELECT min(id) AS owner, arrayJoin(requests) AS request FROM usage WHERE NOT by_request AND request IN ids GROUP BY request) AS t
		ON t.request = e.id`, names("", usageColumns), names("e.", usageColumns[1:len(usageColumns)-2])))
}
