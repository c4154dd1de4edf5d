package e2e

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/internal/storage/storetest"
)

var (
	kills     = flag.Int("kills", 8, "how many times each fault test kills something")
	faultSeed = flag.Uint64("fault-seed", 1, "the seed of the fault tests")
)

// wire is a TCP relay that can cut its connections, or refuse them.
type wire struct {
	address string
	down    atomic.Bool
	// cutAfter, while positive, is how many more bytes may reach the database.
	cutAfter atomic.Int64
	cuts     atomic.Int64
}

func (w *world) wire(to string) *wire {
	relay := &wire{address: freeAddress()}
	listener, err := new(net.ListenConfig).Listen(w.Context(), "tcp", relay.address)
	require.NoError(w, err)
	w.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay.carry(client, to)
		}
	}()
	return relay
}

func (relay *wire) carry(client net.Conn, to string) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(context.Background(), "tcp", to)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	for buffer := make([]byte, 4096); ; {
		n, err := client.Read(buffer)
		if err != nil || relay.down.Load() {
			return
		}
		if _, err := server.Write(buffer[:n]); err != nil {
			return
		}
		if relay.cutAfter.Load() > 0 && relay.cutAfter.Add(-int64(n)) <= 0 {
			relay.cuts.Add(1)
			return
		}
	}
}

// load keeps every source busy, and counts what each was told is kept.
type load struct {
	otlp, shim, desktop, responses int
	stop                           func()
}

const callsPerRequest = 500

// otlpRequest holds calls that straddle hours. The client's view of every fifth comes with the next request.
func otlpRequest(n int) (spans []spantest.Span) {
	at := func(id int) time.Time {
		return spantest.Noon.Add(time.Duration(id)*100*time.Millisecond - 20*time.Millisecond)
	}
	for id := n*callsPerRequest + 1; id <= (n+1)*callsPerRequest; id++ {
		span := spantest.Span{ID: uint64(id), At: at(id).Add(30 * time.Millisecond), Millis: 10}
		if id%10 == 0 {
			span.Outcome = mcpspan.ToolError
		}
		if id%5 == 0 {
			span.Parent = uint64(id) << 32
		}
		if earlier := id - callsPerRequest; earlier > 0 && id%5 == 0 {
			spans = append(spans, spantest.Span{ID: uint64(earlier) << 32, Trace: uint64(earlier), At: at(earlier), Millis: 50, Position: mcpspan.AtClient})
		}
		spans = append(spans, span)
	}
	return spans
}

func (w *world) load(servers ...*server) *load {
	l := &load{}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	repeat := func(count *int, pause time.Duration, step func(n int)) {
		running.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(pause) {
				step(*count)
				*count++
			}
		})
	}
	repeat(&l.otlp, 60*time.Millisecond, func(n int) {
		for again := range 1 + n%4/3 { // every fourth is sent twice, and to the next collector
			for postTraces(w.Context(), servers[(n+again)%len(servers)].http, spantest.Traces(otlpRequest(n)...)) != http.StatusOK && w.Context().Err() == nil {
				time.Sleep(20 * time.Millisecond)
			}
		}
	})
	repeat(&l.shim, 300*time.Millisecond, func(int) { w.wrapShell(rpcCall(1, "wrapped", nil), "read -r _; echo '"+rpcResult(1, "x")+"'") })
	live := w.desktopLog("mcp-server-pantry.log")
	start := spantest.Noon.Add(-24 * time.Hour)
	line := func(at int, text string) string {
		return start.Add(time.Duration(at)*time.Second).Format("2006-01-02T15:04:05.000Z") + " [pantry] [info] Message from " + text
	}
	repeat(&l.desktop, 20*time.Millisecond, func(n int) {
		w.appendTo(live, line(2*n, "client: "+rpcCall(n, "logged", nil)))
		if n%100 == 50 {
			assert.NoError(w, os.Rename(live, w.desktopLog(fmt.Sprintf("mcp-server-pantry%d.log", n))))
		}
		w.appendTo(live, line(2*n+1, "server: "+rpcResult(n, "x")))
	})
	session := &transcript{session: "s", at: start}
	path := w.write(".claude/projects/p/s.jsonl", "")
	repeat(&l.responses, 50*time.Millisecond, func(n int) {
		w.appendTo(path, session.respond(fmt.Sprint(n), "claude-sonnet-5", 1, "", words("a")))
		time.Sleep(10 * time.Millisecond)
		w.appendTo(path, session.respond(fmt.Sprint(n), "claude-sonnet-5", 7, "end_turn", words("b")))
	})
	l.stop = func() {
		cancel()
		running.Wait()
	}
	w.Cleanup(l.stop)
	return l
}

