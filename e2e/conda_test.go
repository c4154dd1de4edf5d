//go:build conda

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// conda returns a program from the environment that make test-conda creates.
func conda(tb testing.TB, name string) string {
	path, err := filepath.Abs(filepath.Join("..", "build", "conda", "bin", name))
	require.NoError(tb, err)
	_, err = os.Stat(path)
	require.NoError(tb, err, "run make test-conda")
	return path
}

func (w *world) fastMCP(s *server, flags ...string) string {
	script, err := filepath.Abs("../sdk/examples/fastmcp/server.py")
	require.NoError(w, err)
	address := freeAddress()
	env := w.with("OTEL_EXPORTER_OTLP_ENDPOINT=http://"+s.http, "OTEL_BSP_SCHEDULE_DELAY=50", "PYTHONDONTWRITEBYTECODE=1", "FASTMCP_CHECK_FOR_UPDATES=off")
	w.listening(address, env.program(conda(w, "python"), append([]string{script, "--port", portOf(address)}, flags...)...))
	return address
}

func TestCondaFastMCPOwnSpans(t *testing.T) {
	w := parallel(t)
	address := w.fastMCP(w.serve(), "--plain")
	w.typescript("http", divisions, "http://"+address+"/mcp")
	w.await("SELECT server, tool, outcome, seen_by FROM calls ORDER BY time", `calculator|divide|ok|["otlp"]`, `calculator|divide|error|["otlp"]`)

	// Behind the proxy, which shares no id with it, each call still counts once, and the proxy knows the failure better.
	w.typescript("http", divisions, w.proxy("http://"+address+"/mcp", "--name", "sums", "--user-from", "query:user_id")+"/mcp?user_id=sales")
	w.await("SELECT server, outcome, user, seen_by, server_ms < duration_ms FROM calls WHERE method = 'tools/call' ORDER BY time OFFSET 2 ROWS",
		`calculator|ok|sales|["proxy","otlp"]|1`, `calculator|tool_error|sales|["proxy","otlp"]|1`)
}

func TestCondaFastMCPMiddleware(t *testing.T) {
	w := parallel(t)
	w.awaitTwoUsers(w.fastMCP(w.serve()))
	w.await("SELECT method, count() FROM calls GROUP BY method ORDER BY method", "tools/call|3", "tools/list|2")
}

func TestCondaConformanceIsTheSameThroughTheProxy(t *testing.T) {
	w := parallel(t)
	w.serve()
	upstream := freeAddress()
	w.listening(upstream, w.program(built(w, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server"), "-http", upstream, "-stateless=false"))
	results := func(url string) []string {
		done := w.finish(w.program(conda(w, "node"), npm(w, "peers", "node_modules/.bin/conformance"), "server", "--suite", "all", "--url", url))
		return regexp.MustCompile(`(?m)^.* \d+ passed, \d+ failed`).FindAllString(done.stdout, -1)
	}
	direct := results("http://" + upstream + "/mcp")
	require.Greater(t, len(direct), 25)
	assert.Equal(t, direct, results(w.proxy("http://"+upstream+"/mcp")+"/mcp"))
	t.Log(direct[len(direct)-1])
	w.await("SELECT count() > 10, countIf(outcome = 'pending') FROM calls WHERE method = 'tools/call'", "1|0")
}
