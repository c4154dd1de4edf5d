package e2e

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/spantest"
)

// diskUse leaves out the room that the engine holds for removals, which has no data.
func (w *world) diskUse() (total int64) {
	require.NoError(w, filepath.WalkDir(w.data, func(_ string, entry fs.DirEntry, err error) error {
		if info, _ := entry.Info(); info != nil && !info.IsDir() && info.Name() != "reserve" {
			total += info.Size()
		}
		return err
	}))
	return total
}

// aged returns calls of some ages in days, each with content that does not compress.
func aged(each int, days ...int) (spans []spantest.Span) {
	for _, age := range days {
		for range each {
			id := uint64(len(spans) + 1)
			spans = append(spans, spantest.Span{ID: id, At: time.Now().Add(-time.Duration(age)*24*time.Hour - time.Minute), Tool: fmt.Sprint("day", age), With: object{
				mcpspan.Arguments: fmt.Sprintf(`{"words":%q}`, testkit.Random(id, 4000, "abcdefghijklmnop ")), mcpspan.ResourceURI: "file:///notes", mcpspan.ProtocolVersion: "yes",
			}})
		}
	}
	return spans
}

func TestVacuumFreesTheDiskForGood(t *testing.T) {
	w := parallel(t)
	file := w.writeTraces("history.json", spantest.Traces(aged(500, 30, 7, 3, 0)...))
	w.must("import", file)
	assert.Equal(t, "calls|2000", barred(w.must("store", "stats", "--format", "json"))[0][:10])
	assert.Contains(t, w.must("store", "vacuum", "--before", "7d", "--dry-run"), "Would delete 1000 spans")
	assert.Contains(t, w.fails("store", "vacuum", "--before", "2100-01-01"), "future")
	before := w.diskUse()
	assert.Contains(t, w.must("store", "vacuum", "--before", "7d"), "Deleted 1000 spans")
	w.must("store", "vacuum", "--before", "1d", "--content-only")
	assert.Less(t, w.diskUse(), before/2)
	for range 2 {
		assert.Equal(t, []string{"day0|500|500", "day3|500|0"}, w.rows("SELECT tool, count(), countIf(arguments != '') FROM calls GROUP BY tool ORDER BY tool"))
		assert.Equal(t, []string{"1000|500"}, w.rows("SELECT countIf(SpanAttributes['mcp.protocol.version'] = 'yes'), countIf(SpanAttributes['mcp.resource.uri'] != '') FROM otel_traces"))
		assert.Equal(t, []string{"1000|1000"}, w.rows("SELECT (SELECT sum(calls) FROM tool_hours FINAL), (SELECT sum(calls) FROM caller_hours FINAL)"))
		w.must("import", file)
	}
}

func TestRetention(t *testing.T) {
	w := parallel(t)
	traces := spantest.Traces(aged(1, 40, 10, 0)...)
	w.must("import", w.writeTraces("history.json", traces))
	s := w.serve("--retention", "30d", "--content-retention", "7d")
	const calls = "SELECT tool, arguments != '' FROM calls ORDER BY time"
	w.await(calls, "day10|0", "day0|1")
	w.send(s.http, traces)
	w.send(s.http, spantest.Traces(spantest.Span{ID: 9, At: time.Now(), Tool: "late"}))
	w.await(calls, "day10|0", "day0|1", "late|0")
}

