package e2e

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/deliver/otlpclient"
	"github.com/toolspan/toolspan/internal/deliver/spool"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/internal/storage/engine"
	"github.com/toolspan/toolspan/internal/storage/pack"
	"github.com/toolspan/toolspan/internal/storage/storetest"
)

// uncompressed makes the engine write its parts as they are, so that a search of the files finds their text.
func (w *world) uncompressed() {
	w.must("sql", "SELECT 1")
	w.onEngine("ALTER TABLE spans MODIFY COLUMN arguments CODEC(NONE)", "ALTER TABLE spans MODIFY COLUMN user CODEC(NONE)")
}

// onEngine runs statements on the embedded engine, with a login that may write.
func (w *world) onEngine(statements ...string) {
	running, err := engine.Start(w.Context(), engine.Options{Dir: filepath.Join(w.data, "clickhouse"), Progress: io.Discard, Logger: zap.NewNop()})
	require.NoError(w, err)
	defer running.Close()
	db := storetest.Connect(w, storetest.DSN(running, "toolspan"))
	defer db.Close()
	for _, statement := range statements {
		require.NoError(w, db.Exec(w.Context(), statement))
	}
}

// holding returns the files of the data directory that have a text.
func (w *world) holding(text string) (paths []string) {
	_ = filepath.WalkDir(w.data, func(path string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) {
			paths = append(paths, strings.TrimPrefix(path, w.data))
		}
		return nil
	})
	return paths
}

// callOf returns a client's span that names a user, and the server's, which names no one and has the user's diary as its arguments.
func callOf(user string, id uint64, at time.Time) (client, server spantest.Span) {
	client = spantest.Span{ID: id, At: at, Millis: 20, Position: mcpspan.AtClient, With: object{mcpspan.User: user}}
	server = spantest.Span{ID: id + 1<<40, Trace: id, Parent: id, At: at, Millis: 10, With: object{mcpspan.Arguments: `"diary of ` + user + `"`}}
	return client, server
}

func callsOf(id uint64, at time.Time, users ...string) ptrace.Traces {
	var spans []spantest.Span
	for i, user := range users {
		client, server := callOf(user, id+uint64(i), at)
		spans = append(spans, server, client)
	}
	return spantest.Traces(spans...)
}

// leave puts records in a spool, as a writer that has gone.
func (w *world) leave(dir string, encode func(ptrace.Traces) ([]byte, error), batches ...ptrace.Traces) {
	writer := spool.NewWriter(filepath.Join(w.data, dir), 1<<20)
	defer writer.Close()
	for _, traces := range batches {
		record, err := encode(traces)
		require.NoError(w, err)
		require.NoError(w, writer.Append(record, 1))
	}
}

const whoseCalls = "SELECT user, arguments, count() FROM calls GROUP BY ALL ORDER BY ALL"

func TestEraseLeavesNoCopyWhileServeRunsOrAfterAPowerCut(t *testing.T) {
	w := parallel(t)
	w.uncompressed()
	s := w.serve()
	w.send(s.http, callsOf(10, time.Now().Add(-time.Second), "alice", "bob", "carol"))
	w.send(s.http, callsOf(20, time.Now().Add(5*time.Minute), "alice"))
	w.await("SELECT count() FROM calls", "4")
	assert.Contains(t, strings.Join(w.holding("diary of alice"), " "), "/clickhouse/")
	assert.Contains(t, w.must("store", "erase", "--user", "alice"), "Deleted 4 spans")
	assert.Empty(t, w.holding("alice"))

	w.send(s.http, callsOf(30, time.Now(), "bob"))
	w.await("SELECT count() FROM calls", "3")
	child := childOf(s.Process.Pid)
	s.signal(syscall.SIGKILL)
	_ = syscall.Kill(child, syscall.SIGKILL)
	segments, _ := filepath.Glob(filepath.Join(w.data, "spool/*/traces/*.seg"))
	last := segments[len(segments)-1]
	// Only what is damaged is set aside, so bob's record comes again, with zeros in the place of its end.
	written := w.read(last)
	torn := written[:strings.LastIndex(written, "diary of bob")] + "diary of bob" + strings.Repeat("\x00", 4096)
	require.NoError(t, os.WriteFile(last, []byte(written+torn), 0o600))
	w.start(s)
	w.until("the segment to be set aside", func() bool { return strings.Contains(strings.Join(w.holding("bob"), " "), spool.RejectedDir) })
	w.must("store", "erase", "--user", "bob")
	assert.Empty(t, w.holding("diary of bob"))
	assert.Equal(t, []string{`carol|"diary of carol"|1`}, w.rows(whoseCalls))
}

