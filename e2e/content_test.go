package e2e

import (
	"compress/gzip"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/internal/process/contenttest"
	"github.com/toolspan/toolspan/internal/storage/storetest"
)

const marker = contenttest.Marker

// destination is another collector, which only keeps the bytes that it is sent.
type destination struct {
	url  string
	mu   sync.Mutex
	sent strings.Builder
}

func (w *world) destination() *destination {
	d := new(destination)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := gzip.NewReader(r.Body)
		if !assert.NoError(w, err) {
			return
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		_, _ = io.Copy(&d.sent, body)
	}))
	w.Cleanup(server.Close)
	d.url = server.URL
	return d
}

// await waits until each of some texts has arrived, and returns all that has.
func (d *destination) await(w *world, texts ...string) (sent string) {
	for _, text := range texts {
		w.until(text, func() bool {
			d.mu.Lock()
			defer d.mu.Unlock()
			sent = d.sent.String()
			return strings.Contains(sent, text)
		})
	}
	return sent
}

// wrapTalkative runs a server through wrap that puts the marker wherever it can, with FAILURE after it in the text of each error.
func (w *world) wrapTalkative(flags ...string) {
	message := func(fields object) string {
		fields["jsonrpc"] = "2.0"
		return jsonOf(fields) + "\n"
	}
	meta := object{"progressToken": 1, "traceparent": "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01", "tracestate": "k=" + marker}
	input := message(object{"id": 1, "method": "tools/call", "params": object{"name": "failing", "arguments": object{"a": marker}, "_meta": meta}}) +
		message(object{"id": 2, "method": "resources/list"}) +
		message(object{"id": 3, "method": "resources/read", "params": object{"uri": "file:///" + marker}}) +
		rpcCall(4, "slow", nil) +
		message(object{"method": "notifications/cancelled", "params": object{"requestId": 4, "reason": marker + "FAILURE timed out"}})
	replies := message(object{"method": "notifications/progress", "params": object{"progressToken": 1, "progress": 1, "message": marker}}) +
		message(object{"id": 1, "result": object{"isError": true, "content": []object{{"type": "text", "text": marker + "FAILURE: HTTP 429"}}}}) +
		message(object{"id": 2, "result": object{"resources": []object{{"uri": "file:///" + marker, "name": marker, "description": marker}}}}) +
		message(object{"id": 3, "error": object{"code": -32002, "message": marker + "FAILURE"}})
	script := fmt.Sprintf("cat > /dev/null; echo %s; echo %[1]s >&2; cat %s; exit 1", marker, w.write("replies", replies))
	assert.Equal(w, 1, w.wrapShell(input, script, flags...).code)
}

// markedFiles returns files of spans and of log records that have the marker in every field.
func (w *world) markedFiles() (traces, logs string) {
	records, err := new(plog.JSONMarshaler).MarshalLogs(contenttest.Logs(100).Example(2))
	require.NoError(w, err)
	return w.writeTraces("marked/spans.json", contenttest.Traces(150).Example(2)), w.write("marked/logs.json", string(records))
}

// postFile sends a file of OTLP JSON, which may have a request on each line.
func (w *world) postFile(s *server, signal, path string) {
	requests := []string{w.read(path)}
	if strings.HasSuffix(path, ".jsonl") {
		requests = strings.Split(strings.TrimSpace(requests[0]), "\n")
	}
	for _, body := range requests {
		status, reply := request(w.Context(), http.MethodPost, "http://"+s.http+"/v1/"+signal, []byte(body), "Content-Type", "application/json")
		require.Equal(w, http.StatusOK, status, "%s: %s", path, reply)
	}
}

