package ingest_test

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/internal/query/figures"
	"github.com/toolspan/toolspan/internal/storage/erase"
	"github.com/toolspan/toolspan/internal/storage/literal"
	"github.com/toolspan/toolspan/internal/storage/rollup"
	"github.com/toolspan/toolspan/internal/storage/schema"
	"github.com/toolspan/toolspan/internal/storage/storetest"
)

type (
	span = spantest.Span
	with = map[string]any
)

const client, proxy = mcpspan.AtClient, mcpspan.AtProxy

func write(t *testing.T, s storetest.Store, spans ...span) {
	t.Helper()
	require.NoError(t, s.WriteTraces(t.Context(), spantest.Traces(spans...)))
}

// scenarios are calls and what they must come to. A span's At is an offset, in nanoseconds, from when its scenario happens.
var scenarios = map[string]struct {
	spans []span
	want  []string
}{
	"parent and child": {[]span{
		{ID: 1, Millis: 90, Position: client}, {ID: 2, Trace: 1, Parent: 1, At: ms(10), Millis: 70, Position: proxy, With: with{mcpspan.SeenBy: "proxy"}},
		{ID: 3, Trace: 1, Parent: 1, At: ms(20), Millis: 50, Outcome: mcpspan.ToolError, With: with{mcpspan.User: "sales"}},
	}, []string{"tool_error|90|50|sales"}},
	"a call that a handler makes": {[]span{
		{ID: 1, Millis: 90}, {ID: 2, Trace: 1, Parent: 1, At: ms(10), Millis: 20, Position: client, Tool: "other"},
	}, []string{"ok|90|90|", "ok|20||"}},
	"a tool-call id, minutes apart": {[]span{
		{ID: 1, Millis: 200_000, Position: client, With: with{mcpspan.ToolCallID: "id", mcpspan.IncludesWait: true}},
		{ID: 2, At: ms(199_000), Millis: 30, With: with{mcpspan.ToolCallID: "id"}},
	}, []string{"ok|30|30|"}},
	"request ids beat nearness": {[]span{
		{ID: 1, Millis: 100, Position: client, With: with{mcpspan.RequestID: "1"}}, {ID: 2, At: ms(5), Millis: 200, Position: client, With: with{mcpspan.RequestID: "2"}},
		{ID: 3, At: ms(1), Millis: 20, With: with{mcpspan.RequestID: "2"}}, {ID: 4, At: ms(6), Millis: 10, With: with{mcpspan.RequestID: "1"}},
	}, []string{"ok|100|10|", "ok|200|20|"}},
	"a nearer partner arrives": {[]span{
		{ID: 1, Millis: 100, Position: client}, {ID: 2, At: ms(1500), Millis: 200, Position: client}, {ID: 3, At: ms(1510), Millis: 20},
	}, []string{"ok|100||", "ok|200|20|"}},
	"too far apart": {[]span{{ID: 1, Millis: 10, Position: client}, {ID: 2, At: ms(2500), Millis: 5}}, []string{"ok|10||", "ok|5|5|"}},
	"pending, then finished": {[]span{
		{ID: 1, Position: client, Outcome: mcpspan.Pending, With: with{mcpspan.Untimed: true}}, {ID: 1, Millis: 60_000, Position: client, Outcome: mcpspan.Cancelled},
		{ID: 2, At: ms(10), Millis: 70_000, Outcome: mcpspan.Error},
	}, []string{"cancelled|60000|70000|"}},
}

func ms(n int64) time.Time { return time.Unix(0, n*1e6) }

