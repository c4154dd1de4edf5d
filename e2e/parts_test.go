package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/internal/storage/storetest"
)

// partsWith returns the folders of the parts that have a column, and whose names match a pattern.
func (w *world) partsWith(column, pattern string) (found []string) {
	lists, _ := filepath.Glob(filepath.Join(w.data, "clickhouse/data/store/*/*", pattern, "columns.txt"))
	for _, list := range lists {
		if columns, _ := os.ReadFile(list); strings.Contains(string(columns), "`"+column+"`") {
			found = append(found, filepath.Dir(list))
		}
	}
	return found
}

// partOfSpans returns the folder of the one part that has a day's spans.
func (w *world) partOfSpans(day time.Time) string {
	found := w.partsWith("arguments", day.Format("20060102")+"_*")
	require.Len(w, found, 1)
	return found[0]
}

func TestADamagedPartIsToldOfAndBlocksNothing(t *testing.T) {
	t.Parallel()
	for name, harm := range map[string]storetest.Harm{"cut": storetest.Cut, "zeros": storetest.Zeros} {
		t.Run(name, func(t *testing.T) {
			w := parallel(t)
			w.must("import", w.writeTraces("sound.json", callsOf(10, spantest.Noon.AddDate(0, 0, -1), "carol")))
			w.must("import", w.writeTraces("harmed.json", spantest.Traces(spantest.Span{ID: 1}, spantest.Span{ID: 2, At: spantest.Noon.Add(time.Minute)})))
			harm.To(t, w.partOfSpans(spantest.Noon), "data.bin")

			s := w.serve()
			w.send(s.http, callsOf(20, spantest.Noon, "bob"))
			w.await("SELECT user, count() FROM calls GROUP BY user ORDER BY user", "bob|1", "carol|1")
			const loss = "2 spans from 2026-09-07 12:00:00 UTC to 2026-09-07 12:01:00 UTC"
			told := w.run("doctor")
			assert.Equal(t, 1, told.code)
			assert.Regexp(t, "FAIL +damage .*"+loss+".*restore a backup.*/detached/", told.stdout)
			status, page := s.get(w, "/calls")
			assert.Equal(t, http.StatusOK, status)
			assert.Contains(t, page, loss)
			assert.Contains(t, w.fails("store", "erase", "--user", "carol"), "/detached/")

			w.await("SELECT sum(lost['spans in damaged parts']) FROM heartbeats", "2")

			assert.Contains(t, w.must("store", "acknowledge"), "Acknowledged 1 ")
			assert.Contains(t, w.must("store", "check"), "every part in use matches")
			assert.NotRegexp(t, "FAIL +(damage|lost)", w.run("doctor").stdout)
			_, page = s.get(w, "/calls")
			assert.NotContains(t, page, loss)
		})
	}
}

func TestACommandAloneGetsPastADamagedPart(t *testing.T) {
	w := parallel(t)
	w.must("import", w.writeTraces("harmed.json", callsOf(10, spantest.Noon, "alice")))
	storetest.Harm(storetest.Zeros).To(t, w.partOfSpans(spantest.Noon), "data.bin")
	done := w.run("sql", "--format", "csv", "SELECT user FROM calls")
	assert.Zero(t, done.code)
	assert.Equal(t, "user\n", done.stdout)
	assert.Contains(t, done.stderr, "A damaged part has taken 3 spans")
}
