package query_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/internal/query"
	"github.com/toolspan/toolspan/internal/query/figures"
	"github.com/toolspan/toolspan/internal/storage/storetest"
)

func TestShortcutsForLargeRangesKeepTheAnswer(t *testing.T) {
	opened := storetest.New(t)
	texts := []string{`{"q":"Ripe PEAR, t-12"}`, `{"q":"one\npear"}`, `{"q":"spearmint"}`, `{"q":"梨子 très"}`}
	var spans []spantest.Span
	for n := range 500 {
		spans = append(spans, spantest.Span{ID: uint64(n + 1), At: spantest.Noon.Add(time.Duration(n) * 7 * time.Minute), Millis: float64(n * 7919 % 1009)})
		if n < len(texts) {
			spans[n].With = map[string]any{mcpspan.Arguments: texts[n]}
		}
	}
	require.NoError(t, opened.WriteTraces(t.Context(), spantest.Traces(spans...)))
	count := func(condition string) string {
		return storetest.Rows(t, opened, "SELECT count() FROM calls WHERE "+condition)[0]
	}
	for words, want := range map[string][]string{"Pear": {"3", "2"}, "pear T-12": {"1", "1"}, "梨": {"1", "1"}, "TRÈS": {"1", "1"}, `'\%`: {"0", "0"}} {
		assert.Equal(t, want, []string{count(query.Search(words, true)), count(query.SearchWhole(words))}, words)
	}

	all := figures.Between(time.Time{}, figures.Forever)
	for _, n := range []int{1, 20, 100, 600} {
		for order, shortcut := range map[string]string{"duration_ms": figures.Slowest(all, "true", n), "time": figures.Latest(all, "true", figures.Calls, n)} {
			first := func(condition string) []string {
				return storetest.Rows(t, opened, fmt.Sprintf("SELECT span_id FROM calls WHERE %s ORDER BY %s DESC LIMIT %d", condition, order, n))
			}
			assert.Equal(t, first("true"), first(shortcut), "%d by %s", n, order)
		}
	}
}
