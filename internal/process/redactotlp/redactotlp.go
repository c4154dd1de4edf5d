// Package redactotlp applies a redactor to every string of spans and log records.
package redactotlp

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/zeebo/xxh3"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/process/redact"
)

// Masker redacts in place.
type Masker struct {
	Redactor *redact.Redactor
	// trusting leaves arguments and results as they are, if they are kept at all.
	trusting bool
	// clean remembers names that needed no change, since most spans of a batch repeat them.
	clean *[256]string
}

type redactedKey struct{}

// Redacted marks the data passed with a context as having its arguments and results redacted already, by the same rules.
func Redacted(ctx context.Context) context.Context {
	return context.WithValue(ctx, redactedKey{}, true)
}

// For returns the scrubber to use for the data passed with a context.
func (s Masker) For(ctx context.Context) Masker {
	s.trusting = ctx.Value(redactedKey{}) != nil
	return s
}

// Traces redacts spans, with their resources, scopes, events and links.
func (s Masker) Traces(traces ptrace.Traces) {
	if traces.SpanCount() > 8 {
		s.clean = new([256]string)
	}
	for _, resource := range traces.ResourceSpans().All() {
		s.attributes(resource.Resource().Attributes(), s.Redactor.KeepsContent("", ""))
		resource.SetSchemaUrl(s.name(resource.SchemaUrl()))
		for _, scope := range resource.ScopeSpans().All() {
			s.scope(scope.Scope())
			scope.SetSchemaUrl(s.name(scope.SchemaUrl()))
			for _, span := range scope.Spans().All() {
				s.Span(span)
			}
		}
	}
}

// Logs redacts log records, with their resources and scopes.
func (s Masker) Logs(logs plog.Logs) {
	for _, resource := range logs.ResourceLogs().All() {
		s.attributes(resource.Resource().Attributes(), s.Redactor.KeepsContent("", ""))
		resource.SetSchemaUrl(s.name(resource.SchemaUrl()))
		for _, scope := range resource.ScopeLogs().All() {
			s.scope(scope.Scope())
			scope.SetSchemaUrl(s.name(scope.SchemaUrl()))
			var stream redact.Lines // a logger may give each line of a private key a record
			for _, record := range scope.LogRecords().All() {
				s.Record(record, &stream)
			}
		}
	}
}

func (s Masker) scope(scope pcommon.InstrumentationScope) {
	scope.SetName(s.name(scope.Name()))
	scope.SetVersion(s.name(scope.Version()))
	s.attributes(scope.Attributes(), true)
}

// Span redacts one span.
func (s Masker) Span(span ptrace.Span) {
	attributes := span.Attributes()
	content := s.keepsContent(attributes)
	keepSize(attributes, mcpspan.Arguments, mcpspan.RequestBytes)
	keepSize(attributes, mcpspan.Result, mcpspan.ResponseBytes)
	if method := attr.Text(attributes, mcpspan.Method); !content && strings.Contains(method, "resources/") {
		// Several instrumentations put the URI here.
		span.SetName(method)
		attributes.Remove("fastmcp.component.key")
	}
	s.attributes(attributes, content)
	if definitions, found := attributes.Get(mcpspan.Definitions); found && !content {
		definitions.SetStr(s.Redactor.Definitions(attr.Text(attributes, mcpspan.Method), definitions.AsString(), content))
	}
	span.SetName(s.name(span.Name()))
	span.Status().SetMessage(s.Redactor.Message(span.Status().Message()))
	span.TraceState().FromRaw(s.Redactor.Message(span.TraceState().AsRaw()))
	for _, event := range span.Events().All() {
		event.SetName(s.name(event.Name()))
		s.attributes(event.Attributes(), content)
	}
	for _, link := range span.Links().All() {
		link.TraceState().FromRaw(s.Redactor.Message(link.TraceState().AsRaw()))
		s.attributes(link.Attributes(), content)
	}
}

// Record redacts one log record, which is the next of a stream.
func (s Masker) Record(record plog.LogRecord, stream *redact.Lines) {
	content := s.keepsContent(record.Attributes())
	s.attributes(record.Attributes(), content)
	record.SetEventName(s.name(record.EventName()))
	record.SetSeverityText(s.name(record.SeverityText()))
	switch body := record.Body(); {
	case content && body.Type() == pcommon.ValueTypeStr:
		body.SetStr(stream.Next(s.Redactor, body.Str()))
	case content:
		s.value("", body)
	case record.EventName() == mcpspan.EventStart: // the rest is its command line
		body.SetStr("Started")
	case bodyIsMessage(record):
		body.SetStr(s.Redactor.Message(body.AsString()))
	default:
		body.SetStr("")
	}
}

func (s Masker) keepsContent(attributes pcommon.Map) bool {
	return s.Redactor.KeepsContent(attr.Text(attributes, mcpspan.Server), attr.Text(attributes, mcpspan.Tool))
}

func (s Masker) name(name string) string {
	if s.clean == nil {
		return s.Redactor.Name(name)
	}
	known := &s.clean[uint8(xxh3.HashString(name))] //nolint:gosec // any byte of it will do
	if *known != name {
		if safe := s.Redactor.Name(name); safe != name {
			return safe
		}
		*known = name
	}
	return name
}

