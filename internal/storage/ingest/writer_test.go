package ingest_test

import (
	"fmt"
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/internal/storage/rollup"
	"github.com/toolspan/toolspan/internal/storage/storetest"
)

type (
	span = spantest.Span
	with = map[string]any
)

func TestOddSpansLoseNothing(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	many := with{}
	for i := range 5000 {
		many[fmt.Sprint("key", i)] = i
	}
	spans := []span{{ID: 1, At: time.Unix(0, 0)}, {ID: 2, Millis: -5}, {ID: 3}, {Tool: "no id"}, {Tool: "no id either"}, {ID: 4, Tool: "\xff\xfe'\\?"}, {ID: 5, With: many},
		{ID: 6, With: with{mcpspan.Method: "a\x00'{b:c}", mcpspan.UpstreamMillis: math.NaN(), mcpspan.RequestBytes: -1}}}
	for day := range 150 {
		spans = append(spans, span{ID: uint64(100 + day), At: spantest.Noon.AddDate(0, 0, -day*10)})
	}
	traces := spantest.Traces(spans...)
	far := traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(2)
	far.SetStartTimestamp(math.MaxUint64)
	far.SetEndTimestamp(math.MaxUint64)
	for range 2 {
		require.NoError(t, s.WriteTraces(t.Context(), traces))
		require.NoError(t, rollup.Update(t.Context(), s.DB))
	}
	count := strconv.Itoa(len(spans))
	const rolledUp = "(SELECT sum(calls) FROM call_stats(from = 0, to = 9000000000, step = 0, detail = 'tool'))"
	counted := storetest.Rows(t, s, "SELECT count(), countIf(duration_ms IS NULL), "+rolledUp+" FROM calls")
	assert.Equal(t, []string{count + "|3|" + count}, counted)
	assert.Equal(t, []string{"4999"}, storetest.Rows(t, s, "SELECT SpanAttributes['key4999'] AS v FROM otel_traces WHERE v != ''"))
}

func TestEverythingOfASpanIsKept(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	traces := ptrace.NewTraces()
	resource := traces.ResourceSpans().AppendEmpty()
	resource.Resource().Attributes().PutStr("service.name", "web")
	plain := resource.ScopeSpans().AppendEmpty().Spans().AppendEmpty()
	plain.SetName("GET /")
	plain.SetSpanID([8]byte{7: 1})
	plain.SetStartTimestamp(pcommon.NewTimestampFromTime(spantest.Noon))
	require.NoError(t, plain.Attributes().FromRaw(with{"a": 1.5, "b": []any{"x"}}))
	event := plain.Events().AppendEmpty()
	event.SetName("retry")
	event.SetTimestamp(plain.StartTimestamp())
	event.Attributes().PutInt("n", 2)
	plain.Links().AppendEmpty().SetSpanID([8]byte{7: 2})
	require.NoError(t, s.WriteTraces(t.Context(), traces))
	assert.Equal(t, []string{`web|GET /|{"a":"1.5","b":"[\"x\"]"}|["2026-09-07T12:00:00Z"]|[{"n":"2"}]|["0000000000000002"]`},
		storetest.Rows(t, s, "SELECT ServiceName, SpanName, SpanAttributes, Events.Timestamp, Events.Attributes, Links.SpanId FROM otel_traces"))
	assert.Empty(t, storetest.Rows(t, s, "SELECT 1 FROM calls"))
}
