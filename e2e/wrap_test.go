package e2e

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolspan/toolspan/internal/base/testkit"
)

func rpcCall(id int, tool string, arguments any) string {
	return jsonOf(object{"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": object{"name": tool, "arguments": arguments}}) + "\n"
}

func rpcResult(id int, text string) string {
	return jsonOf(object{"jsonrpc": "2.0", "id": id, "result": object{"content": []any{object{"type": "text", "text": text}}}}) + "\n"
}

func (w *world) wrapShell(input, script string, flags ...string) result {
	cmd := w.program(toolspan, append(append([]string{"wrap", "--name", "shell"}, flags...), "--", "sh", "-c", script)...)
	cmd.Stdin = strings.NewReader(input)
	return w.finish(cmd)
}

func TestWrapPassesAnyBytesInAnyChunksAtOnce(t *testing.T) {
	w := parallel(t)
	cmd := w.program(toolspan, "wrap", "--", "cat")
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	pieces := rapid.OneOf(rapid.SliceOf(rapid.Byte()), rapid.Map(rapid.SampledFrom([]string{
		"\n", "\r\n", "\xff\xfe", `"`, `\`, "[", "{", rpcCall(1, "a", nil), rpcResult(1, "x"), "[" + rpcCall(2, "b", nil) + "]", strings.Repeat("x", 30_000),
	}), func(s string) []byte { return []byte(s) }))
	testkit.Check(t, func(t *rapid.T) {
		rest := bytes.Join(rapid.SliceOfN(pieces, 1, 8).Draw(t, "pieces"), nil)
		for len(rest) > 0 {
			// Each chunk must come back before the next is sent, so nothing may wait for the end of a line.
			chunk := rest[:rapid.IntRange(1, min(len(rest), 32<<10)).Draw(t, "size")]
			rest = rest[len(chunk):]
			_, err := in.Write(chunk)
			require.NoError(t, err)
			back := make([]byte, len(chunk))
			_, err = io.ReadFull(out, back)
			require.NoError(t, err)
			require.Equal(t, chunk, back)
		}
	})
	require.NoError(t, in.Close())
	require.NoError(t, cmd.Wait())
}

func TestWrapRecordsAHundredMegabyteLine(t *testing.T) {
	w := parallel(t)
	reply := rpcResult(1, strings.Repeat("many words ", 100<<20/11))
	done := w.wrapShell(rpcCall(1, "dump", nil), "read -r _; cat "+w.write("reply", reply))
	assert.Equal(t, sha256.Sum256([]byte(reply)), sha256.Sum256([]byte(done.stdout)))
	w.serve()
	w.await("SELECT outcome, response_bytes, length(result) <= 16384, isValidJSON(result) FROM calls", fmt.Sprintf("ok|%d|1|1", len(reply)-1))
}

func TestWrapRecordsBatchesStrayOutputAndACrash(t *testing.T) {
	w := parallel(t)
	secret := testkit.Token(1)
	batch := "[" + strings.TrimSpace(rpcCall(1, "first", object{"key": secret})) + "," + strings.TrimSpace(rpcCall(2, "second", nil)) + "]\n"
	done := w.wrapShell(batch, "read -r _; echo starting up; echo '["+strings.TrimSpace(rpcResult(1, "fine"))+"]'; echo 'login failed for "+secret+"' >&2; exit 3")
	assert.Equal(t, 3, done.code)
	assert.Equal(t, "login failed for "+secret+"\n", done.stderr)
	testkit.NoFileHolds(t, w.data, secret)
	w.serve()
	w.await("SELECT tool, outcome, error_message FROM calls ORDER BY tool", "first|ok|", "second|disconnected|The server exited with code 3")
	w.await("SELECT type, description FROM events WHERE type != 'server.start' ORDER BY type",
		"server.exit|The server exited with code 3", "server.stderr|login failed for [REDACTED:github-token]", "server.stdout|starting up")
}

func TestWrapShowsARunningCallAndThenItsEnd(t *testing.T) {
	w := parallel(t)
	w.serve()
	cmd := w.program(toolspan, "wrap", "--name", "slow", "--", "sh", "-c", "read -r _; read -r _; echo '"+rpcResult(1, "done")+"'")
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	w.background(cmd)
	fmt.Fprint(in, rpcCall(1, "think", nil))
	w.await("SELECT outcome, duration_ms FROM calls", "pending|")
	fmt.Fprintln(in)
	w.await("SELECT outcome, duration_ms > 1000 FROM calls", "ok|1")
}

func TestWrapEndsAsItsServerDoes(t *testing.T) {
	w := parallel(t)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL, syscall.SIGSEGV, syscall.SIGPIPE} {
		cmd := w.program(toolspan, "wrap", "--", "sh", "-c", fmt.Sprintf("kill -%d $$", signal))
		assert.Empty(t, w.finish(cmd).stderr)
		assert.Equal(t, signal, cmd.ProcessState.Sys().(syscall.WaitStatus).Signal())
	}
	missing := w.run("wrap", "--", "no-such-program")
	assert.Equal(t, 127, missing.code)
	assert.Contains(t, missing.stderr, "no-such-program")
	// A process left behind with the pipes does not keep the shim.
	left := w.wrapShell("", "sleep 600 & echo $!")
	pid, err := strconv.Atoi(strings.TrimSpace(left.stdout))
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
}

func TestWrapForwardsSignalsAndLeavesNoOrphan(t *testing.T) {
	w := parallel(t)
	start := func() (*process, int) {
		p := w.background(w.program(toolspan, "wrap", "--", "sh", "-c", `trap 'exit 7' TERM; echo $$; while :; do sleep 0.05; done`))
		w.until("the server's id", func() bool { return strings.HasSuffix(p.said(), "\n") })
		pid, err := strconv.Atoi(strings.TrimSpace(p.said()))
		require.NoError(t, err)
		return p, pid
	}
	p, _ := start()
	p.stop()
	assert.Equal(t, 7, p.ProcessState.ExitCode())

	p, server := start()
	p.signal(syscall.SIGKILL)
	w.until("the server's end", func() bool { return !alive(server) })
}

func TestWrapPassesOnClosedStreams(t *testing.T) {
	w := parallel(t)
	// The server closes its output and lives on until its input ends.
	cmd := w.program(toolspan, "wrap", "--", "sh", "-c", "exec >&-; cat >/dev/null; exit 4")
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	require.NoError(t, cmd.Start())
	_, err := io.ReadAll(out)
	require.NoError(t, err)
	require.NoError(t, in.Close())
	require.Error(t, cmd.Wait())
	assert.Equal(t, 4, cmd.ProcessState.ExitCode())

	// The client stops reading, which breaks the server's pipe.
	cmd = w.program(toolspan, "wrap", "--", "yes")
	out, _ = cmd.StdoutPipe()
	require.NoError(t, cmd.Start())
	_, err = bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, out.Close())
	require.Error(t, cmd.Wait())
	assert.Equal(t, syscall.SIGPIPE, cmd.ProcessState.Sys().(syscall.WaitStatus).Signal())
}

func TestWrapHidesItsOwnTroubles(t *testing.T) {
	w := parallel(t)
	script, want := "read -r _; printf %s '"+rpcResult(1, "fine")+"'", result{stdout: rpcResult(1, "fine")}
	// No file may grow, as on a full disk.
	full := w.program("sh", "-c", `ulimit -f 0; exec "$0" wrap -- sh -c "$1"`, toolspan, script)
	full.Stdin = strings.NewReader(rpcCall(1, "a", nil))
	assert.Equal(t, want, w.finish(full))
	assert.Regexp(t, `FAIL +lost +3 records that wrap or proxy dropped`, w.run("doctor").stdout, "its start, its call and its exit")
	// The collector is down.
	done := w.wrapShell(rpcCall(1, "a", nil), script, "--otlp", "http://"+freeAddress())
	assert.Equal(t, want.stdout, done.stdout)
	assert.Zero(t, done.code)
	// The data directory cannot exist.
	done = w.wrapShell(rpcCall(1, "a", nil), script, "--data-dir", filepath.Join(w.write("file", ""), "data"))
	assert.Equal(t, want.stdout, done.stdout)
	assert.Zero(t, done.code)
}

func TestWrapCountsWhatItDrops(t *testing.T) {
	w := parallel(t)
	done := w.wrapShell("", "seq 20000 >&2")
	assert.Equal(t, 20000, strings.Count(done.stderr, "\n"))
	w.serve()
	w.await("SELECT countIf(EventName = 'server.stderr') + sum(toUInt64OrZero(LogAttributes['toolspan.dropped'])), countIf(EventName = 'recorder.dropped') > 0 FROM otel_logs", "20000|1")
}

func TestWrapSendsElsewhereWithoutContentAndOutlastsARefusal(t *testing.T) {
	w := parallel(t)
	team := newWorld(t)
	s := team.serve()
	var accepting atomic.Bool
	gate := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		status := http.StatusUnauthorized
		body, _ := io.ReadAll(r.Body)
		if accepting.Load() && r.Header.Get("Authorization") == "Bearer letmein" {
			status, _ = request(r.Context(), r.Method, "http://"+s.http+r.URL.Path, body, "Content-Type", r.Header.Get("Content-Type"), "Content-Encoding", r.Header.Get("Content-Encoding"))
		}
		reply.WriteHeader(status)
	}))
	defer gate.Close()
	w = w.with("TOOLSPAN_TOKEN=letmein")
	script := "read -r _; echo private notes $TOOLSPAN_TOKEN >&2; echo '" + rpcResult(1, "private reply") + "'"
	done := w.wrapShell(rpcCall(1, "first", object{"q": "private words"}), script, "--otlp", gate.URL)
	assert.Contains(t, done.stderr, "private notes\n")
	testkit.NoFileHolds(t, w.data, "private")

	accepting.Store(true)
	cmd := w.program(toolspan, "wrap", "--otlp", gate.URL, "--send-content", "--", "sh", "-c", script+"; read -r _")
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	w.background(cmd)
	fmt.Fprint(in, rpcCall(1, "second", object{"q": "shared"}))
	team.await("SELECT tool, arguments FROM calls ORDER BY tool", "first|", `second|{"q":"shared"}`)
	_, err = os.Stat(filepath.Join(w.data, "inbox"))
	assert.ErrorIs(t, err, os.ErrNotExist)
}
