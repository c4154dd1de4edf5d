package attr_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/model/attr"
)

func TestTextAndCount(t *testing.T) {
	check := func(value any, text string, count uint64) {
		t.Helper()
		attributes := pcommon.NewMap()
		require.NoError(t, attributes.PutEmpty("key").FromRaw(value))
		assert.Equal(t, text, attr.Text(attributes, "key"))
		assert.Equal(t, count, attr.Count(attributes, "key"))
	}
	check(7, "7", 7)
	check(-7, "-7", 0)
	check(math.MaxInt64, "9223372036854775807", math.MaxInt64)
	check(2.9, "2.9", 2)
	check("12", "12", 12)
	check("1e30", "1e30", 0)
	check("NaN", "NaN", 0)
	check(true, "true", 0)
	check(nil, "", 0)

	assert.Empty(t, attr.Text(pcommon.NewMap(), "absent"))
	assert.Zero(t, attr.Count(pcommon.NewMap(), "absent"))
}

func TestPutReplacesAndFillDoesNot(t *testing.T) {
	attributes := pcommon.NewMap()
	require.NoError(t, attributes.FromRaw(map[string]any{"put": "old", "kept": "old", "blank": ""}))
	attr.Put(attributes, "put", "new")
	attr.Put(attributes, "kept", "")
	attr.Fill(attributes, "kept", "new")
	attr.Fill(attributes, "blank", "new")
	attr.Fill(attributes, "added", "new")
	attr.Fill(attributes, "absent", "")
	assert.Equal(t, map[string]any{"put": "new", "kept": "old", "blank": "new", "added": "new"}, attributes.AsRaw())
}

// batches returns spans and log records from two hosts, each in a scope of its own: x and y from a, and x from b.
func batches() (ptrace.Traces, plog.Logs) {
	traces := ptrace.NewTraces()
	logs := plog.NewLogs()
	add := func(host string, names ...string) {
		spans := traces.ResourceSpans().AppendEmpty()
		spans.Resource().Attributes().PutStr("host", host)
		records := logs.ResourceLogs().AppendEmpty()
		records.Resource().Attributes().PutStr("host", host)
		for _, name := range names {
			spans.ScopeSpans().AppendEmpty().Spans().AppendEmpty().SetName(name)
			records.ScopeLogs().AppendEmpty().LogRecords().AppendEmpty().SetEventName(name)
		}
	}
	add("a", "x", "y")
	add("b", "x")
	return traces, logs
}

func TestAWalkGivesEachItemWithItsResourceAndCanStop(t *testing.T) {
	traces, logs := batches()
	var spans, records []string
	for resource, span := range attr.Spans(traces) {
		spans = append(spans, attr.Text(resource, "host")+span.Name())
	}
	for resource, record := range attr.Records(logs) {
		records = append(records, attr.Text(resource, "host")+record.EventName())
	}
	assert.Equal(t, []string{"ax", "ay", "bx"}, spans)
	assert.Equal(t, []string{"ax", "ay", "bx"}, records)

	visits := 0
	attr.Spans(traces)(func(pcommon.Map, ptrace.Span) bool { visits++; return false })
	attr.Records(logs)(func(pcommon.Map, plog.LogRecord) bool { visits++; return false })
	assert.Equal(t, 2, visits)
}

func TestRemovingLeavesNoEmptyScopeOrResource(t *testing.T) {
	traces, logs := batches()
	attr.RemoveSpans(traces, func(span ptrace.Span) bool { return span.Name() == "x" })
	require.Equal(t, 1, traces.ResourceSpans().Len())
	require.Equal(t, 1, traces.ResourceSpans().At(0).ScopeSpans().Len())
	assert.Equal(t, "y", traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0).Name())

	attr.RemoveRecords(logs, func(record plog.LogRecord) bool { return record.EventName() == "x" })
	require.Equal(t, 1, logs.ResourceLogs().Len())
	require.Equal(t, 1, logs.ResourceLogs().At(0).ScopeLogs().Len())
	assert.Equal(t, "y", logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0).EventName())
}
