//go:build sample

package e2e

import (
	"database/sql"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/toolspan/toolspan/internal/deliver/spool"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/spantest"
)

var (
	releasedBinary = flag.String("released", "", "the program of the release whose sample is to be written")
	releaseName    = flag.String("release", "", "that release's name")
)

// TestWriteReleaseSample has a released program write some of each stored format, and saves it for release_test.go.
func TestWriteReleaseSample(t *testing.T) {
	require.NotEmpty(t, *releaseName, "give -release NAME and -released PROGRAM")
	toolspan = *releasedBinary
	require.NoError(t, os.Mkdir(sampleHome, 0o700))
	t.Cleanup(func() { _ = os.RemoveAll(sampleHome) })
	w := worldAt(t, sampleHome)

	w.sampleImports()
	w.sampleServing()
	w.must("store", "backup", "backup.zip")
	w.saveAnswers("stored", w)
	w.sampleBacklog()
	w.write(".cursor/mcp.json", sampleClientConfig)
	w.must("attach")
	w.write("config.yaml", w.must("serve", "--print-config", "--otlp-grpc", "off", "--activity", "off", "--page", "off"))
	for _, program := range []string{"data/bin", "laptop/data/bin"} {
		require.NoError(t, os.RemoveAll(filepath.Join(w.home, program)))
	}

	// The release itself says what its backlog should come to.
	scratch := filepath.Join(t.TempDir(), "sample.tar.gz")
	require.NoError(t, tool(w.home, "tar", "-czf", scratch, "."))
	drained := unpackSample(t, scratch)
	drained.serve()
	drained.awaitEmptyBacklog()
	w.saveAnswers("drained", drained)

	sample, err := filepath.Abs(filepath.Join(releasesFolder, *releaseName+".tar.gz"))
	require.NoError(t, err)
	require.NoError(t, tool(w.home, "tar", "-czf", sample, "."))
}

func (w *world) saveAnswers(stage string, from *world) {
	for name, command := range sampleQuestions() {
		w.write(filepath.Join("answers", stage, name+".json"), from.must(command...))
	}
}

// sampleImports fills the store from files, which stay in the sample so that they can be imported again.
func (w *world) sampleImports() {
	for _, name := range []string{"desktop/plain-2025", "claude-code/background-agents", "claude-code/tool-failures"} {
		require.NoError(w, os.CopyFS(filepath.Join(w.home, "imported", name), os.DirFS(filepath.Join("testdata", "cases", name))))
	}
	w.writeTraces("imported/spans.json", spantest.Traces(
		spantest.Span{Tool: "no id", Millis: 3, With: object{mcpspan.ServerVersion: "0.9"}},
		spantest.Span{ID: 1, Millis: 90, Position: mcpspan.AtClient, Tool: "seen twice", With: object{mcpspan.Arguments: `{"q":"pears"}`}},
		spantest.Span{ID: 2, Trace: 1, Parent: 1, Millis: 50, Tool: "seen twice", With: object{mcpspan.User: "support"}},
		spantest.Span{ID: 3, Tool: "erased", With: object{mcpspan.User: "leaver"}},
	))
	w.write("imported/export.json", claudeExport("stored"))
	w.sampleCAST(filepath.Join(w.home, "imported", "cast.db"))
	w.must("import", "imported")
	w.must("store", "erase", "--user", "leaver")
	w.must("prices", "apply", w.write("prices.yaml", w.must("prices", "template")))
}

// claudeExport returns a tool's result as Claude Code's own export reports it, in OTLP JSON.
func claudeExport(session string) string {
	logs := plog.NewLogs()
	record := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
	record.SetTimestamp(pcommon.NewTimestampFromTime(spantest.Noon))
	record.Body().SetStr("claude_code.tool_result")
	_ = record.Attributes().FromRaw(object{
		"event.name": "tool_result", "tool_name": "mcp__shop__exported", "tool_use_id": "toolu_" + session,
		"success": "true", "duration_ms": "900", "session.id": session,
	})
	data, _ := new(plog.JSONMarshaler).MarshalLogs(logs)
	return string(data)
}

func (w *world) sampleCAST(path string) {
	db, err := sql.Open("sqlite", path)
	require.NoError(w, err)
	defer db.Close()
	_, err = db.ExecContext(w.Context(), `CREATE TABLE sessions (id TEXT, project TEXT, started_at TEXT);
		CREATE TABLE agent_runs (id INTEGER PRIMARY KEY, session_id TEXT, agent TEXT, started_at TEXT, ended_at TEXT, status TEXT, cost_usd REAL);
		INSERT INTO sessions VALUES ('only-cast', 'orchard', '2026-09-07T12:00:00Z');
		INSERT INTO agent_runs VALUES (1, 'only-cast', 'writer', '2026-09-07T12:00:00Z', '2026-09-07T12:00:05Z', 'BLOCKED', 0.25)`)
	require.NoError(w, err)
}

