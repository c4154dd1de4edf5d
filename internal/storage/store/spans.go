package store

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/zeebo/xxh3"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/process/match"
)

type spanRow struct {
	match.Span
	origin
	arguments, result              string
	name, kind, status, traceState string
	attributes, events, links      string
	// These say what else the span is stored as.
	copied, billed, lists bool
	// whole is set if the span belongs in other tables too.
	whole *wholeSpan
}

type wholeSpan struct {
	resource pcommon.Map
	scope    pcommon.InstrumentationScope
	span     ptrace.Span
}

// matchColumns are those that matching reads and writes. The first four are the table's key.
var matchColumns = []column[match.Span]{
	moment("time", func(s *match.Span) *time.Time { return &s.Start }),
	field("trace_id", "FixedString(16)", func(s *match.Span) *string { return &s.TraceID }),
	number("span_id", func(s *match.Span) *uint64 { return &s.SpanID }),
	flag("synthetic", func(s *match.Span) *bool { return &s.Synthetic }),
	number("version", func(s *match.Span) *uint64 { return &s.Version }),
	label("role", func(s *match.Span) *string { return (*string)(&s.Role) }),
	number("parent_span_id", func(s *match.Span) *uint64 { return &s.ParentID }),
	label("position", func(s *match.Span) *string { return (*string)(&s.Position) }),
	flag("echo", func(s *match.Span) *bool { return &s.Echo }),
	field("members", "Array(UInt64)", func(s *match.Span) *[]uint64 { return &s.Members }),
	label("server", func(s *match.Span) *string { return &s.Server }),
	label("server_alias", func(s *match.Span) *string { return &s.Alias }),
	label("method", func(s *match.Span) *string { return &s.Method }),
	label("tool", func(s *match.Span) *string { return &s.Tool }),
	label("tool_version", func(s *match.Span) *string { return &s.ToolVersion }),
	label("outcome", func(s *match.Span) *string { return (*string)(&s.Outcome) }),
	label("error_code", func(s *match.Span) *string { return &s.ErrorCode }),
	text("error_message", func(s *match.Span) *string { return &s.ErrorMessage }),
	text("session", func(s *match.Span) *string { return &s.Session }),
	label("user", func(s *match.Span) *string { return &s.User }),
	label("host", func(s *match.Span) *string { return &s.Host }),
	label("client", func(s *match.Span) *string { return &s.Client }),
	label("client_version", func(s *match.Span) *string { return &s.ClientVersion }),
	text("request_id", func(s *match.Span) *string { return &s.RequestID }),
	text("tool_call_id", func(s *match.Span) *string { return &s.ToolCallID }),
	text("run", func(s *match.Span) *string { return &s.Run }),
	label("initiator", func(s *match.Span) *string { return &s.Initiator }),
	label("transport", func(s *match.Span) *string { return &s.Transport }),
	label("observers", func(s *match.Span) *string { return &s.SeenBy }),
	flag("remote", func(s *match.Span) *bool { return &s.Remote }),
	number("request_size", func(s *match.Span) *uint64 { return &s.RequestBytes }),
	number("response_size", func(s *match.Span) *uint64 { return &s.ResponseBytes }),
	field("content_size", "UInt32", func(s *match.Span) *uint32 { return &s.ContentBytes }),
	number("duration_ns", func(s *match.Span) *uint64 { return &s.Duration }),
	flag("timed", func(s *match.Span) *bool { return &s.Timed }),
	flag("server_timed", func(s *match.Span) *bool { return &s.ServerTimed }),
	number("upstream_ns", func(s *match.Span) *uint64 { return &s.Upstream }),
	number("extent_ns", func(s *match.Span) *uint64 { return &s.Extent }),
}

const keyColumns = 4

var contentColumns = []column[spanRow]{
	text("arguments", func(r *spanRow) *string { return &r.arguments }),
	text("result", func(r *spanRow) *string { return &r.result }),
}

// detailColumns are those that only otel_traces shows.
var detailColumns = append([]column[spanRow]{
	label("name", func(r *spanRow) *string { return &r.name }),
	label("kind", func(r *spanRow) *string { return &r.kind }),
	label("status", func(r *spanRow) *string { return &r.status }),
	text("trace_state", func(r *spanRow) *string { return &r.traceState }),
	text("attributes", func(r *spanRow) *string { return &r.attributes }),
	text("events", func(r *spanRow) *string { return &r.events }),
	text("links", func(r *spanRow) *string { return &r.links }),
}, within(originColumns, func(r *spanRow) *origin { return &r.origin })...)

var spanColumns = slices.Concat(within(matchColumns, func(r *spanRow) *match.Span { return &r.Span }), contentColumns, detailColumns)

// spanRows fills row from each span in turn.
func spanRows(traces ptrace.Traces, row *spanRow) iter.Seq[*spanRow] {
	return func(yield func(*spanRow) bool) {
		scratch := make([]byte, 0, 256)
		for _, resource := range traces.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				from := newOrigin(resource.Resource(), scope.Scope())
				for _, span := range scope.Spans().All() {
					*row = spanRow{}
					row.origin = from
					scratch = row.fill(span, append(scratch[:0], '{'))
					if row.billed || row.lists || row.Run != "" && attr.Text(span.Attributes(), mcpspan.Operation) == mcpspan.InvokeAgent {
						row.whole = &wholeSpan{resource.Resource().Attributes(), scope.Scope(), span}
					}
					if !yield(row) {
						return
					}
				}
			}
		}
	}
}

func appendRows(rows []spanRow, traces ptrace.Traces) []spanRow {
	rows = slices.Grow(rows, traces.SpanCount())
	for row := range spanRows(traces, new(spanRow)) {
		rows = append(rows, *row)
	}
	return rows
}