// checkScenarios writes every scenario many times over, across midnight, in a random order, with repeats, through several collectors.
func checkScenarios(t *testing.T, collectors ...storetest.Store) {
	random := rand.New(rand.NewPCG(1, 1))
	var spans []span
	var want []string
	for round := range 12 {
		for name, scenario := range scenarios {
			server, base := fmt.Sprint(name, round), uint64(len(want)+1)<<8
			at := spantest.Noon.Add(time.Duration(round%3)*24*time.Hour + 12*time.Hour - 8*time.Millisecond)
			for _, s := range scenario.spans {
				s.Server, s.ID, s.At = server, s.ID+base, at.Add(time.Duration(max(s.At.UnixMilli(), 0))*time.Millisecond)
				if s.Trace != 0 {
					s.Trace, s.Parent = s.Trace+base, s.Parent+base
				}
				if s.With[mcpspan.ToolCallID] != nil {
					s.With = maps.Clone(s.With)
					s.With[mcpspan.ToolCallID] = server
				}
				spans = append(spans, slices.Repeat([]span{s}, 1+random.IntN(2))...)
			}
			for _, row := range scenario.want {
				want = append(want, server+"|"+row)
			}
		}
	}
	random.Shuffle(len(spans), func(i, j int) { spans[i], spans[j] = spans[j], spans[i] })
	var running sync.WaitGroup
	for i, collector := range collectors {
		running.Go(func() {
			for batch := range slices.Chunk(spans[i*len(spans)/len(collectors):(i+1)*len(spans)/len(collectors)], 20) {
				assert.NoError(t, collector.WriteTraces(t.Context(), spantest.Traces(batch...)))
			}
		})
	}
	running.Wait()
	assert.ElementsMatch(t, want, storetest.Rows(t, collectors[0], "SELECT server, outcome, duration_ms, server_ms, user FROM calls"))
	require.NoError(t, rollup.Update(t.Context(), collectors[0].DB))
	assert.Equal(t, []string{strconv.Itoa(len(want))}, storetest.Rows(t, collectors[0], "SELECT sum(calls) FROM tool_hours FINAL"))
}

func TestEachCallCountsOnceInAnyOrder(t *testing.T) {
	t.Parallel()
	dsn := storetest.DSN(storetest.Engine(t), "toolspan")
	checkScenarios(t, storetest.Open(t, dsn), storetest.Open(t, dsn))
}

func TestAPairOfNamesLearntLaterAppliesToEarlierCalls(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	write(t, s, span{ID: 1, Server: "sums", Position: client, Millis: 9}, span{ID: 2, Server: "calculator", Millis: 4})
	assert.Len(t, storetest.Rows(t, s, "SELECT 1 FROM calls"), 2)
	write(t, s, span{ID: 3, Server: "sums", At: spantest.Noon.AddDate(0, 1, 0), Position: proxy, With: with{mcpspan.ServerAlias: "calculator", mcpspan.Method: "initialize"}})
	assert.Equal(t, []string{"calculator|9|4"}, storetest.Rows(t, s, "SELECT server, duration_ms, server_ms FROM calls WHERE method = 'tools/call'"))
}

func TestOddSpansLoseNothing(t *testing.T) {
	t.Parallel()
	s, many := storetest.New(t), with{}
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
	assert.Equal(t, []string{count + "|3|" + count}, storetest.Rows(t, s, "SELECT count(), countIf(duration_ms IS NULL), (SELECT sum(calls) FROM "+figures.Between(time.Time{}, figures.Forever).CallStats()+") FROM calls"))
	assert.Equal(t, []string{"4999"}, storetest.Rows(t, s, "SELECT SpanAttributes['key4999'] AS v FROM otel_traces WHERE v != ''"))
}

