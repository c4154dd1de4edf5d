package emit

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/process/content"
)

// Batch collects one source's records. It masks nothing, and is not safe for concurrent use.
type Batch struct {
	source Source
	traces ptrace.Traces
	logs   plog.Logs
	// spans and events are the places in traces and logs where records are added.
	spans  ptrace.SpanSlice
	events plog.LogRecordSlice
}

// NewBatch returns an empty batch.
func NewBatch(source Source) *Batch {
	b := &Batch{source: source}
	b.reset()
	return b
}

// Len returns how many records the batch holds.
func (b *Batch) Len() int { return b.spans.Len() + b.events.Len() }

// Take empties the batch, and returns its records, which then belong to the caller.
func (b *Batch) Take() (ptrace.Traces, plog.Logs) {
	b.removeContent()
	traces, logs := b.traces, b.logs
	b.reset()
	return traces, logs
}

// removeContent takes out what the source has kept only to tell a failure's kind, and whatever else the rules forbid.
func (b *Batch) removeContent() {
	if rules := b.source.Rules; rules != nil {
		content.Traces(b.traces, rules)
		content.Logs(b.logs, rules)
	}
}

func (b *Batch) reset() {
	b.resetSpans()
	b.resetEvents()
}

func (b *Batch) resetSpans() {
	b.traces = ptrace.NewTraces()
	resourceSpans := b.traces.ResourceSpans().AppendEmpty()
	b.describeSource(resourceSpans.Resource())
	scopeSpans := resourceSpans.ScopeSpans().AppendEmpty()
	scopeSpans.Scope().SetName(mcpspan.Scope)
	b.spans = scopeSpans.Spans()
}

func (b *Batch) resetEvents() {
	b.logs = plog.NewLogs()
	resourceLogs := b.logs.ResourceLogs().AppendEmpty()
	b.describeSource(resourceLogs.Resource())
	scopeLogs := resourceLogs.ScopeLogs().AppendEmpty()
	scopeLogs.Scope().SetName(mcpspan.Scope)
	b.events = scopeLogs.LogRecords()
}

func (b *Batch) describeSource(resource pcommon.Resource) {
	resource.Attributes().PutStr(mcpspan.Service, "toolspan-"+b.source.SeenBy)
	attr.Put(resource.Attributes(), mcpspan.Host, b.source.Host)
}