// feedMarked gives a server the marker by every way in, and last a call of the tool "last".
func (w *world) feedMarked(s *server) {
	traces, logs := w.markedFiles()
	w.postFile(s, "traces", traces)
	w.postFile(s, "logs", logs)
	w.post(s, "/events", object{"type": "code_failed", "server": "shop", "description": marker, "code": marker, "error": marker, marker: 1})
	w.post(s, "/logs/upload", object{"logs": []object{{"timestamp": 1e9, "tool_name": "t", "server": "shop", "error_message": marker, "note": marker}}})
	w.wrapTalkative()
	w.send(s.http, spantest.Traces(spantest.Span{ID: 1, Tool: "last"}))
}

func TestNoMarkerIsLeftAfterAnyPathWithoutContent(t *testing.T) {
	t.Parallel()
	running := storetest.Engine(t)
	newStore := func(t *testing.T, name string) (*world, storetest.Store) {
		dsn := storetest.DSN(running, name)
		return parallel(t).with("TOOLSPAN_CLICKHOUSE=" + dsn), storetest.Open(t, dsn)
	}
	awaitFed := func(w *world) {
		w.await("SELECT tool, error_kind FROM calls WHERE tool IN ('failing', 'last', 'slow') ORDER BY tool", "failing|rate_limit", "last|", "slow|timeout")
		w.await("SELECT uniq(type) FROM events WHERE type = 'code_failed' OR type = 'server.exit' AND server = 'shell'", "2")
	}

	for name, flags := range map[string][]string{
		"no_content":   {"--no-content"},
		"drop_content": {"--config", "yaml:processors::mcp::redaction::drop_content: [sh*/*, claude-code/*]"},
	} {
		t.Run(name, func(t *testing.T) {
			w, store := newStore(t, name)
			w.feedMarked(w.serve(flags...))
			awaitFed(w)
			assert.Empty(t, store.TablesHolding(t, marker))
			testkit.NoFileHolds(t, w.data, marker)
		})
	}

	t.Run("a viewer, and then vacuum", func(t *testing.T) {
		w := parallel(t)
		secret := testkit.Random(1, 24, testkit.Alnum)
		s := w.serve("--config", w.write("viewers.yaml", jsonOf(object{"extensions": object{"web": object{"sign_in": object{
			"proxy": object{"user_header": "X-User", "secret": secret}, "admins": []string{"ops"}, "viewers": []string{"sales"},
		}}}})))
		w.feedMarked(s)
		awaitFed(w)
		// The marked files have a change that quotes the marker only by chance.
		for i, resources := range []string{`[{"uri":"file:///` + marker + `"}]`, `[{"uri":"a:b"}]`} {
			listing := object{"mcp.method.name": "resources/list", "gen_ai.tool.name": nil, "toolspan.list.definitions": resources}
			w.send(s.http, spantest.Traces(spantest.Span{ID: uint64(2 + i), At: time.Now(), Server: "files", With: listing}))
		}
		w.await("SELECT count() FROM definition_changes WHERE server = 'files'", "2")
		pages := []string{"/", "/calls?range=all&method=all", "/calls.csv?range=all&method=all", "/tools?tab=changes&range=all", "/tools?server=shell&tool=failing", "/server?name=shell"}
		for _, view := range []string{"calls", "events", "otel_traces", "definitions", "definition_changes", "model_calls"} {
			pages = append(pages, sqlPage("SELECT * FROM "+view))
		}
		for _, row := range w.rows("SELECT span_id, replace(toString(time), ' ', 'T') || 'Z' FROM calls WHERE server = 'shell' AND failed") {
			id, at, _ := strings.Cut(row, "|")
			pages = append(pages, "/call?"+url.Values{"id": {id}, "at": {at}}.Encode())
		}
		for _, page := range pages {
			for user, seesContent := range map[string]bool{"ops": true, "sales": false} {
				status, text := request(t.Context(), http.MethodGet, "http://"+s.page+page, nil, "X-User", user, "Toolspan-Proxy-Secret", secret)
				assert.Equal(t, http.StatusOK, status, page)
				assert.Equal(t, seesContent, strings.Contains(text, marker), "%s at %s", user, page)
			}
		}

		w.must("store", "vacuum", "--content-only", "--before", time.Now().Format(time.RFC3339Nano))
		for _, view := range storetest.RecordViews {
			assert.NotContains(t, w.must("sql", "--format", "json", "SELECT * FROM "+view), marker, view)
		}
		awaitFed(w)
		testkit.NoFileHolds(t, filepath.Join(w.data, "baseline"), marker)
	})

	t.Run("forward", func(t *testing.T) {
		w := parallel(t).with("TOOLSPAN_TOKEN=t")
		team := w.destination()
		w.feedMarked(w.serve("--forward", team.url, "--send-usage"))
		assert.NotContains(t, team.await(w, "last", "failing", "rate_limit", "The server exited", "Bash"), marker)
	})

	t.Run("otlp", func(t *testing.T) {
		w := parallel(t)
		team := w.destination()
		w.wrapTalkative("--otlp", team.url)
		assert.NotContains(t, team.await(w, "failing", "rate_limit", "The server exited"), marker)
	})
}

