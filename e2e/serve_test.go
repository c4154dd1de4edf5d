package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/internal/source/desktoplog"
	"github.com/toolspan/toolspan/internal/storage/storetest"
)

func TestErrorsSayWhatToDo(t *testing.T) {
	w := parallel(t)
	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	assert.Contains(t, w.fails(newServer("--otlp-http", taken.Addr().String()).flags...), "choose another with --otlp-http")
	assert.Contains(t, w.fails(newServer("--otlp-http", "0.0.0.0:1").flags...), "no authentication")
	assert.Contains(t, w.fails("tools", "--data-dir", filepath.Join(w.write("file", ""), "data")), "--data-dir")
	assert.Contains(t, w.with("CHDB_LIB_PATH=", "PATH=").fails("tools"), "Install npm")
	assert.Contains(t, w.with("CHDB_LIB_PATH="+w.write("not-a-library", "text")).fails("tools"), "cannot load")
	assert.Contains(t, w.fails("tools", "--since", "yesterday"), "such as 24h")
	assert.Contains(t, w.fails("tool"), "Did you mean")
	assert.Contains(t, w.fails("serve", "--config", w.write("bad.yaml", "processors: {mcp: {redaction: {patterns: {x: '('}}}}")), "patterns::x")
	assert.Contains(t, w.fails("import", w.write("notes.txt", "milk, eggs")), "not a Claude")
	said := w.fails("tools", "--clickhouse", "clickhouse://me:hunter2@"+freeAddress())
	assert.Contains(t, said, "connecting to ClickHouse")
	assert.NotContains(t, said, "hunter2")
	w.serve()
	assert.Contains(t, w.fails(newServer().flags...), "already running")
}

func TestSmallCommands(t *testing.T) {
	w := parallel(t)
	assert.Regexp(t, `^toolspan \S+ \(go`, w.must("version"))
	assert.Contains(t, w.must("completion", "bash"), "__toolspan_")
	assert.Contains(t, w.must("__complete", "sql", "--format", ""), "csv")
}

func TestSQLOnlyReadsAndKeepsTextAsText(t *testing.T) {
	w := parallel(t)
	for _, query := range []string{
		"DROP TABLE spans", "INSERT INTO logs (body) VALUES ('x')", "SELECT * FROM file('" + w.write("private", "x") + "', 'LineAsString')",
		"SELECT * FROM url('http://" + freeAddress() + "', 'LineAsString')", "SELECT 1 SETTINGS readonly = 0",
	} {
		assert.Regexp(t, "readonly|is not allowed here", w.fails("sql", query), query)
	}
	const query = `SELECT '=1+1' AS text, '\x1b[2J' AS escape, -3 AS number, 0 / 0 AS nan, NULL AS nothing, [1, 2] AS list, toUInt64(18446744073709551615) AS big, 'a?b@c $1' AS marks`
	assert.JSONEq(t, `[{"text":"=1+1","escape":"\u001b[2J","number":-3,"nan":null,"nothing":null,"list":[1,2],"big":18446744073709551615,"marks":"a?b@c $1"}]`, w.must("sql", query, "--format", "json"))
	assert.Equal(t, "text,escape,number,nan,nothing,list,big,marks\n'=1+1,\\x1b[2J,-3,,,\"[1,2]\",18446744073709551615,a?b@c $1\n", w.must("sql", query, "--format", "csv"))
	assert.NotContains(t, w.must("sql", query), "\x1b")
}

func TestEngineIsRestartedAndGoesWithItsParent(t *testing.T) {
	w := parallel(t)
	s := w.serve()
	first := childOf(s.Process.Pid)
	require.NotZero(t, first)
	require.NoError(t, syscall.Kill(first, syscall.SIGKILL))
	w.send(s.http, spantest.Traces(spantest.Span{ID: 1}))
	w.await("SELECT count() FROM calls", "1")

	second := childOf(s.Process.Pid)
	require.NotContains(t, []int{0, first}, second)
	s.signal(syscall.SIGKILL)
	w.until("the engine's end", func() bool { return !alive(second) })
	assert.Equal(t, []string{"1"}, w.rows("SELECT count() FROM calls"))

	require.NoError(t, filepath.WalkDir(w.data, func(path string, entry os.DirEntry, err error) error {
		if info, _ := entry.Info(); info != nil && info.Mode().Type() != os.ModeSymlink {
			assert.Zero(t, info.Mode().Perm()&0o077, "%s is open to other users", path)
		}
		return err
	}))
}

func TestASignalStopsServeCleanly(t *testing.T) {
	w := parallel(t)
	for id, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGTERM} {
		s := w.serve()
		w.send(s.http, spantest.Traces(spantest.Span{ID: uint64(id + 1)}))
		s.signal(signal)
		assert.Zero(t, s.ProcessState.ExitCode())
		assert.NotContains(t, s.said(), "signal received")
	}
}

