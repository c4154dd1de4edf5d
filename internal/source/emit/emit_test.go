package emit_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"

	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/internal/source/emit"
	"github.com/toolspan/toolspan/internal/source/sourcetest"
)

var noon = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

// emitted returns what a source at some position delivers, after add has filled its batch.
func emitted(t *testing.T, position mcpspan.Position, add func(*emit.Batch)) *sourcetest.Capture {
	var capture sourcetest.Capture
	outbox := emit.NewOutbox(emit.Source{Observer: pairing.Observer{SeenBy: "test", Position: position, User: "ann"}}, capture.Sink())
	add(outbox.Batch)
	require.NoError(t, outbox.Deliver(t.Context()))
	return &capture
}

func spanOf(t *testing.T, position mcpspan.Position, call pairing.Call) ptrace.Span {
	return emitted(t, position, func(batch *emit.Batch) { batch.AddCall("calc", &call) }).Spans()[0]
}

func TestACallsNameLengthAndStatus(t *testing.T) {
	for want, call := range map[string]pairing.Call{
		`12:00:00 +1s "tools/call add"`:             {Method: mcpspan.ToolsCall, Tool: "add", End: noon.Add(time.Second), Outcome: mcpspan.OK},
		`12:00:00 +0s "prompts/get greet"`:          {Method: "prompts/get", Prompt: "greet", Outcome: mcpspan.Pending},
		`12:00:00 +0s "ping" failed "no such ping"`: {Method: "ping", End: noon, Outcome: mcpspan.RPCError, ErrorMessage: "no such ping"},
	} {
		call.Start = noon
		capture := emitted(t, mcpspan.AtClient, func(batch *emit.Batch) { batch.AddCall("calc", &call) })
		assert.Equal(t, want+"\n", capture.Text())
	}
}

func TestOnlyTheSideThatAskedMakesAClientSpan(t *testing.T) {
	for _, test := range []struct {
		position  mcpspan.Position
		initiator pairing.Side
		want      ptrace.SpanKind
	}{
		{position: mcpspan.AtClient, initiator: pairing.Client, want: ptrace.SpanKindClient},
		{position: mcpspan.AtClient, initiator: pairing.Server, want: ptrace.SpanKindServer},
		{position: mcpspan.AtServer, initiator: pairing.Client, want: ptrace.SpanKindServer},
		{position: mcpspan.AtServer, initiator: pairing.Server, want: ptrace.SpanKindClient},
		{position: mcpspan.AtProxy, initiator: pairing.Client, want: ptrace.SpanKindServer},
	} {
		assert.Equal(t, test.want, spanOf(t, test.position, pairing.Call{Initiator: test.initiator}).Kind(), "%+v", test)
	}
}

func TestACallKeepsItsIDsItsProgressAndTheTypesOfItsAttributes(t *testing.T) {
	span := spanOf(t, mcpspan.AtProxy, pairing.Call{
		TraceID: [16]byte{1}, SpanID: [8]byte{2}, ParentID: [8]byte{3}, TraceState: "a=b", RequestBytes: 40,
		Progress: []pairing.Progress{{At: noon, Done: 1}, {At: noon.Add(time.Second), Done: 2, Total: 4, Message: "half"}},
		Extra:    []attribute.KeyValue{attribute.Float64("float", 1.5), attribute.Bool("bool", true)},
	})
	assert.Equal(t, emit.IDs{Trace: [16]byte{1}, Span: [8]byte{2}, Parent: [8]byte{3}},
		emit.IDs{Trace: span.TraceID(), Span: span.SpanID(), Parent: span.ParentSpanID()})
	assert.Equal(t, "a=b", span.TraceState().AsRaw())
	assert.Subset(t, span.Attributes().AsRaw(), map[string]any{
		mcpspan.Server: "calc", mcpspan.User: "ann", mcpspan.RequestBytes: int64(40), "float": 1.5, "bool": true,
	})
	require.Equal(t, 2, span.Events().Len())
	assert.Equal(t, map[string]any{"progress": 1.0}, span.Events().At(0).Attributes().AsRaw())
	last := span.Events().At(1)
	assert.Equal(t, map[string]any{"progress": 2.0, "total": 4.0, mcpspan.ProgressMessage: "half"}, last.Attributes().AsRaw())
	assert.Equal(t, noon.Add(time.Second), last.Timestamp().AsTime())
}