func (w *world) awaitExactly(l *load) {
	l.stop()
	calls, merged := l.otlp*callsPerRequest, (l.otlp-1)*callsPerRequest/5
	want := []string{fmt.Sprintf("logged|%d|0|%d", l.desktop, l.desktop*1000), fmt.Sprintf("search|%d|%d|%d", calls, calls/10, calls*10+merged*40), fmt.Sprintf("wrapped|%d|0|0", l.shim)}
	w.await("SELECT tool, count(), countIf(outcome != 'ok'), if(tool = 'wrapped', 0, round(sum(duration_ms))) FROM calls GROUP BY tool ORDER BY tool", want...)
	w.await("SELECT count() FROM otel_traces WHERE SpanName = 'tools/call'", fmt.Sprint(calls+merged))
	w.await("SELECT count(), sum(output_tokens) FROM model_calls", fmt.Sprintf("%d|%d", l.responses, 7*l.responses))
	w.await("SELECT type, count() FROM events GROUP BY type ORDER BY type", fmt.Sprint("agent.reply|", 2*l.responses), fmt.Sprint("server.exit|", l.shim), fmt.Sprint("server.start|", l.shim))
	w.await("SELECT count() FROM _hours WHERE NOT clean", "0")
	const totals = "SELECT tool, sum(calls), sum(calls - successes), if(tool = 'wrapped', 0, round(sum(total_ms))) FROM %s GROUP BY tool ORDER BY tool"
	w.await(fmt.Sprintf(totals, "tool_hours FINAL WHERE calls > 0"), want...)
	w.await(fmt.Sprintf(totals, "call_stats(from = 0, to = 9000000000, step = 0, detail = 'tool')"), want...)
	const perServer = "SELECT server, sum(calls), sum(successes) FROM %s GROUP BY server ORDER BY server"
	w.await(fmt.Sprintf(perServer, "server_hours FINAL WHERE calls > 0"), w.rows(fmt.Sprintf(perServer, "tool_hours FINAL WHERE calls > 0"))...)
	w.await("SELECT sum(calls) FROM caller_hours FINAL", fmt.Sprint(calls+l.desktop+l.shim))
	w.Logf("after %d kills: %d calls by OTLP, %d through wrap, %d in Desktop's log and %d responses", *kills, calls, l.shim, l.desktop, l.responses)
}

// harmDerivedPart damages a file in a part of the rollups or their counters, all of which can be made anew.
func (w *world) harmDerivedPart(random *rand.Rand) {
	harms := []storetest.Harm{storetest.Zeros, storetest.Cut, storetest.Flip}
	files := []string{"data.bin", "data.cmrk4", "checksums.txt", "columns.txt", "count.txt", "primary.cidx"}
	harm, file, choice := harms[random.IntN(len(harms))], files[random.IntN(len(files))], random.Int()
	parts := append(w.partsWith("generation", "[0-9a]*"), w.partsWith("writes", "[0-9a]*")...)
	if len(parts) == 0 {
		return
	}
	path := filepath.Join(parts[choice%len(parts)], file)
	// An engine that is still closing may delete the part at any time.
	if content, _ := os.ReadFile(path); len(content) > 0 {
		w.Log("harming", path)
		_ = os.WriteFile(path, harm(content), 0o600)
	}
}

func TestAcknowledgedMeansKeptThroughKills(t *testing.T) {
	w := parallel(t)
	s := w.serve()
	random := rand.New(rand.NewPCG(*faultSeed, 0))
	l := w.load(s)
	for range *kills {
		time.Sleep(time.Duration(200+random.IntN(1200)) * time.Millisecond)
		var engine int
		w.until("an engine", func() bool { engine = childOf(s.Process.Pid); return engine != 0 })
		victims := 1 + random.IntN(3)
		if victims&1 != 0 {
			_ = syscall.Kill(engine, syscall.SIGKILL)
		}
		if victims&2 != 0 {
			s.signal(syscall.SIGKILL)
			// A bit of a segment's cursor or first length may flip, since the rest shows what it was.
			for _, segment := range w.segments("spool/*/*") {
				w.flipBit(segment, random.IntN(12*8))
			}
			w.harmDerivedPart(random)
			w.start(s)
		}
	}
	w.awaitExactly(l)
	assert.NotContains(t, w.run("store", "check").stdout, "has taken", "a kill is no damage")
}

func TestAcknowledgedMeansKeptThroughCutConnections(t *testing.T) {
	w := parallel(t)
	engine := storetest.Engine(t)
	relay := w.wire(engine.Addr())
	relay.down.Store(true) // at the start too
	s := w.serve("--clickhouse", fmt.Sprintf("clickhouse://writer:%s@%s/toolspan", engine.Access().WriterPassword, relay.address))
	l := w.load(s)
	random := rand.New(rand.NewPCG(*faultSeed, 1))
	time.Sleep(time.Second)
	relay.down.Store(false)
	for cut := range int64(*kills) {
		relay.cutAfter.Store(1 + random.Int64N(200_000))
		w.until("a cut", func() bool { return relay.cuts.Load() > cut })
	}
	w.with("TOOLSPAN_CLICKHOUSE=" + storetest.DSN(engine, "toolspan")).awaitExactly(l)
}

func TestAFullSpoolPushesBackAndRecovers(t *testing.T) {
	s, relay, w := parallel(t).outage("--config", "yaml:exporters::mcpclickhouse::spool::max_size_mib: 1")
	relay.down.Store(true)
	accepted, status := 0, http.StatusOK
	for ; status == http.StatusOK; accepted++ {
		require.Less(t, accepted, 100)
		status = postTraces(t.Context(), s.http, spantest.Traces(otlpRequest(accepted)...))
	}
	assert.Equal(t, http.StatusServiceUnavailable, status)
	relay.down.Store(false)
	w.until("room", func() bool {
		return postTraces(t.Context(), s.http, spantest.Traces(otlpRequest(accepted-1)...)) == http.StatusOK
	})
	w.await("SELECT count() FROM calls", fmt.Sprint(accepted*callsPerRequest))
	w.await("SELECT sum(refused['records, for lack of memory or disk']) > 0 FROM heartbeats", "1")
}