// wrapCalculator records a server that says its version, lists one tool, and answers a call of it.
func (w *world) wrapCalculator(version, description string) {
	message := func(id int, key string, value any) string {
		return jsonOf(object{"jsonrpc": "2.0", "id": id, key: value}) + "\n"
	}
	requests := message(1, "method", "initialize") + message(2, "method", "tools/list") + rpcCall(3, "add", object{"a": 1})
	replies := message(1, "result", object{"serverInfo": object{"name": "shell", "version": version}}) +
		message(2, "result", object{"tools": []any{toolDefinition("add", description)}}) + rpcResult(3, "2")
	script := `for line in 1 2 3; do read -r _; sed -n "${line}p" ` + w.write("replies", replies) + "; done"
	require.Zero(w, w.wrapShell(requests, "sleep 0.2; "+script).code)
}

// sampleServing leaves bookmarks with open requests, a baseline, an accepted change, tokens, and a laptop that has joined.
func (w *world) sampleServing() {
	// A bookmark knows a file by its first and last kilobyte, and the open requests stand between those.
	padding := strings.Repeat("x", 1100)
	w.write(sampleDesktopLog, desktopLine(0, padding)+desktopLine(1, "Message from client: "+rpcCall(7, "left-open", nil))+desktopLine(2, padding))
	session := &transcript{session: "followed", at: spantest.Noon}
	w.write(sampleTranscript, session.prompt(padding)+
		session.respond("open", "claude-sonnet-5", 3, "tool_use", toolUse("toolu_open", "mcp__shop__left-open", nil))+
		session.respond("after", "claude-sonnet-5", 3, "", words(padding)))
	w.wrapCalculator("1.0.0", "Adds.")
	w.wrapCalculator("1.1.0", "Adds two numbers.")
	s := w.serve()
	status, _ := request(w.Context(), http.MethodPost, "http://"+s.activity+"/events",
		[]byte(`{"type":"code_executed","server":"notebook","session_id":"activity","timestamp":"2026-09-07T12:00:00Z"}`))
	require.Equal(w, http.StatusOK, status)
	w.await("SELECT tool, count() FROM calls WHERE tool IN ('add', 'left-open') GROUP BY tool ORDER BY tool", "add|2", "left-open|2")
	w.awaitEmptyBacklog()
	w.must("drift", "accept", "--all")
	s.stop()

	w.write("revoked.token", w.token("former"))
	w.must("token", "revoke", "former")
	token := w.token("sales")
	team := w.serve("--shared")
	laptop := worldAt(w, filepath.Join(w.home, "laptop"))
	// The real service manager must stay out of it.
	require.NoError(w, os.Chmod(laptop.write("bin/systemctl", "#!/bin/sh\nexit 1\n"), 0o700))
	laptop = laptop.with("PATH="+filepath.Join(laptop.home, "bin")+":"+os.Getenv("PATH"), "TOOLSPAN_TOKEN="+token)
	laptop.must("join", "http://"+team.http)
	forwarder := int(gjson.Get(w.read(filepath.Join(laptop.data, "serve.json")), "PID").Int())
	team.stop()
	laptop.wrapShell(rpcCall(1, "while-away", nil), "read -r _; echo '"+rpcResult(1, "x")+"'")
	w.until("the forwarder's spool", func() bool { return spool.Backlog(filepath.Join(laptop.data, "spool", "forward", "traces")) > 0 })
	require.NoError(w, syscall.Kill(forwarder, syscall.SIGTERM))
	w.until("the forwarder's end", func() bool { return !alive(forwarder) })
}

// sampleBacklog leaves spans and log records in the exporter's spool, and a call in the inbox.
func (w *world) sampleBacklog() {
	settings := w.read(filepath.Join(w.data, "serve.json"))
	session := &transcript{session: "spooled", at: spantest.Noon.Add(time.Hour)}
	w.write(".claude/projects/p/spooled.jsonl", session.prompt("look it up")+
		session.respond("spooled", "claude-sonnet-5", 9, "tool_use", toolUse("toolu_s", "mcp__shop__spooled", nil))+session.result("toolu_s", "found"))
	promptOnly := &transcript{session: "prompt-only", at: spantest.Noon.Add(2 * time.Hour)}
	w.write(".claude/projects/p/prompt-only.jsonl", promptOnly.prompt("hello"))
	w.wrapCalculator("1.2.0", "Adds two numbers.")
	s := w.serve("--clickhouse", "clickhouse://"+freeAddress())
	status, _ := request(w.Context(), http.MethodPost, "http://"+s.http+"/v1/logs", []byte(claudeExport("spooled")), "Content-Type", "application/json")
	require.Equal(w, http.StatusOK, status)
	w.until("the files to be read", func() bool {
		return spool.Backlog(filepath.Join(w.data, "inbox")) == 0 && strings.Contains(w.read(filepath.Join(w.data, "bookmarks", "claudecode.json")), "spooled")
	})
	s.stop()
	w.write("data/serve.json", settings)
	w.wrapCalculator("1.3.0", "Adds two numbers.")
}