func TestSendErrorsAddsTheirTextAlone(t *testing.T) {
	w := parallel(t).with("TOOLSPAN_TOKEN=t")
	check := func(team *destination) {
		sent := team.await(w, marker+"FAILURE: HTTP 429", marker+"FAILURE timed out", "The server exited")
		assert.NotContains(t, strings.ReplaceAll(sent, marker+"FAILURE", ""), marker)
	}
	direct := w.destination()
	w.wrapTalkative("--otlp", direct.url, "--send-errors")
	check(direct)

	forwarded := w.destination()
	w.wrapTalkative()
	w.serve("--forward", forwarded.url, "--send-errors")
	check(forwarded)
	assert.Contains(t, w.fails("serve", "--send-errors"), "need --forward")
}

func (w *world) writeCAST(path string) {
	db, err := sql.Open("sqlite", path)
	require.NoError(w, err)
	defer db.Close()
	_, err = db.ExecContext(w.Context(), `
		CREATE TABLE sessions AS SELECT 's' AS id, '/srv/orchard' AS project, '2026-09-07T12:00:00Z' AS started_at;
		CREATE TABLE agent_runs AS SELECT 1 AS id, 's' AS session_id, 'writer' AS agent, started_at, 'DONE' AS status FROM sessions;
		CREATE TABLE routing_events AS SELECT 1 AS id, 's' AS session_id, started_at AS timestamp, 'pears' AS prompt_preview FROM sessions;
		CREATE TABLE agent_memories AS SELECT 1 AS id, 'pears' AS content, started_at AS updated_at FROM sessions`)
	require.NoError(w, err)
}

func TestImportingWithoutContentEqualsImportingAndRemovingIt(t *testing.T) {
	w := parallel(t)
	w.markedFiles()
	w.writeCAST(filepath.Join(w.home, "marked", "cast.db"))
	cases, err := filepath.Abs("testdata/cases")
	require.NoError(t, err)
	running := storetest.Engine(t)
	views := func(name string, flags ...string) (*world, storetest.Store) {
		dsn := storetest.DSN(running, name)
		own := newWorld(t).with("TOOLSPAN_CLICKHOUSE=" + dsn)
		own.must(append([]string{"import", cases, filepath.Join(w.home, "marked")}, flags...)...)
		return own, storetest.Open(t, dsn)
	}
	_, never := views("never", "--no-content")
	later, removed := views("removed")
	later.must("store", "vacuum", "--content-only", "--before", time.Now().Format(time.RFC3339))

	readAt := regexp.MustCompile(`toolspan.revision[\\":]+\d+`) // CAST's rows say when they were read.
	formats := storetest.Rows(t, never, "SELECT DISTINCT seen_by FROM events")
	assert.Subset(t, formats, []string{"", "cast", "claude_code", "desktop"}, "OTLP's records name no observer")
	for _, view := range storetest.RecordViews {
		rowsOf := func(store storetest.Store) []string {
			return strings.Split(readAt.ReplaceAllString(strings.Join(storetest.Views(t, store, view), "\n"), ""), "\n")
		}
		want := rowsOf(never)
		assert.Greater(t, len(want), 1, view)
		storetest.AssertSame(t, want, rowsOf(removed), view)
	}
}

