package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/zeebo/xxh3"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/process/match"
)

type logRow struct {
	origin
	time                                  time.Time
	id, version, spanID                   uint64
	echo, unique                          bool
	kind, server, session, user, observer string
	body, severityText, traceID           string
	severity                              uint8
	attributes                            string
}

var logColumns = append([]column[logRow]{
	moment("time", func(r *logRow) *time.Time { return &r.time }),
	number("id", func(r *logRow) *uint64 { return &r.id }),
	number("version", func(r *logRow) *uint64 { return &r.version }),
	flag("echo", func(r *logRow) *bool { return &r.echo }),
	label("type", func(r *logRow) *string { return &r.kind }),
	label("server", func(r *logRow) *string { return &r.server }),
	text("session", func(r *logRow) *string { return &r.session }),
	label("user", func(r *logRow) *string { return &r.user }),
	label("host", func(r *logRow) *string { return &r.host }),
	label("observer", func(r *logRow) *string { return &r.observer }),
	text("body", func(r *logRow) *string { return &r.body }),
	field("severity_number", "UInt8", func(r *logRow) *uint8 { return &r.severity }),
	label("severity_text", func(r *logRow) *string { return &r.severityText }),
	text("trace_id", func(r *logRow) *string { return &r.traceID }),
	number("span_id", func(r *logRow) *uint64 { return &r.spanID }),
	text("attributes", func(r *logRow) *string { return &r.attributes }),
}, within(originColumns, func(r *logRow) *origin { return &r.origin })...)

func logRows(logs plog.Logs) []*logRow {
	rows := make([]*logRow, 0, logs.LogRecordCount())
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			from := newOrigin(resource.Resource(), scope.Scope())
			// Equal records in one request are repeats; in another request they are a retry.
			repeats := map[uint64]uint64{}
			for _, record := range scope.LogRecords().All() {
				// These have tables of their own.
				if name := record.EventName(); name == mcpspan.EventHeartbeat || name == mcpspan.EventRun {
					continue
				}
				row := newLogRow(record, from)
				if uid := attr.Text(record.Attributes(), mcpspan.RecordID); uid != "" {
					row.id = xxh3.HashString(row.server + "\x00" + uid)
				} else {
					content := xxh3.HashString(fmt.Sprintln(from, row.time.UnixNano(), row.kind, row.severity, row.traceID, row.spanID, row.body, row.attributes))
					row.id = content + repeats[content]
					repeats[content]++
				}
				rows = append(rows, row)
			}
		}
	}
	return rows
}

func recordTime(record plog.LogRecord) time.Time {
	return clamp(cmp.Or(record.Timestamp(), record.ObservedTimestamp())).AsTime()
}

func sessionOf(attributes pcommon.Map) string {
	return cmp.Or(attr.Text(attributes, mcpspan.SessionID), attr.Text(attributes, mcpspan.Conversation), attr.Text(attributes, "session.id"))
}

func newLogRow(record plog.LogRecord, from origin) *logRow {
	attributes, traceID := record.Attributes(), record.TraceID()
	row := &logRow{
		origin:       from,
		time:         recordTime(record),
		kind:         cmp.Or(record.EventName(), attr.Text(attributes, "event.name"), "log"),
		server:       cmp.Or(attr.Text(attributes, mcpspan.Server), from.service),
		session:      sessionOf(attributes),
		unique:       attr.Text(attributes, mcpspan.Unique) == "true",
		user:         attr.Text(attributes, mcpspan.User),
		observer:     attr.Text(attributes, mcpspan.SeenBy),
		echo:         attr.Text(attributes, mcpspan.Echo) == "true",
		body:         record.Body().AsString(),
		severity:     uint8(min(max(record.SeverityNumber(), 0), plog.SeverityNumberFatal4)),
		severityText: record.SeverityText(),
		traceID:      string(traceID[:]),
		spanID:       idNumber(record.SpanID()),
		attributes:   string(appendMap(nil, attributes)),
	}
	// A whole line replaces the cut one that was read before it.
	row.version = cmp.Or(attr.Count(attributes, mcpspan.Revision), uint64(len(row.body)+len(row.session)+len(row.host)))
	return row
}

// keepTimes gives each record that its id alone identifies the time that it was first stored with, since the time is in the key.
func (s *Store) keepTimes(ctx context.Context, rows []*logRow) error {
	first := map[uint64]time.Time{}
	for _, row := range rows {
		if _, seen := first[row.id]; row.unique && !seen {
			first[row.id] = row.time
		}
	}
	if len(first) == 0 {
		return nil
	}
	ctx, err := withIDs(ctx, slices.Collect(maps.Keys(first)))
	if err != nil {
		return err
	}
	stored, err := selectRows(ctx, s, logColumns[:2], "logs WHERE id IN ids")
	for _, row := range stored {
		first[row.id] = row.time
	}
	for _, row := range rows {
		if row.unique {
			row.time = first[row.id]
		}
	}
	return err
}

// hideEchoes marks the echoed records near rows whose original is stored too.
func (s *Store) hideEchoes(ctx context.Context, rows []*logRow) error {
	rows = slices.DeleteFunc(rows, func(r *logRow) bool { return r.observer != mcpspan.ByDesktop || r.kind == mcpspan.EventStderr })
	if len(rows) == 0 {
		return nil
	}
	byTime := func(a, b *logRow) int { return a.time.Compare(b.time) }
	from, to := slices.MinFunc(rows, byTime).time, slices.MaxFunc(rows, byTime).time
	const line = "observer, server, type, leftUTF8(body, 40)"
	query := fmt.Sprintf(`INSERT INTO logs
		SELECT * REPLACE (true AS copy, bitOr(version, bitShiftLeft(toUInt64(1), 63)) AS version) FROM (
			SELECT * FROM logs FINAL WHERE %[1]s AND echo AND NOT copy AND (%[2]s, intDiv(toUnixTimestamp64Milli(time), %[3]d)) GLOBAL IN (
				SELECT %[2]s, intDiv(toUnixTimestamp64Milli(time), %[3]d) + arrayJoin([-1, 0, 1]) FROM logs
				WHERE %[1]s AND NOT echo AND observer = '%[4]s' AND type != '%[5]s'))`,
		between(from.Add(-2*match.EchoSlack), to.Add(2*match.EchoSlack)), line, match.EchoSlack.Milliseconds(), mcpspan.ByDesktop, mcpspan.EventStderr)
	if err := s.exec(ctx, query); err != nil {
		return fmt.Errorf("matching repeated log records: %w", err)
	}
	return nil
}
