package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/toolspan/toolspan/internal/process/drift"
)

// The history that is compared for one server and kind. Older changes stay as they were found.
const (
	maxListings = 50_000
	maxLists    = 500
)

type listingRow struct {
	drift.Page
	spanID uint64
}

var listingColumns = []column[listingRow]{
	text("server", func(r *listingRow) *string { return &r.Server }),
	text("kind", func(r *listingRow) *string { return &r.Kind }),
	moment("time", func(r *listingRow) *time.Time { return &r.Time }),
	number("span_id", func(r *listingRow) *uint64 { return &r.spanID }),
	text("session", func(r *listingRow) *string { return &r.Session }),
	text("user", func(r *listingRow) *string { return &r.User }),
	text("client", func(r *listingRow) *string { return &r.Client }),
	text("observer", func(r *listingRow) *string { return &r.Observer }),
	text("host", func(r *listingRow) *string { return &r.Host }),
	text("server_version", func(r *listingRow) *string { return &r.Version }),
	flag("local", func(r *listingRow) *bool { return &r.Local }),
	text("cursor", func(r *listingRow) *string { return &r.Cursor }),
	text("next", func(r *listingRow) *string { return &r.Next }),
	text("signature", func(r *listingRow) *string { return &r.Signature }),
}

type listRow struct{ signature, items string }

var listColumns = []column[listRow]{
	text("signature", func(r *listRow) *string { return &r.signature }),
	text("items", func(r *listRow) *string { return &r.items }),
}

// finding is a current definition or, if it has a changeID, a change.
type finding struct {
	findingKey
	version                                   uint64
	void                                      bool
	time                                      time.Time
	change, severity, reasons, from, to, body string
	size                                      uint64
}

type findingKey struct{ server, kind, name, changeID string }

var findingColumns = []column[finding]{
	text("server", func(f *finding) *string { return &f.server }),
	text("kind", func(f *finding) *string { return &f.kind }),
	text("name", func(f *finding) *string { return &f.name }),
	text("change_id", func(f *finding) *string { return &f.changeID }),
	number("version", func(f *finding) *uint64 { return &f.version }),
	flag("void", func(f *finding) *bool { return &f.void }),
	moment("time", func(f *finding) *time.Time { return &f.time }),
	text("change", func(f *finding) *string { return &f.change }),
	text("severity", func(f *finding) *string { return &f.severity }),
	text("reasons", func(f *finding) *string { return &f.reasons }),
	text("from_version", func(f *finding) *string { return &f.from }),
	text("to_version", func(f *finding) *string { return &f.to }),
	text("body", func(f *finding) *string { return &f.body }),
	number("size", func(f *finding) *uint64 { return &f.size }),
}

func (s *Store) writeListings(ctx context.Context, rows []*listingRow) error {
	if len(rows) == 0 {
		return nil
	}
	lists, shown := map[string]*listRow{}, map[findingKey]bool{}
	for _, row := range rows {
		if shown[findingKey{server: row.Server, kind: row.Kind}] = true; lists[row.Signature] == nil {
			items, _ := json.Marshal(row.Items) // texts and numbers
			lists[row.Signature] = &listRow{row.Signature, string(items)}
		}
	}
	if err := insert(ctx, s, "lists", listColumns, slices.Collect(maps.Values(lists))); err != nil {
		return err
	}
	if err := insert(ctx, s, "listings", listingColumns, rows); err != nil {
		return err
	}
	// Reading again after a write repairs what another collector wrote meanwhile from an older view.
	for range maxRounds {
		changed, err := s.compareListings(ctx, shown)
		if err != nil {
			return fmt.Errorf("comparing definitions: %w", err)
		}
		if len(changed) == 0 {
			break
		}
		if err := insert(ctx, s, "findings", findingColumns, changed); err != nil {
			return err
		}
	}
	return nil
}