func TestEveryRemovalReachesWhatWaitsOrIsSetAside(t *testing.T) {
	for name, command := range map[string]string{
		"erase": "erase --user alice", "vacuum": "vacuum --before 1d", "content": "vacuum --before 1d --content-only", "retention": "",
	} {
		t.Run(name, func(t *testing.T) {
			w := parallel(t)
			spools := []string{"inbox", "inbox/rejected", "outbox/1", "spool/forward%2Fteam/traces", "spool/mcpclickhouse/traces", "spool/mcpclickhouse/traces/rejected"}
			for i, dir := range spools {
				encode := deliver.EncodeTraces
				if strings.Contains(dir, "mcpclickhouse") {
					encode = pack.Spans
				}
				id := uint64(10 + 2*i)
				client, server := callOf("alice", id, time.Now().Add(-72*time.Hour))
				bobsClient, bobsServer := callOf("bob", id+1, time.Now())
				w.leave(dir, encode, spantest.Traces(server, bobsServer))
				w.leave(dir, encode, spantest.Traces(client, bobsClient))
			}
			if command == "" {
				s := w.serve("--retention", "2d")
				w.until("the retention", func() bool { return len(w.holding("diary of alice")) == 0 })
				s.stop()
			} else {
				w.must(append([]string{"store"}, strings.Fields(command)...)...)
			}
			assert.Empty(t, w.holding("diary of alice"))
			left := strings.Join(w.holding("diary of bob"), " ")
			for _, dir := range []string{"inbox/rejected", "outbox/1", "forward%2Fteam", "traces/rejected"} {
				assert.Contains(t, left, dir)
			}
			w.serve()
			w.await("SELECT user, arguments, count() FROM calls WHERE arguments != '' GROUP BY ALL", `bob|"diary of bob"|2`)
		})
	}
}

func TestEraseCleansWhatAWrapAndATranscriptStillHaveOpen(t *testing.T) {
	w := parallel(t)
	session := &transcript{session: "hers", at: time.Now().Add(-time.Minute)}
	log := session.prompt("go") + session.respond("1", "claude-sonnet-5", 1, "tool_use", toolUse("toolu_1", "Bash", object{"command": "cat my-diary"}))
	w.write(".claude/projects/p/hers.jsonl", log)
	w.serve()
	cmd := w.program(toolspan, "wrap", "--name", "shell", "--", "sh", "-c", `while read -r line; do printf '%s' '`+rpcResult(1, "done")+`'; done`)
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	w.background(cmd)
	_, err = io.WriteString(in, rpcCall(1, "write", object{"text": "my-diary"}))
	require.NoError(t, err)
	w.await("SELECT count(), uniq(user) FROM calls", "2|1")
	w.until("the bookmark", func() bool { return strings.Contains(strings.Join(w.holding("my-diary"), " "), "bookmarks") })
	assert.Contains(t, strings.Join(w.holding("my-diary"), " "), "inbox")

	w.must("store", "erase", "--user", w.rows("SELECT any(user) FROM calls")[0])
	assert.Empty(t, w.holding("my-diary"))
	_, err = io.WriteString(in, rpcCall(1, "later", nil))
	require.NoError(t, err)
	other := &transcript{session: "next", at: time.Now()}
	w.write(".claude/projects/p/next.jsonl", other.prompt("go")+other.respond("2", "claude-sonnet-5", 1, "tool_use", toolUse("toolu_2", "Read", object{"path": "next-file"})))
	w.await("SELECT tool FROM calls ORDER BY tool", "Read", "later")
	w.until("the next bookmark", func() bool { return strings.Contains(strings.Join(w.holding("next-file"), " "), "bookmarks") })
	assert.Empty(t, w.holding("my-diary"))
}

func TestEraseCleansTheSpoolOfAMachineThatOnlyForwards(t *testing.T) {
	w := parallel(t)
	team := freeAddress()
	s := w.serve("--forward", "http://"+team, "--send-content")
	s.stop()
	client, server := callOf("alice", 10, time.Now())
	w.leave("spool/forward/traces", deliver.EncodeTraces, spantest.Traces(server))
	w.leave("spool/forward/traces", deliver.EncodeTraces, spantest.Traces(client), callsOf(20, time.Now(), "bob"))
	quoting := otlpclient.Notes{Losses: map[string]otlpclient.Loss{"spans that were rejected: alice is unknown": {Count: 1, Last: time.Now()}}}
	require.NoError(t, datadir.SaveJSON(filepath.Join(w.data, "spool/forward/traces", otlpclient.NotesFile), quoting))
	w.start(s)
	done := w.run("store", "erase", "--user", "alice")
	assert.Equal(t, result{stdout: "Deleted 2 spans and events that were waiting or set aside.\n", stderr: done.stderr}, done)
	assert.Contains(t, done.stderr, "must be removed there")
	assert.Empty(t, w.holding("alice"))

	central := newWorld(t)
	central.serve("--otlp-http", team)
	central.await(whoseCalls, `bob|"diary of bob"|1`)
}

func TestEraseTakesTheUsersNameFromTheBaseline(t *testing.T) {
	w := parallel(t)
	s := w.serve()
	list := func(id uint64, user, tool string) {
		w.send(s.http, spantest.Traces(spantest.Span{ID: id, At: time.Now(), With: object{
			mcpspan.Method: "tools/list", mcpspan.Definitions: `[{"name":"` + tool + `"}]`, mcpspan.User: user,
		}}))
		assert.Contains(t, strings.Join(w.holding(user), " "), "baseline")
	}
	list(10, "alice", "search")
	w.must("store", "erase", "--user", "alice")
	list(11, "bob", "fetch")
	assert.Empty(t, w.holding("alice"))
}