func TestExternalClickHouseAndThePrintedConfig(t *testing.T) {
	w := parallel(t)
	dsn := storetest.DSN(storetest.Engine(t), "team")
	s := newServer("--clickhouse", dsn, "--no-content")
	printed := w.must(append(s.flags, "--print-config")...)
	assert.NotContains(t, printed, dsn)

	s.flags = []string{"--config", w.write("printed.yaml", printed)}
	external := w.with("TOOLSPAN_CLICKHOUSE=" + dsn)
	external.start(s)
	w.send(s.http, spantest.Traces(spantest.Span{ID: 1, With: object{"gen_ai.tool.call.arguments": `{"q":"private"}`}}))
	external.await("SELECT currentDatabase(), arguments, request_bytes FROM calls", "team||15")
	assert.Contains(t, w.fails("tools"), "--clickhouse")
	assert.NoDirExists(t, filepath.Join(w.data, "clickhouse"))
}

func desktopLine(second int, message string) string {
	return fmt.Sprintf("2026-09-07T12:%02d:%02d.000Z [pantry] [info] %s { metadata: undefined }\n", second/60, second%60, strings.TrimSpace(message))
}

func (w *world) desktopLog(name string) string {
	dir := desktoplog.Directories(runtime.GOOS, func(name string) string { return map[string]string{"HOME": w.home}[name] })[0]
	require.NoError(w, os.MkdirAll(dir, 0o700))
	return filepath.Join(dir, name)
}

func (w *world) appendTo(path string, lines ...string) {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	require.NoError(w, err)
	_, err = file.WriteString(strings.Join(lines, ""))
	require.NoError(w, err)
	require.NoError(w, file.Close())
}

func TestDesktopLogsAreFollowedThroughRestartRotationAndTruncation(t *testing.T) {
	w := parallel(t)
	live := w.desktopLog("mcp-server-pantry.log")
	secret := testkit.Token(2)
	ask := func(second, id int) string {
		return desktopLine(second, "Message from client: "+rpcCall(id, fmt.Sprint("tool", id), object{"note": secret}))
	}
	answer := func(second, id int) string { return desktopLine(second, "Message from server: "+rpcResult(id, "fine")) }
	const calls = "SELECT tool, outcome, duration_ms FROM calls ORDER BY time"
	w.appendTo(live, ask(0, 1), answer(1, 1), ask(2, 2))
	w.appendTo(w.desktopLog("mcp-server-private.log"), strings.ReplaceAll(ask(0, 9), "pantry", "private"))
	s := w.serve("--exclude", "*private*")
	assert.Contains(t, s.said(), filepath.Dir(live))
	w.await(calls, "tool1|ok|1000", "tool2|pending|")

	s.stop()
	testkit.NoFileHolds(t, w.data, secret)
	w.appendTo(live, answer(5, 2), ask(6, 3))
	require.NoError(t, os.Rename(live, w.desktopLog("mcp-server-pantry1.log")))
	w.appendTo(live, answer(10, 3))
	w.start(s)
	w.await(calls, "tool1|ok|1000", "tool2|ok|3000", "tool3|ok|4000")

	require.NoError(t, os.Truncate(live, 0))
	w.appendTo(live, desktopLine(20, "Initializing server..."), "Error: Cannot find module 'left-pad'\n", desktopLine(21, "Server transport closed"),
		desktopLine(30, `Message from client: method="tools/call" id=5 params`), desktopLine(31, "Message from server: id=5 result(1 blocks)"))
	w.await(calls, "tool1|ok|1000", "tool2|ok|3000", "tool3|ok|4000", "|answered|1000")
	w.await("SELECT type, description FROM events ORDER BY time",
		"server.start|Initializing server...", "server.stderr|Error: Cannot find module 'left-pad'", "server.exit|Server transport closed")
	assert.Contains(t, w.run("tools").stderr, "toolspan wrap")
}

func TestImportTakesFilesAsPeopleSaveThem(t *testing.T) {
	w := parallel(t)
	document := func(id uint64) string {
		return w.read(w.writeTraces("scratch", spantest.Traces(spantest.Span{ID: id})))
	}
	w.write("in/lines.jsonl", "\uFEFF"+document(1)+"\r\n\r\n"+document(2)[:90]+"\r\n"+document(3)+"\r\n")
	utf16 := "\xff\xfe"
	for _, c := range []byte(document(4)) {
		utf16 += string([]byte{c, 0})
	}
	w.write("in/powershell.json", utf16)
	w.write("in/pretty.json", strings.ReplaceAll(document(5), `,"`, ",\n  \""))
	w.write("in/notes.txt", "milk, eggs")
	said := w.fails("import", filepath.Join(w.home, "in"))
	assert.Contains(t, said, "lines.jsonl:3: ")
	assert.Contains(t, said, "Skipped")
	assert.Equal(t, []string{"1", "3", "4", "5"}, w.rows("SELECT right(SpanId, 1) AS id FROM otel_traces ORDER BY id"))
}
