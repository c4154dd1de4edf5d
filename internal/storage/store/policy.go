package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/process/redactotlp"
)

// Keys of removals that stand for no name.
const (
	everything = 1
	allContent = 2
)

// Prefixes of the names that are hashed into a removal's key. The name itself is not kept.
const (
	userKey    = "user:"
	sessionKey = "session:"
)

// policy is what has been removed, and so must not be stored again: by key, all that is before a time.
type policy struct {
	fingerprint uint64
	removed     map[uint64]time.Time
}

type removalRow struct {
	key   uint64
	until time.Time
}

var removalColumns = []column[removalRow]{
	number("key", func(r *removalRow) *uint64 { return &r.key }),
	moment("until", func(r *removalRow) *time.Time { return &r.until }),
}

func (p *policy) until(key uint64) time.Time { return p.removed[key] }

// currentPolicy also notices when another collector has upgraded the schema.
func (s *Store) currentPolicy(ctx context.Context) (*policy, error) {
	var fingerprint uint64
	var version int64
	if err := s.scan(ctx, "SELECT sum(cityHash64(key, until)), (SELECT max(version_id) FROM "+versionTable+") FROM removals", &fingerprint, &version); err != nil {
		return nil, fmt.Errorf("reaching ClickHouse at %s: %w", s.target, err)
	}
	if err := checkVersion(version); err != nil {
		return nil, err
	}
	if known := s.policy.Load(); known != nil && known.fingerprint == fingerprint {
		return known, nil
	}
	rows, err := selectRows(ctx, s, removalColumns, "removals FINAL")
	if err != nil {
		return nil, err
	}
	p := &policy{fingerprint, make(map[uint64]time.Time, len(rows))}
	for _, row := range rows {
		p.removed[row.key] = row.until
	}
	s.policy.Store(p)
	return p, nil
}

// underPolicy runs a write. If something was removed meanwhile, the write may have brought it back, so it is removed again.
func (s *Store) underPolicy(ctx context.Context, write func(*policy) error) error {
	if err := s.Migrate(ctx); err != nil {
		return err
	}
	before, err := s.currentPolicy(ctx)
	if err != nil {
		return err
	}
	if err := write(before); err != nil {
		return err
	}
	after, err := s.currentPolicy(ctx)
	if err != nil || after == before {
		return err
	}
	added := maps.Clone(after.removed)
	maps.DeleteFunc(added, func(key uint64, until time.Time) bool { return before.removed[key].Equal(until) })
	return s.enforce(ctx, added)
}

func (p *policy) removes(at time.Time, user, session string) bool {
	return at.Before(p.removed[everything]) || at.Before(p.removed[xxh3.HashString(userKey+user)]) || at.Before(p.removed[xxh3.HashString(sessionKey+session)])
}

func (p *policy) filterSpans(rows []*spanRow) []*spanRow {
	if len(p.removed) == 0 {
		return rows
	}
	return slices.DeleteFunc(rows, func(r *spanRow) bool {
		if r.Start.Before(p.removed[allContent]) {
			r.dropContent()
		}
		return p.removes(r.Start, r.User, r.Session) || r.SpanID > allContent && r.Start.Before(p.removed[r.SpanID])
	})
}

// dropContent leaves what contentSweeps would leave of a stored row.
func (r *spanRow) dropContent() {
	r.arguments, r.result, r.ContentBytes, r.events = "", "", 0, ""
	if strings.Contains(r.Method, "resources/") {
		r.name = r.Method
	}
	var kept []string
	for key, value := range gjson.Parse(r.attributes).ForEach {
		if key.Str == mcpspan.Project {
			value.Raw = mcpspan.Encode(mcpspan.ProjectName(value.Str))
		}
		if !mcpspan.IsContent(key.Str) {
			kept = append(kept, key.Raw+":"+value.Raw)
		}
	}
	r.attributes = "{" + strings.Join(kept, ",") + "}"
	if r.whole != nil && !r.lists {
		withoutContent.Span(r.whole.span)
	}
}

var withoutContent = redactotlp.Masker{Redactor: redact.WithoutContent()}

func (p *policy) filterRecords(logs plog.Logs) {
	if len(p.removed) == 0 {
		return
	}
	attr.RemoveRecords(logs, func(record plog.LogRecord) bool {
		if recordTime(record).Before(p.removed[allContent]) {
			withoutContent.Record(record, new(redact.Lines))
		}
		return p.removes(recordTime(record), attr.Text(record.Attributes(), mcpspan.User), sessionOf(record.Attributes()))
	})
}