func TestExportEraseBackUpAndRestore(t *testing.T) {
	w := parallel(t)
	const leaver = "departed-colleague"
	session := &transcript{session: "hers", at: spantest.Noon}
	w.write("in/hers.jsonl", session.prompt("her own words")+session.respond("1", "claude-sonnet-5", 1, "", words("a")))
	w.writeTraces("in/spans.json", spantest.Traces(
		spantest.Span{ID: 11, Position: mcpspan.AtClient, With: object{mcpspan.Arguments: `"seen by her client, which names no one"`}},
		spantest.Span{ID: 12, Trace: 11, Parent: 11, With: object{mcpspan.User: leaver, mcpspan.SessionID: "hers"}},
		spantest.Span{ID: 13, Tool: "shared", With: object{mcpspan.User: leaver, mcpspan.SessionID: "everyone"}},
		spantest.Span{ID: 14, Tool: "shared", With: object{mcpspan.User: "support", mcpspan.SessionID: "everyone"}},
	))
	w.must("import", "in")
	s := w.serve()
	exported := gjson.Parse(w.must("store", "export", "--user", leaver))
	assert.Equal(t, `[2,1,"her own words"]`, exported.Get(`[calls.#,model_calls.#,events.0.description]`).Raw)
	w.must("store", "backup", "backup.zip")
	assert.Contains(t, w.fails("store", "backup", "backup.zip"), "exists")

	assert.Contains(t, w.fails("store", "erase", "--user", ""), "empty")
	assert.Contains(t, w.must("store", "erase", "--user", leaver, "--dry-run"), "Would delete 5 spans, 2 events")
	w.must("store", "erase", "--user", leaver)
	const left = "SELECT (SELECT groupArray(user) FROM calls), (SELECT count() FROM otel_traces), (SELECT count() FROM events), (SELECT count() FROM model_calls), (SELECT groupArray(session) FROM sessions)"
	for _, attempt := range [][]string{{"version"}, {"import", "in"}, {"store", "restore", "backup.zip"}} {
		w.must(attempt...)
		assert.Equal(t, []string{`["support"]|1|0|0|["everyone"]`}, w.rows(left), attempt)
	}
	w.send(s.http, spantest.Traces(spantest.Span{ID: 15, At: time.Now().Add(time.Second), With: object{mcpspan.User: leaver}}))
	w.await("SELECT count() FROM calls", "2")

	elsewhere := newWorld(t)
	assert.Contains(t, elsewhere.fails("store", "restore", elsewhere.write("not.zip", "text")), "reading the backup")
	for range 2 {
		elsewhere.must("store", "restore", filepath.Join(w.home, "backup.zip"))
		assert.Equal(t, []string{"3|3|1|0.01001"}, elsewhere.rows("SELECT (SELECT count() FROM calls), (SELECT sum(calls) FROM tool_hours FINAL), count(), round(sum(cost_usd), 6) FROM model_calls"))
	}
}

// Each table has its own statement for each removal, which runs only if it has a row to remove.
func TestEveryKindOfRecordCanBeRemoved(t *testing.T) {
	for name, check := range map[string]struct {
		command, left string
	}{
		"all":     {"vacuum --before 1s", "(SELECT count() FROM spans) + (SELECT count() FROM logs) + (SELECT count() FROM usage) + (SELECT count() FROM runs) + (SELECT count() FROM listings WHERE session != '')"},
		"content": {"vacuum --before 1s --content-only", "(SELECT count() FROM calls WHERE arguments != '' OR result != '') + (SELECT count() FROM model_calls WHERE project LIKE '%/%')"},
		"user":    {"erase --user sales", "(SELECT count() FROM listings WHERE user = 'sales' OR session = 'theirs') + (SELECT count() FROM calls WHERE user = 'sales')"},
	} {
		t.Run(name, func(t *testing.T) {
			w := parallel(t)
			listing := spantest.Span{ID: 1, With: object{mcpspan.Method: "tools/list", mcpspan.Definitions: `[{"name":"search"}]`, mcpspan.User: "sales", mcpspan.SessionID: "theirs"}}
			cases, _ := filepath.Abs("testdata/cases")
			w.must("import", cases+"/desktop/plain-2025", cases+"/claude-code/background-agents", w.writeTraces("list.json", spantest.Traces(listing)))
			before := w.rows("SELECT count() FROM definitions")
			assert.NotEqual(t, []string{"0"}, w.rows("SELECT "+check.left))
			w.must(append([]string{"store"}, strings.Fields(check.command)...)...)
			assert.Equal(t, []string{"0"}, w.rows("SELECT "+check.left))
			assert.Equal(t, before, w.rows("SELECT count() FROM definitions"))
		})
	}
}