// keepSize records the size of content before it is capped or dropped, unless the source gave the message's.
func keepSize(attributes pcommon.Map, contentKey, sizeKey string) {
	if content, found := attributes.Get(contentKey); found {
		if _, known := attributes.Get(sizeKey); !known {
			attributes.PutInt(sizeKey, int64(len(content.AsString())))
		}
	}
}

func (s Masker) attributes(attributes pcommon.Map, content bool) {
	if !content {
		attr.Put(attributes, mcpspan.Project, mcpspan.ProjectName(attr.Text(attributes, mcpspan.Project)))
	}
	var added map[string]any
	add := func(key string, value any) {
		if added == nil {
			added = map[string]any{}
		}
		added[key] = value
	}
	attributes.RemoveIf(func(key string, value pcommon.Value) bool {
		if !content && mcpspan.IsContent(key) {
			return true
		}
		if s.known(key, value) {
			return false
		}
		if size := s.value(key, value); size > s.Redactor.MaxContent() {
			add(s.name(key)+".original_bytes", size)
		}
		if safe := s.name(key); safe != key {
			add(safe, value.AsRaw())
			return true
		}
		return false
	})
	for key, value := range added {
		_ = attributes.PutEmpty(key).FromRaw(value) // it came from AsRaw
	}
}

// known redacts the attributes that have a rule of their own, and reports whether key is one.
func (s Masker) known(key string, value pcommon.Value) bool {
	switch key {
	case mcpspan.Arguments, mcpspan.Result:
		if !s.trusting {
			s.value("", value)
		}
	case mcpspan.Definitions:
		value.SetStr(s.Redactor.Whole(value.AsString(), mcpspan.MaxDefinitions))
	case mcpspan.Displays:
		value.SetStr(displays(s.Redactor, value.AsString()))
	case mcpspan.Downloads:
		value.SetStr(downloads(value.AsString()))
	case mcpspan.SessionID, mcpspan.Conversation, mcpspan.RequestID, "session.id", "http.request.header.mcp-session-id":
		set(value, s.Redactor.Session(value.AsString()))
	case mcpspan.User, mcpspan.Sender, "enduser.id", "user.email", "user.name", "user.full_name", "jwt.sub":
		set(value, s.name(s.Redactor.User(value.AsString())))
	case mcpspan.Server, mcpspan.ServerAlias, mcpspan.Method, mcpspan.Tool, mcpspan.Client, mcpspan.ClientVersion, mcpspan.Host, mcpspan.Service,
		mcpspan.OutcomeKey, mcpspan.PositionKey, mcpspan.Initiator, mcpspan.SeenBy, mcpspan.Transport, mcpspan.Operation, mcpspan.StatusCode:
		set(value, s.name(value.AsString()))
	case "exception.message", "mcp.error.message", mcpspan.ErrorMessage, "error":
		set(value, s.Redactor.Message(value.AsString()))
	default:
		return false
	}
	return true
}

// set spares the allocation where nothing changes.
func set(value pcommon.Value, text string) {
	if value.Type() != pcommon.ValueTypeStr || value.Str() != text {
		value.SetStr(text)
	}
}

// value redacts a value of any type, and returns its size. A value that needs no change keeps its type.
func (s Masker) value(key string, value pcommon.Value) int {
	var original string
	switch value.Type() {
	case pcommon.ValueTypeEmpty, pcommon.ValueTypeBool:
		return 0
	case pcommon.ValueTypeBytes:
		if original = string(value.Bytes().AsRaw()); !utf8.ValidString(original) {
			value.SetStr(fmt.Sprintf("[binary, %d bytes]", len(original)))
			return 0
		}
	case pcommon.ValueTypeInt:
		original = strconv.FormatInt(value.Int(), 10)
	case pcommon.ValueTypeMap, pcommon.ValueTypeSlice:
		// As JSON, nested values get the same rules as any other, those for lists of flags and for schemas too.
		s.nested(value, 0)
		original = value.AsString()
	default:
		original = value.AsString()
	}
	if safe := s.Redactor.Field(key, original); safe != original {
		value.SetStr(safe)
	}
	return len(original)
}

// nested replaces what JSON would hide or cannot hold: bytes, numbers that are not finite, and extreme depth.
func (s Masker) nested(value pcommon.Value, depth int) {
	switch kind := value.Type(); {
	case depth > 64:
		value.SetStr(redact.TooDeep)
	case kind == pcommon.ValueTypeMap:
		for _, inner := range value.Map().All() {
			s.nested(inner, depth+1)
		}
	case kind == pcommon.ValueTypeSlice:
		for _, inner := range value.Slice().All() {
			s.nested(inner, depth+1)
		}
	case kind == pcommon.ValueTypeBytes:
		s.value("", value)
	case kind == pcommon.ValueTypeDouble && (math.IsNaN(value.Double()) || math.IsInf(value.Double(), 0)):
		value.SetStr(fmt.Sprint(value.Double()))
	}
}