// compareListings returns the findings to write for some servers and kinds.
func (s *Store) compareListings(ctx context.Context, shown map[findingKey]bool) (changed []*finding, err error) {
	// A server that lists under its own name too is one server, whatever clients call it.
	pairs, err := selectRows(ctx, s, aliasColumns, "aliases WHERE alias GLOBAL IN (SELECT DISTINCT server FROM listings) GROUP BY ALL ORDER BY ALL")
	if err != nil {
		return nil, err
	}
	own := map[string]string{}
	for _, pair := range pairs {
		own[pair.server] = pair.alias
	}
	var wanted []string
	for key := range shown {
		name := cmp.Or(own[key.server], key.server)
		wanted = append(wanted, fmt.Sprintf("(%s, %s)", Quote(name), Quote(key.kind)), fmt.Sprintf("(%s, %s)", Quote(key.server), Quote(key.kind)))
		for configured := range own {
			if own[configured] == name {
				wanted = append(wanted, fmt.Sprintf("(%s, %s)", Quote(configured), Quote(key.kind)))
			}
		}
	}
	among := "(server, kind) IN [" + strings.Join(wanted, ", ") + "]"
	histories, cut, err := s.loadListings(ctx, among, own)
	if err != nil {
		return nil, err
	}
	found := map[findingKey]*finding{}
	for key, pages := range histories {
		addFindings(found, key, pages)
	}
	stored, err := selectRows(ctx, s, findingColumns, "findings FINAL WHERE "+among)
	horizon := s.policy.Load().until(everything)
	settled := func(f *finding) bool {
		return f.changeID != "" && (f.time.Before(horizon) || !f.time.After(cut[findingKey{server: f.server, kind: f.kind}]))
	}
	for _, old := range stored {
		now := found[old.findingKey]
		if now == nil && !old.void && !settled(old) {
			now = new(*old)
			now.void = true
		}
		if now != nil {
			if now.version = old.version; *now != *old {
				now.version++
				changed = append(changed, now)
			}
		}
		delete(found, old.findingKey)
	}
	return append(changed, slices.DeleteFunc(slices.Collect(maps.Values(found)), settled)...), err
}

// loadListings returns pages by server and kind and, where there are more than it loads, when the loaded ones begin.
// It leaves out a page that only repeats both its neighbours, in its session and among its audience.
func (s *Store) loadListings(ctx context.Context, among string, own map[string]string) (map[findingKey][]*drift.Page, map[findingKey]time.Time, error) {
	rows, err := selectRows(ctx, s, listingColumns, fmt.Sprintf(`(
		SELECT *, xxh3(signature, server_version, host, client) AS shown,
			(lagInFrame(shown) OVER audience != shown OR leadInFrame(shown) OVER audience != shown) AS edge,
			(session != '' AND count() OVER own > 1 AND (lagInFrame(shown) OVER own != shown OR leadInFrame(shown) OVER own != shown)) AS session_edge
		FROM listings FINAL WHERE %s
		WINDOW audience AS (PARTITION BY server, kind, if(local, host, user) ORDER BY time %[2]s), own AS (PARTITION BY server, kind, session ORDER BY time %[2]s))
		WHERE edge OR session_edge OR cursor != '' OR next != '' ORDER BY time DESC LIMIT %d BY server, kind`,
		among, "ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING", maxListings))
	if err != nil {
		return nil, nil, err
	}
	histories, cut := map[findingKey][]*drift.Page{}, map[findingKey]time.Time{}
	distinct, items := map[findingKey]int{}, map[string][]drift.Item{}
	for _, row := range rows {
		row.Server = cmp.Or(own[row.Server], row.Server)
		key := findingKey{server: row.Server, kind: row.Kind}
		if _, known := items[row.Signature]; !known {
			distinct[key]++
		}
		if pages := histories[key]; distinct[key] > maxLists || len(pages) >= maxListings-1 {
			cut[key] = pages[len(pages)-1].Time
			continue
		}
		items[row.Signature], histories[key] = nil, append(histories[key], &row.Page)
	}
	lists, err := selectRows(ctx, s, listColumns, "lists WHERE signature IN "+QuoteAll(slices.Collect(maps.Keys(items)))+" LIMIT 1 BY signature")
	for _, list := range lists {
		var parsed []drift.Item
		err = cmp.Or(err, json.Unmarshal([]byte(list.items), &parsed))
		items[list.signature] = parsed
	}
	for _, row := range rows {
		row.Items = items[row.Signature]
	}
	return histories, cut, err
}

func addFindings(found map[findingKey]*finding, of findingKey, pages []*drift.Page) {
	changes, current := drift.Replay(pages)
	for _, c := range changes {
		key := findingKey{of.server, of.kind, c.Name, c.ID}
		found[key] = &finding{findingKey: key, time: c.Time, change: c.Change, severity: c.Severity, reasons: strings.Join(c.Reasons, "; "), from: c.From, to: c.To, body: c.Diff}
	}
	for _, c := range current {
		key := findingKey{of.server, of.kind, c.Name, ""}
		found[key] = &finding{findingKey: key, time: c.Since, reasons: c.Warnings, to: c.Version, body: c.Definition, size: uint64(c.Bytes)} //nolint:gosec // a length
	}
}

// Accept marks the changes that a condition on definition_changes selects as seen and intended, and returns how many.
func (s *Store) Accept(ctx context.Context, condition, by string) (count uint64, err error) {
	from := " FROM definition_changes WHERE NOT accepted AND (" + condition + ")"
	if err := s.scan(ctx, "SELECT count()"+from, &count); err != nil {
		return 0, err
	}
	return count, s.exec(ctx, "INSERT INTO acceptances (change_id, accepted_by) SELECT id, "+Quote(by)+from)
}