// inOrder returns rows in the table's order, which saves ClickHouse its own sort and a copy of every column.
func inOrder(rows []*spanRow) []*spanRow {
	type key struct{ start, at int64 }
	keys := make([]key, len(rows))
	for i, row := range rows {
		keys[i] = key{row.Start.UnixNano(), int64(i)}
	}
	slices.SortFunc(keys, func(a, b key) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return cmp.Or(match.ByKey(&rows[a.at].Span, &rows[b.at].Span), cmp.Compare(a.at, b.at))
	})
	sorted := make([]*spanRow, len(rows))
	for i, k := range keys {
		sorted[i] = rows[k.at]
	}
	return sorted
}

// fill sets the row from a span. It builds the attributes in scratch, and returns that for the next row.
func (r *spanRow) fill(span ptrace.Span, scratch []byte) []byte {
	start, end := clamp(cmp.Or(span.StartTimestamp(), span.EndTimestamp())), span.EndTimestamp()
	traceID := span.TraceID()
	r.Start, r.TraceID, r.SpanID, r.ParentID = start.AsTime(), string(traceID[:]), idNumber(span.SpanID()), idNumber(span.ParentSpanID())
	if r.Timed = span.StartTimestamp() != 0 && end >= start && end <= latest; r.Timed {
		r.Duration = uint64(end - start)
	}
	r.name, r.kind, r.status, r.ErrorMessage = span.Name(), span.Kind().String(), span.Status().Code().String(), span.Status().Message()
	r.traceState, r.events, r.links = span.TraceState().AsRaw(), encodeEvents(span.Events()), encodeLinks(span.Links())
	r.Host = r.host
	for key, value := range span.Attributes().All() {
		if !r.lift(key, value) {
			scratch = appendMember(scratch, key, value)
		}
	}
	r.attributes = string(append(scratch, '}'))
	if r.SpanID == 0 { // spans with no id must not replace each other
		r.SpanID = xxh3.HashString(fmt.Sprint(r.Facts, r.name, r.attributes, r.resource, r.arguments))
	}
	switch {
	case r.Position == mcpspan.Relay || r.Position == mcpspan.Delegate:
		r.Role = match.Link
	case r.Outcome.Known():
		r.Role = match.Call
		r.ServerTimed = r.Timed && r.Position != mcpspan.AtClient
		r.Remote = r.Position != mcpspan.AtClient && (r.Transport == mcpspan.TCP || r.Transport == "quic")
		r.ContentBytes = uint32(len(r.arguments) + len(r.result)) //nolint:gosec // a request is far below 4 GiB
	default:
		r.Role = match.Other
	}
	growth := r.Duration / 1e6
	if r.billed {
		growth += attr.Count(span.Attributes(), mcpspan.OutputTokens)
	}
	r.Version = r.FirstVersion(r.copied, growth)
	return scratch
}

// lift copies an attribute to its column, and reports whether otel_traces restores it from there.
func (r *spanRow) lift(key string, value pcommon.Value) bool {
	var column *string
	switch key {
	case mcpspan.Server:
		column = &r.Server
	case mcpspan.ServerAlias:
		column = &r.Alias
	case mcpspan.Method:
		column = &r.Method
	case mcpspan.Tool:
		column = &r.Tool
	case mcpspan.ToolVersion:
		column = &r.ToolVersion
	case mcpspan.Definitions: // it is kept once, in lists
		r.lists = true
		return true
	case mcpspan.OutcomeKey:
		column = (*string)(&r.Outcome)
	case mcpspan.PositionKey:
		column = (*string)(&r.Position)
	case mcpspan.Initiator:
		column = &r.Initiator
	case mcpspan.SeenBy:
		column = &r.SeenBy
	case mcpspan.SessionID:
		column = &r.Session
	case mcpspan.User:
		column = &r.User
	case mcpspan.Client:
		column = &r.Client
	case mcpspan.ClientVersion:
		column = &r.ClientVersion
	case mcpspan.RequestID:
		column = &r.RequestID
	case mcpspan.ToolCallID:
		column = &r.ToolCallID
	case mcpspan.Transport:
		column = &r.Transport
	case mcpspan.Arguments:
		column = &r.arguments
	case mcpspan.Result:
		column = &r.result
	case mcpspan.RequestBytes:
		r.RequestBytes = attr.AsCount(value)
		return r.RequestBytes > 0
	case mcpspan.ResponseBytes:
		r.ResponseBytes = attr.AsCount(value)
		return r.ResponseBytes > 0
	default:
		r.note(key, value)
		return false
	}
	*column = value.AsString()
	return *column != ""
}

// note reads an attribute that bears on a column and is kept as well.
func (r *spanRow) note(key string, value pcommon.Value) {
	switch key {
	case mcpspan.StatusCode:
		r.ErrorCode = value.AsString()
	case mcpspan.HTTPStatus:
		if r.ErrorCode == "" && attr.AsCount(value) >= 400 {
			r.ErrorCode = value.AsString()
		}
	case mcpspan.Conversation, "session.id":
		r.Session = cmp.Or(r.Session, value.AsString())
	case mcpspan.UsageID:
		r.billed = true
	case mcpspan.RunID:
		r.Run = value.AsString()
	case mcpspan.Copied:
		r.copied = value.Bool()
	case mcpspan.Echo:
		r.Echo = value.Bool()
	case mcpspan.Untimed:
		r.Timed = r.Timed && !value.Bool()
	case mcpspan.UpstreamMillis:
		if ms := value.Double(); ms > 0 && ms < 1e12 {
			r.Upstream = uint64(ms * 1e6)
		}
	}
}
