// Package emit writes calls and events as OpenTelemetry spans and log records.
package emit

import (
	"cmp"
	"maps"
	"os"
	"os/user"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/internal/process/redact"
)

// Source is an observer, and the machine that it is on if that is known.
type Source struct {
	pairing.Observer
	Host string
}

// ThisMachine returns a source on the machine of this process.
func ThisMachine(observer pairing.Observer) Source {
	host, _ := os.Hostname()
	return Source{observer, host}
}

// LocalUser returns the name of the user who runs this process, as it may be stored.
func LocalUser(redactor *redact.Redactor) string {
	if current, err := user.Current(); err == nil {
		return redactor.User(current.Username)
	}
	return ""
}

// Event is a fact about a server that is not a call. Its text must be redacted already.
type Event struct {
	// ID is the same each time the same fact is read.
	ID       string
	Type     string
	Time     time.Time
	Server   string
	Session  string
	Text     string
	Severity plog.SeverityNumber
	Echo     bool
	// TraceID and SpanID are those of the span that it happened in, if any.
	TraceID [16]byte
	SpanID  [8]byte
	Extra   map[string]any
}

// Batch collects one source's records.
type Batch struct {
	source Source
	traces ptrace.Traces
	logs   plog.Logs
	spans  ptrace.SpanSlice
	events plog.LogRecordSlice
}

// NewBatch returns an empty batch.
func NewBatch(source Source) *Batch {
	b := &Batch{source: source}
	b.reset()
	return b
}

func (b *Batch) reset() {
	b.traces, b.logs = ptrace.NewTraces(), plog.NewLogs()
	resourceSpans, resourceLogs := b.traces.ResourceSpans().AppendEmpty(), b.logs.ResourceLogs().AppendEmpty()
	scopeSpans, scopeLogs := resourceSpans.ScopeSpans().AppendEmpty(), resourceLogs.ScopeLogs().AppendEmpty()
	resource := resourceSpans.Resource().Attributes()
	resource.PutStr(mcpspan.Service, "toolspan-"+b.source.SeenBy)
	attr.Put(resource, mcpspan.Host, b.source.Host)
	resourceSpans.Resource().CopyTo(resourceLogs.Resource())
	scopeSpans.Scope().SetName(mcpspan.Scope)
	scopeLogs.Scope().SetName(mcpspan.Scope)
	b.spans, b.events = scopeSpans.Spans(), scopeLogs.LogRecords()
}

// Len returns how many records the batch holds.
func (b *Batch) Len() int { return b.spans.Len() + b.events.Len() }

// Take returns the records and empties the batch.
func (b *Batch) Take() (ptrace.Traces, plog.Logs) {
	defer b.reset()
	return b.traces, b.logs
}

// AddCall adds a call's span and returns its attributes. Name is the server's name in the client's config, if known.
func (b *Batch) AddCall(name string, call *pairing.Call) pcommon.Map {
	span := b.AddSpan(mcpspan.SpanName(call.Method, cmp.Or(call.Tool, call.Prompt)), IDs{call.TraceID, call.SpanID, call.ParentID}, call.Start, cmp.Or(call.End, call.Start))
	span.TraceState().FromRaw(call.TraceState)
	span.SetKind(ptrace.SpanKindServer)
	if string(b.source.Position) == string(call.Initiator) {
		span.SetKind(ptrace.SpanKindClient)
	}
	if call.Outcome.Failed() {
		span.Status().SetCode(ptrace.StatusCodeError)
		span.Status().SetMessage(call.ErrorMessage)
	}
	for _, step := range call.Progress {
		event := span.Events().AppendEmpty()
		event.SetName("progress")
		event.SetTimestamp(pcommon.NewTimestampFromTime(step.At))
		event.Attributes().PutDouble("progress", step.Done)
		if step.Total != 0 {
			event.Attributes().PutDouble("total", step.Total)
		}
		attr.Put(event.Attributes(), mcpspan.ProgressMessage, step.Message)
	}
	attributes := span.Attributes()
	attributes.EnsureCapacity(24 + len(call.Extra))
	call.Describe(b.source.Observer, name, func(kv attribute.KeyValue) {
		switch key := string(kv.Key); kv.Value.Type() {
		case attribute.STRING:
			attributes.PutStr(key, kv.Value.AsString())
		case attribute.INT64:
			attributes.PutInt(key, kv.Value.AsInt64())
		default:
			_ = attributes.PutEmpty(key).FromRaw(kv.Value.AsInterface()) // a number or a bool
		}
	})
	return attributes
}

// AddEvent adds an event's log record.
func (b *Batch) AddEvent(event Event) {
	record := b.events.AppendEmpty()
	record.SetEventName(event.Type)
	record.SetTimestamp(pcommon.NewTimestampFromTime(event.Time))
	severity := cmp.Or(event.Severity, plog.SeverityNumberInfo)
	record.SetSeverityNumber(severity)
	record.SetSeverityText(strings.ToUpper(severity.String()))
	record.Body().SetStr(event.Text)
	record.SetTraceID(event.TraceID)
	record.SetSpanID(event.SpanID)
	attributes := record.Attributes()
	attr.Put(attributes, mcpspan.RecordID, event.ID)
	attr.Put(attributes, mcpspan.Server, event.Server)
	attr.Put(attributes, mcpspan.SessionID, event.Session)
	attr.Put(attributes, mcpspan.SeenBy, b.source.SeenBy)
	attr.Put(attributes, mcpspan.User, b.source.User)
	if event.Echo {
		attributes.PutBool(mcpspan.Echo, true)
	}
	for _, key := range slices.Sorted(maps.Keys(event.Extra)) {
		if value := event.Extra[key]; value != "" {
			_ = attributes.PutEmpty(key).FromRaw(value) // sources use only strings, numbers and bools
		}
	}
}

// AddSpan adds a span that is no call, and returns it for its attributes.
func (b *Batch) AddSpan(name string, ids IDs, start, end time.Time) ptrace.Span {
	span := b.spans.AppendEmpty()
	span.SetName(name)
	span.SetKind(ptrace.SpanKindInternal)
	span.SetTraceID(ids.Trace)
	span.SetSpanID(ids.Span)
	span.SetParentSpanID(ids.Parent)
	span.SetStartTimestamp(pcommon.NewTimestampFromTime(start))
	span.SetEndTimestamp(pcommon.NewTimestampFromTime(end))
	return span
}

// IDs place a span in its trace.
type IDs struct {
	Trace        [16]byte
	Span, Parent [8]byte
}
