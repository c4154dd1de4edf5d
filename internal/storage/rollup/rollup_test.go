package rollup_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/internal/query/figures"
	"github.com/toolspan/toolspan/internal/storage/erase"
	"github.com/toolspan/toolspan/internal/storage/literal"
	"github.com/toolspan/toolspan/internal/storage/rollup"
	"github.com/toolspan/toolspan/internal/storage/storetest"
)

type (
	span = spantest.Span
	with = map[string]any
)

func write(t *testing.T, s storetest.Store, spans ...span) {
	t.Helper()
	require.NoError(t, s.WriteTraces(t.Context(), spantest.Traces(spans...)))
}

func TestRollupsAgreeWithTheCalls(t *testing.T) {
	t.Parallel()
	s := storetest.New(t)
	random := rand.New(rand.NewPCG(2, 2))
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
	from := spantest.Noon.Add(10 * time.Minute)
	to := spantest.Noon.Add(590 * time.Minute)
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