func TestATeamCountsWhatIsForwardedWithoutContentAsItsLaptopWould(t *testing.T) {
	team := parallel(t)
	central := team.serve()
	feed := func(w *world, flags ...string) {
		for _, folder := range w.cases("claude-code/*/projects", "overlap/*/claude/projects") {
			require.NoError(t, os.CopyFS(filepath.Join(w.home, ".claude", "projects"), os.DirFS(folder)))
		}
		for _, log := range w.cases("desktop/combined-and-per-server/*.log", "desktop/crash-and-restart/*.log", "overlap/*/logs/*.log") {
			require.NoError(t, os.WriteFile(w.desktopLog(filepath.Base(log)), []byte(w.read(log)), 0o600))
		}
		s := w.serve(append(flags, "--alias", "shop=store")...)
		for _, path := range w.cases("otlp/*.json", "overlap/*/*.json*") {
			if _, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces([]byte(w.read(path))); err == nil {
				w.postFile(s, "traces", path)
			}
		}
		traces, logs := w.markedFiles()
		w.postFile(s, "traces", traces)
		w.postFile(s, "logs", logs)
	}
	local := newWorld(t)
	local.wrapTalkative()
	laptop := newWorld(t).with("TOOLSPAN_TOKEN=t")
	require.NoError(t, os.CopyFS(laptop.data, os.DirFS(local.data))) // Both have the same inbox.
	feed(local)
	feed(laptop, "--forward", "http://"+central.http, "--send-usage")

	// A forwarder adds its own user and host to what names none.
	queries := []string{
		"SELECT * EXCEPT (arguments, result, error_message, error_code, user, host) FROM calls",
		"SELECT SpanId, SpanAttributes['toolspan.server.target'], SpanAttributes['toolspan.server.alias_declared'] FROM otel_traces " +
			"WHERE SpanAttributes['toolspan.position'] != ''",
		"SELECT * EXCEPT (project, user) FROM model_calls",
		"SELECT * EXCEPT user FROM agent_runs",
		"SELECT session, calls, failures, model_calls, round(cost_usd, 6) FROM sessions WHERE calls + model_calls > 0",
		"SELECT time, server, kind, change, severity, if(kind = 'resource', '', id) FROM definition_changes",
		"SELECT server, kind, if(kind = 'resource', '', version) FROM definitions",
	}
	local.await("SELECT arraySort(groupUniqArrayArray(seen_by)) FROM calls", `["claude_code","desktop","otlp","wrap"]`)
	local.await("SELECT count() > 0 FROM model_calls WHERE session = 'evening'", "1")
	// The marked files put content in any attribute, and the team must have nothing in its place.
	markedCell := regexp.MustCompile(`[^\t]*` + marker + `[^\t]*`)
	for _, query := range queries {
		sorted := "SELECT formatRowNoNewline('TSV', *) AS row FROM (" + query + ") ORDER BY row"
		assert.EventuallyWithT(t, func(t *assert.CollectT) {
			want := local.rows(sorted)
			assert.NotEmpty(t, want)
			for i, row := range want {
				want[i] = markedCell.ReplaceAllString(row, "")
			}
			storetest.AssertSame(t, want, team.rows(sorted), "the rows")
		}, patience, time.Second, query)
	}
}

// cases returns the files and folders among the cases that match some globs.
func (w *world) cases(globs ...string) (paths []string) {
	for _, glob := range globs {
		found, _ := filepath.Glob(filepath.Join("testdata", "cases", glob))
		require.NotEmpty(w, found, glob)
		paths = append(paths, found...)
	}
	return paths
}
