// Package spantest takes spans written in short, and gives tests the traces that the mcp processor would pass on.
package spantest

import (
	"cmp"
	"encoding/binary"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// Noon is when the tests' spans happen, unless they say otherwise.
var Noon = time.Date(2026, 9, 7, 12, 0, 0, 0, time.UTC)

// Span is a span in short. Its zero fields stand for a successful call of shop's tool search, as the server saw it.
type Span struct {
	// Trace is ID unless it is set.
	ID, Parent, Trace uint64
	At                time.Time
	Millis            float64
	Position          mcpspan.Position
	Outcome           mcpspan.Outcome
	Server, Tool      string
	Message           string
	With              map[string]any
}

// Traces returns spans as the mcp processor would leave them.
func Traces(spans ...Span) ptrace.Traces {
	traces := ptrace.NewTraces()
	list := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	for _, s := range spans {
		span, start := list.AppendEmpty(), cmp.Or(s.At, Noon)
		span.SetName("tools/call")
		span.SetKind(ptrace.SpanKindServer)
		span.SetTraceID(pcommon.TraceID(binary.BigEndian.AppendUint64(make([]byte, 8), cmp.Or(s.Trace, s.ID))))
		span.SetSpanID(pcommon.SpanID(binary.BigEndian.AppendUint64(nil, s.ID)))
		span.SetParentSpanID(pcommon.SpanID(binary.BigEndian.AppendUint64(nil, s.Parent)))
		span.SetStartTimestamp(pcommon.NewTimestampFromTime(start))
		span.SetEndTimestamp(pcommon.NewTimestampFromTime(start.Add(time.Duration(s.Millis * float64(time.Millisecond)))))
		span.Status().SetMessage(s.Message)
		_ = span.Attributes().FromRaw(map[string]any{
			mcpspan.Method: mcpspan.ToolsCall, mcpspan.Server: cmp.Or(s.Server, "shop"), mcpspan.Tool: cmp.Or(s.Tool, "search"),
			mcpspan.OutcomeKey: string(cmp.Or(s.Outcome, mcpspan.OK)), mcpspan.PositionKey: string(cmp.Or(s.Position, mcpspan.AtServer)),
			mcpspan.Initiator: "client", mcpspan.SeenBy: mcpspan.ByOTLP,
		})
		for key, value := range s.With {
			if _ = span.Attributes().PutEmpty(key).FromRaw(value); value == nil {
				span.Attributes().Remove(key)
			}
		}
	}
	return traces
}
