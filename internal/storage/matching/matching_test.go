package matching_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/internal/storage/rollup"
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
		for _, name := range slices.Sorted(maps.Keys(scenarios)) {
			scenario := scenarios[name]
			server := fmt.Sprint(name, round)
			base := uint64(len(want)+1) << 8
			at := spantest.Noon.Add(time.Duration(round%3)*24*time.Hour + 12*time.Hour - 8*time.Millisecond)
			for _, s := range scenario.spans {
				s.Server = server
				s.ID += base
				s.At = at.Add(time.Duration(max(s.At.UnixMilli(), 0)) * time.Millisecond)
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

func TestEachCallCountsOnceOnTwoShards(t *testing.T) {
	t.Parallel()
	cluster := storetest.NewCluster(t, [2]int{testkit.FreePort(), testkit.FreePort()})
	first := storetest.Open(t, cluster.DSN(0, "toolspan"))
	checkScenarios(t, first, storetest.Open(t, cluster.DSN(1, "toolspan")))
	assert.Equal(t, []string{"2"}, storetest.Rows(t, first, "SELECT uniq(_shard_num) FROM spans"))
}