func TestEraseFailsWhileADetachedPartMayHoldTheText(t *testing.T) {
	w := parallel(t)
	w.uncompressed()
	w.must("import", w.writeTraces("calls.json", callsOf(10, spantest.Noon, "alice", "bob")))
	w.onEngine("ALTER TABLE spans DETACH PARTITION '2026-09-07'", "CREATE DATABASE toolspan_restore_killed",
		"CREATE TABLE toolspan_restore_killed.spans (text String CODEC(NONE)) ORDER BY text AS SELECT 'diary of alice'")
	w.write("data/clickhouse/backups/123/data.bin", "diary of alice")
	assert.Regexp(t, `(?s)not from all of the disk.*detached/20260907.*--drop-detached`, w.fails("store", "erase", "--user", "alice"))
	w.must("store", "vacuum", "--before", "2026-09-01")

	w.onEngine("ALTER TABLE spans ATTACH PARTITION '2026-09-07'")
	w.must("store", "erase", "--user", "alice")
	assert.Empty(t, w.holding("diary of alice"))
	assert.Equal(t, []string{`bob|"diary of bob"|1`}, w.rows(whoseCalls))

	w.onEngine("ALTER TABLE spans DETACH PARTITION '2026-09-07'")
	w.must("store", "erase", "--user", "bob", "--drop-detached")
	assert.Empty(t, w.holding("diary of bob"))
}

func TestEraseAndVacuumWorkWhenTheDiskIsTooFullToStore(t *testing.T) {
	w := parallel(t)
	w.must("import", w.writeTraces("calls.json", callsOf(10, spantest.Noon, "alice", "bob")))
	w.write("data/clickhouse/conf.d/full.xml",
		"<clickhouse><merge_tree><min_free_disk_bytes_to_perform_insert>1000000000000000000</min_free_disk_bytes_to_perform_insert></merge_tree></clickhouse>")
	w.fails("import", w.writeTraces("more.json", callsOf(20, spantest.Noon, "carol")))
	w.must("store", "erase", "--user", "alice")
	assert.Equal(t, []string{`bob|"diary of bob"|1`}, w.rows(whoseCalls))
	w.must("store", "vacuum", "--before", "2026-09-08")
	assert.Empty(t, w.rows(whoseCalls))
}

// Two users' calls arrive at two collectors, each span by itself, in either order and up to a second apart.
func TestEraseWhileTheUsersCallsArrive(t *testing.T) {
	w := parallel(t)
	dsn := "TOOLSPAN_CLICKHOUSE=" + storetest.DSN(storetest.Engine(t), "toolspan")
	w = w.with(dsn)
	servers := []*server{w.serve(), newWorld(t).with(dsn).serve()}
	var stop atomic.Bool
	var bobs, made int
	var load, sending sync.WaitGroup
	load.Go(func() {
		random := rand.New(rand.NewPCG(1, 2))
		for ; !stop.Load(); time.Sleep(10 * time.Millisecond) {
			made++
			user := [...]string{"alice", "bob"}[made%2]
			bobs += made % 2
			// Every call began before the erasure, as in a backlog.
			client, server := callOf(user, uint64(10+made), spantest.Noon.Add(time.Duration(made)*10*time.Millisecond))
			for _, span := range []spantest.Span{client, server} {
				delay, to := time.Duration(random.Int64N(int64(time.Second))), servers[random.IntN(2)]
				sending.Go(func() {
					time.Sleep(delay)
					assert.Equal(t, http.StatusOK, postTraces(t.Context(), to.http, spantest.Traces(span)))
				})
			}
		}
	})
	w.await("SELECT count() > 50 FROM calls WHERE user = 'alice'", "1")
	erased := w.run("store", "erase", "--user", "alice")
	time.Sleep(time.Second)
	stop.Store(true)
	load.Wait()
	sending.Wait()
	require.Zero(t, erased.code, erased.stderr)
	w.await(whoseCalls, fmt.Sprintf(`bob|"diary of bob"|%d`, bobs))
	w.await("SELECT count() FROM spans WHERE user = 'alice' OR arguments LIKE '%alice%'", "0")
}

func TestAUserWhoseNameIsHashedIsExportedAndErasedByTheirOwn(t *testing.T) {
	w := parallel(t)
	w.must("import", w.writeTraces("before.json", callsOf(10, spantest.Noon, "alice")))
	s := w.serve("--config", "yaml:processors::mcp::redaction::user_hash_key: pepper")
	w.send(s.http, callsOf(20, spantest.Noon.Add(time.Hour), "alice", "bob"))
	w.await("SELECT count(), uniq(user) FROM calls", "3|3")

	exported := w.must("store", "export", "--user", "alice")
	assert.Equal(t, 2, strings.Count(exported, "diary of alice"))
	assert.NotContains(t, exported, "diary of bob")
	assert.Contains(t, w.must("store", "erase", "--user", "alice"), "Deleted 4 spans")
	assert.Equal(t, []string{`"diary of bob"`}, w.rows("SELECT arguments FROM calls"))
}
