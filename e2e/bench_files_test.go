//go:build bench

package e2e

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// fill writes a file of about a size, and returns how many times it called next.
func (w *world) fill(path string, size int, next func(n int) string) (n int) {
	require.NoError(w, os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.Create(path)
	require.NoError(w, err)
	out := bufio.NewWriter(file)
	for ; size > 0; n++ {
		written, _ := out.WriteString(next(n))
		size -= written
	}
	require.NoError(w, out.Flush())
	require.NoError(w, file.Close())
	return n
}

// imported returns the time of an import into a running serve, and the importer's peak memory in MB.
func (w *world) imported(path string) (time.Duration, float64) {
	cmd := w.program(toolspan, "import", path)
	began := time.Now()
	done := w.finish(cmd)
	require.Zero(w, done.code, done.stderr)
	usage := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	w.Logf("the import took %v, and %v of CPU without ClickHouse", time.Since(began), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	return time.Since(began), float64(usage.Maxrss) / 1000
}

func BenchmarkDesktopLog(b *testing.B) {
	for _, size := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(size, "B-results"), func(b *testing.B) {
			w := newWorld(b)
			random := rand.New(rand.NewPCG(1, 1))
			start := time.Now().AddDate(0, 0, -30)
			path := filepath.Join(w.home, "logs", "mcp-server-pantry.log")
			calls := w.fill(path, 1e9, func(n int) string {
				at := start.Add(time.Duration(n) * 2 * time.Second).UTC()
				line := func(at time.Time, text string) string {
					return at.Format("2006-01-02T15:04:05.000Z") + " [pantry] [info] Message from " + text
				}
				return line(at, "client: "+rpcCall(n, fmt.Sprint("tool_", n%25), object{"query": prose(random, 60)})) + line(at.Add(time.Second), "server: "+rpcResult(n, prose(random, size)))
			})
			w.serve()
			took, memory := w.imported(path)
			require.Equal(b, []string{fmt.Sprint(calls)}, w.rows("SELECT count() FROM calls WHERE outcome = 'ok'"))
			b.ReportMetric(1000/took.Seconds(), "MB/s")
			b.ReportMetric(memory, "MB-resident")
		})
	}
}

// turn is a response that calls a tool, and the tool's result, which Claude Code writes twice.
func (s *transcript) turn(random *rand.Rand, n, size int) string {
	id := fmt.Sprint(s.session, "_", n)
	output := prose(random, size)
	return s.respond(id, "claude-sonnet-4-5", 5, "", words(prose(random, 200))) +
		s.respond(id, "claude-sonnet-4-5", 100+n%50, "tool_use", toolUse("toolu_"+id, "Bash", object{"command": prose(random, 60)})) +
		s.line("user", object{"content": []any{object{"type": "tool_result", "tool_use_id": "toolu_" + id, "content": output}}}, object{"toolUseResult": object{"stdout": output}})
}

func BenchmarkTranscripts(b *testing.B) {
	w := newWorld(b)
	random := rand.New(rand.NewPCG(1, 1))
	root := filepath.Join(w.home, "claude")
	for n := range 500 {
		s := &transcript{session: fmt.Sprint("s", n), at: time.Now().Add(-time.Duration(n+1) * 3 * time.Hour)}
		w.fill(filepath.Join(root, "projects", fmt.Sprint("p", n%20), s.session+".jsonl"), 2e6, func(n int) string { return s.turn(random, n, 500+random.IntN(4500)) })
	}
	require.NoError(b, tool(w.home, "npm", "install", "--prefix", w.home, "--no-audit", "--no-fund", "ccusage@20.0.24"))
	var report string
	peer := median(func() {
		report = w.finish(w.with("CLAUDE_CONFIG_DIR="+root).program(filepath.Join(w.home, "node_modules/.bin/ccusage"), "claude", "daily", "--offline", "--mode", "calculate", "--json")).stdout
	})
	w.serve()
	took, memory := w.imported(root)
	cost := median(func() { w.must("cost") })
	totals := gjson.Get(report, "totals")
	require.Equal(b, []string{fmt.Sprintf("%d|%d|%d|%.0f", totals.Get("inputTokens").Int(), totals.Get("outputTokens").Int(), totals.Get("cacheCreationTokens").Int(), totals.Get("totalCost").Num)},
		w.rows("SELECT sum(input_tokens), sum(output_tokens), sum(cache_write_tokens), round(sum(cost_usd)) FROM model_calls"))
	b.Logf("%s responses: ccusage %v, import %v, cost %v", w.rows("SELECT count() FROM model_calls"), peer, took, cost)
	b.ReportMetric(float64(took)/float64(peer), "import/ccusage")
	b.ReportMetric(float64(peer)/float64(cost), "x-cost")
	b.ReportMetric(memory, "MB-resident")
}

func BenchmarkHugeTranscript(b *testing.B) {
	w := newWorld(b)
	random := rand.New(rand.NewPCG(1, 1))
	s := &transcript{session: "s", at: time.Now().AddDate(0, 0, -1)}
	path := filepath.Join(w.home, "s.jsonl")
	turns := w.fill(path, 7e8, func(n int) string { return s.turn(random, n, 2000+8_500_000*(n%200/199)) })
	w.serve()
	_, memory := w.imported(path)
	require.Equal(b, []string{fmt.Sprint(turns)}, w.rows("SELECT count() FROM calls WHERE outcome = 'ok'"))
	b.ReportMetric(memory, "MB-resident")
}

func BenchmarkIdleAndStart(b *testing.B) {
	w := newWorld(b)
	random := rand.New(rand.NewPCG(1, 1))
	for n := range 5000 {
		s := &transcript{session: fmt.Sprint("s", n), at: time.Now().Add(-time.Duration(n+1) * 20 * time.Minute)}
		path := w.write(fmt.Sprintf(".claude/projects/p%d/%s.jsonl", n%100, s.session), s.turn(random, 0, 500))
		require.NoError(b, os.Chtimes(path, s.at, s.at))
	}
	s := w.serve()
	w.await("SELECT count() FROM model_calls", "5000")
	w.await("SELECT count() FROM _hours WHERE NOT clean", "0")
	time.Sleep(time.Minute) // for merges, and for freed memory to be returned
	pids := []int{s.Process.Pid, childOf(s.Process.Pid)}
	before := cpuSeconds(pids...)
	time.Sleep(time.Minute)
	b.ReportMetric((cpuSeconds(pids...)-before)/60*100, "%-of-a-core")
	reportMemory(b, pids...)
	s.stop()
	began := time.Now()
	status, _ := w.start(s).get(w, "/")
	require.Equal(b, http.StatusOK, status)
	b.ReportMetric(time.Since(began).Seconds(), "s-to-first-page")
}