func TestAnEventHasOnlyTheAttributesThatAreKnown(t *testing.T) {
	capture := emitted(t, mcpspan.AtClient, func(batch *emit.Batch) {
		batch.AddEvent(emit.Event{Type: "bare", Time: noon})
		batch.AddEvent(emit.Event{
			ID: "e1", Type: "full", Time: noon, Server: "calc", Session: "s1", Text: "text", Severity: plog.SeverityNumberWarn, Echo: true,
			Extra: map[string]any{"empty": "", "zero": 0, "word": "a"},
		})
	})
	assert.Equal(t, "12:00:00 INFO bare \"\"\n12:00:00 WARN full \"text\"\n", capture.Text())
	assert.Equal(t, map[string]any{mcpspan.SeenBy: "test", mcpspan.User: "ann"}, capture.Events()[0].Attributes().AsRaw())
	assert.Equal(t, map[string]any{
		mcpspan.SeenBy: "test", mcpspan.User: "ann", mcpspan.RecordID: "e1", mcpspan.Server: "calc", mcpspan.SessionID: "s1",
		mcpspan.Echo: true, "zero": int64(0), "word": "a",
	}, capture.Events()[1].Attributes().AsRaw())
}

func TestTakenRecordsNameTheirSourceAndLeaveTheBatch(t *testing.T) {
	batch := emit.NewBatch(emit.Source{Observer: pairing.Observer{SeenBy: "wrap"}, Host: "laptop"})
	batch.AddSpan("span", emit.IDs{}, noon, noon)
	batch.AddEvent(emit.Event{})
	assert.Equal(t, 2, batch.Len())
	traces, logs := batch.Take()
	batch.AddEvent(emit.Event{})
	assert.Equal(t, 1, batch.Len())
	assert.Equal(t, 1, logs.LogRecordCount())
	resource := map[string]any{mcpspan.Service: "toolspan-wrap", mcpspan.Host: "laptop"}
	assert.Equal(t, resource, traces.ResourceSpans().At(0).Resource().Attributes().AsRaw())
	assert.Equal(t, resource, logs.ResourceLogs().At(0).Resource().Attributes().AsRaw())
}

func TestAnOutboxKeepsItsRecordsUnlessTheyAreTakenOrRefusedForGood(t *testing.T) {
	var capture sourcetest.Capture
	failure := errors.New("not now")
	outbox := emit.NewOutbox(emit.Source{}, capture.Failing(&failure))
	outbox.AddEvent(emit.Event{Text: "kept"})
	require.ErrorIs(t, outbox.Deliver(t.Context()), failure)
	failure = nil
	require.NoError(t, outbox.Deliver(t.Context()))

	outbox.AddEvent(emit.Event{Text: "refused"})
	failure = consumererror.NewPermanent(errors.New("never"))
	require.NoError(t, outbox.Deliver(t.Context()))
	assert.Zero(t, outbox.Len())
	assert.Equal(t, []string{"kept"}, capture.Bodies())
}

func TestAnOutboxSettlesEachSignalByItself(t *testing.T) {
	for _, toSpans := range []error{nil, consumererror.NewPermanent(errors.New("bad"))} {
		var spans, events int
		toLogs := errors.New("full")
		outbox := emit.NewOutbox(emit.Source{}, deliver.Sink{
			Traces: func(context.Context, ptrace.Traces) error { spans++; return toSpans },
			Logs:   func(context.Context, plog.Logs) error { events++; return toLogs },
		})
		outbox.AddCall("shop", &pairing.Call{Method: "ping"})
		outbox.AddEvent(emit.Event{Text: "kept"})
		require.ErrorIs(t, outbox.Deliver(t.Context()), toLogs)
		toLogs = nil
		require.NoError(t, outbox.Deliver(t.Context()))
		assert.Equal(t, []int{1, 2, 0}, []int{spans, events, outbox.Len()})
	}
}
