// Package spantest takes spans written in short, and gives tests the traces that the mcp processor would pass on.
package spantest

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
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
	// With sets further attributes. A nil value removes one.
	With map[string]any
}

// Traces returns spans as the mcp processor would leave them.
func Traces(spans ...Span) ptrace.Traces {
	traces := ptrace.NewTraces()
	list := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	for _, short := range spans {
		short.fill(list.AppendEmpty())
	}
	return traces
}

func (s Span) fill(span ptrace.Span) {
	start := cmp.Or(s.At, Noon)
	span.SetName(mcpspan.ToolsCall)
	span.SetKind(ptrace.SpanKindServer)
	span.SetTraceID(pcommon.TraceID(binary.BigEndian.AppendUint64(make([]byte, 8), cmp.Or(s.Trace, s.ID))))
	span.SetSpanID(pcommon.SpanID(binary.BigEndian.AppendUint64(nil, s.ID)))
	span.SetParentSpanID(pcommon.SpanID(binary.BigEndian.AppendUint64(nil, s.Parent)))
	span.SetStartTimestamp(pcommon.NewTimestampFromTime(start))
	span.SetEndTimestamp(pcommon.NewTimestampFromTime(start.Add(time.Duration(s.Millis * float64(time.Millisecond)))))
	span.Status().SetMessage(s.Message)
	attributes := span.Attributes()
	attributes.PutStr(mcpspan.Method, mcpspan.ToolsCall)
	attributes.PutStr(mcpspan.Server, cmp.Or(s.Server, "shop"))
	attributes.PutStr(mcpspan.Tool, cmp.Or(s.Tool, "search"))
	attributes.PutStr(mcpspan.OutcomeKey, string(cmp.Or(s.Outcome, mcpspan.OK)))
	attributes.PutStr(mcpspan.PositionKey, string(cmp.Or(s.Position, mcpspan.AtServer)))
	attributes.PutStr(mcpspan.Initiator, "client")
	attributes.PutStr(mcpspan.SeenBy, mcpspan.ByOTLP)
	for _, key := range slices.Sorted(maps.Keys(s.With)) {
		if value := s.With[key]; value == nil {
			attributes.Remove(key)
		} else {
			_ = attributes.PutEmpty(key).FromRaw(value) // A value of an unknown type stays empty.
		}
	}
}