func TestEverythingOfASpanIsKept(t *testing.T) {
	t.Parallel()
	s, traces := storetest.New(t), ptrace.NewTraces()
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

func TestRollupsAgreeWithTheCalls(t *testing.T) {
	t.Parallel()
	s, random := storetest.New(t), rand.New(rand.NewPCG(2, 2))
	traces := spantest.Traces(slices.Repeat([]span{{}}, 21_000)...)
	for batch := range 10 {
		id := uint64(batch) << 32
		for _, one := range attr.Spans(traces) {
			id++
			start := spantest.Noon.Add(time.Duration(batch)*time.Hour + time.Duration(random.Int64N(int64(time.Hour))))
			one.SetSpanID(pcommon.SpanID(binary.BigEndian.AppendUint64(nil, id)))
			one.SetStartTimestamp(pcommon.NewTimestampFromTime(start))
			one.SetEndTimestamp(pcommon.NewTimestampFromTime(start.Add(time.Duration(math.Exp(17 + 2*random.NormFloat64())))))
		}
		require.NoError(t, s.WriteTraces(t.Context(), traces))
	}
	from, to := spantest.Noon.Add(10*time.Minute), spantest.Noon.Add(590*time.Minute)
	check := func() {
		exact := strings.Split(storetest.Rows(t, s, fmt.Sprintf("SELECT count(), quantileExact(0.5)(duration_ms), quantileExact(0.99)(duration_ms), max(duration_ms) FROM calls WHERE time >= %s AND time < %s",
			literal.Time(from), literal.Time(to.Add(time.Second))))[0], "|")
		got := strings.Split(storetest.Rows(t, s, "SELECT calls, p50_ms, p99_ms, max_ms FROM ("+figures.PerTool(figures.Between(from, to), "true")+")")[0], "|")
		assert.Equal(t, exact[0], got[0])
		assert.Equal(t, exact[:1], storetest.Rows(t, s, "SELECT sum(calls) FROM "+figures.Between(from, to).CallerStats()))
		assert.Equal(t, []string{strings.Join(got, "|")}, storetest.Rows(t, s, fmt.Sprintf("SELECT %s, round(%s, 3), round(%s, 3), round(%s, 3) FROM %s",
			figures.Calls, figures.Percentile(50), figures.Percentile(99), figures.Max, figures.Between(from, to).ServerStats())))
		for i := range exact {
			a, _ := strconv.ParseFloat(exact[i], 64)
			b, _ := strconv.ParseFloat(got[i], 64)
			assert.InEpsilon(t, a, b, 0.02)
		}
	}
	check()
	require.NoError(t, rollup.Update(t.Context(), s.DB))
	check()
	rows := storetest.Rows(t, s, "SELECT countIf(calls > 1) FROM "+figures.Between(from, to).CallStats())
	assert.Equal(t, []string{"8"}, rows, "the whole hours come from the rollup")
	write(t, s, span{ID: 1 << 60, At: spantest.Noon.Add(3 * time.Hour), Millis: 1e9})
	check()
	require.NoError(t, erase.Remove(t.Context(), s.DB, erase.Before(spantest.Noon.Add(12*time.Minute))))
	check()
}

func TestPercentilesOfFewCallsAreExact(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	spans := []span{{ID: 200, Outcome: mcpspan.Pending, With: with{mcpspan.Untimed: true}}}
	for i := range uint64(100) {
		spans = append(spans, span{ID: i + 1, Millis: float64(i + 1), Outcome: []mcpspan.Outcome{mcpspan.OK, mcpspan.OK, mcpspan.OK, mcpspan.Denied, mcpspan.Answered}[i%5]})
	}
	write(t, s, spans...)
	require.NoError(t, rollup.Update(t.Context(), s.DB))
	assert.Equal(t, []string{"shop|search|101|20|25|50.5|50|95|99|100|"}, storetest.Rows(t, s, figures.PerTool(figures.Between(time.Time{}, figures.Forever), "true")))
}

func exec(t *testing.T, dsn string, statements ...string) {
	options, err := clickhouse.ParseDSN(dsn)
	require.NoError(t, err)
	conn, err := clickhouse.Open(options)
	require.NoError(t, err)
	defer conn.Close()
	for _, statement := range statements {
		require.NoError(t, conn.Exec(t.Context(), statement))
	}
}

func TestMigrationsCanBeInterruptedAndANewerStoreIsLeftAlone(t *testing.T) {
	t.Parallel()
	dsn := storetest.DSN(storetest.Engine(t), "toolspan")
	running := storetest.Open(t, dsn)
	write(t, running, span{ID: 1})
	// As if a first start had been killed part of the way through.
	exec(t, dsn, "TRUNCATE TABLE schema_versions", "DROP VIEW sessions", "DROP TABLE pulses")
	assert.Equal(t, []string{"1|0"}, storetest.Rows(t, storetest.Open(t, dsn), "SELECT count(), (SELECT count() FROM heartbeats) FROM calls"))

	exec(t, dsn, "INSERT INTO schema_versions (version_id, is_applied) SELECT 99, 1", "DROP VIEW sessions")
	require.ErrorIs(t, schema.Migrate(t.Context(), storetest.Connect(t, dsn)), schema.ErrNewer)
	require.ErrorIs(t, running.WriteTraces(t.Context(), spantest.Traces(span{ID: 2})), schema.ErrNewer)
	assert.Equal(t, []string{"1|0"}, storetest.Rows(t, running, "SELECT count(), (SELECT count() FROM system.tables WHERE name = 'sessions') FROM calls"))
}

func TestOldServersAreRefusedClearly(t *testing.T) {
	require.ErrorContains(t, schema.CheckClickHouse("24.8.14.39"), "needs "+schema.OldestClickHouse+" or newer")
	require.NoError(t, schema.CheckClickHouse("26.10.1.1"))
}

func TestEachCallCountsOnceOnTwoShards(t *testing.T) {
	t.Parallel()
	cluster := storetest.NewCluster(t, [2]int{testkit.FreePort(), testkit.FreePort()})
	first := storetest.Open(t, cluster.DSN(0, "toolspan"))
	checkScenarios(t, first, storetest.Open(t, cluster.DSN(1, "toolspan")))
	assert.Equal(t, []string{"2"}, storetest.Rows(t, first, "SELECT uniq(_shard_num) FROM spans"))
}
