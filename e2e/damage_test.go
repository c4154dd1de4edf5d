package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/internal/storage/storetest"
)

// segments lists those of the spools that match a pattern in the data directory.
func (w *world) segments(spools string) []string {
	paths, err := filepath.Glob(filepath.Join(w.data, spools, "*.seg"))
	require.NoError(w, err)
	return paths
}

// flipBit changes nothing in a file that is too short.
func (w *world) flipBit(path string, bit int) {
	data := []byte(w.read(path))
	if bit/8 < len(data) {
		data[bit/8] ^= 1 << (bit % 8)
		require.NoError(w, os.WriteFile(path, data, 0o600))
	}
}

// outage is a serve whose ClickHouse is behind a wire, and a world whose commands reach that ClickHouse directly.
func (w *world) outage(flags ...string) (*server, *wire, *world) {
	engine := storetest.Engine(w)
	relay := w.wire(engine.Addr())
	dsn := fmt.Sprintf("clickhouse://writer:%s@%s/toolspan", engine.Access().WriterPassword, relay.address)
	s := w.serve(append(flags, "--clickhouse", dsn)...)
	return s, relay, w.with("TOOLSPAN_CLICKHOUSE=" + storetest.DSN(engine, "toolspan"))
}

func TestWhatDamageTakesFromASpoolIsCountedExactly(t *testing.T) {
	const requests, calls = 40, 25
	s, relay, w := parallel(t).outage()
	relay.down.Store(true)
	var ends []int
	for n := range uint64(requests) {
		var spans []spantest.Span
		for id := range uint64(calls) {
			spans = append(spans, spantest.Span{ID: n*calls + id + 1})
		}
		w.send(s.http, spantest.Traces(spans...))
		ends = append(ends, len(w.read(w.segments("spool/*/traces")[0])))
	}
	s.signal(syscall.SIGKILL)
	require.Len(t, w.segments("spool/*/traces"), 1)
	segment := w.segments("spool/*/traces")[0]
	random := rand.New(rand.NewPCG(*faultSeed, 2))
	hit := random.Perm(requests - 1)
	for _, n := range hit[:3] { // in the length of the next record
		w.flipBit(segment, 8*ends[n]+random.IntN(32))
	}
	for _, n := range hit[3:8] { // near its end
		w.flipBit(segment, 8*ends[n+1]-1-random.IntN(800))
	}
	relay.down.Store(false)
	w.start(s)
	w.await("SELECT count() FROM calls", fmt.Sprint((requests-5)*calls))
	w.await("SELECT sumMap(lost) = map('records that were damaged on disk', 5 * 25) FROM heartbeats", "1")
	doctor := w.run("doctor")
	assert.Equal(t, 1, doctor.code)
	assert.Regexp(t, `FAIL +lost +125 records that were damaged on disk`, doctor.stdout)
}

func TestAStuckDeliveryFailsDoctorAndShowsOnThePage(t *testing.T) {
	w := parallel(t)
	dsn := storetest.DSN(storetest.Engine(t), "toolspan")
	db := storetest.Open(t, dsn)
	require.NoError(t, db.Exec(t.Context(), "ALTER TABLE spans ADD CONSTRAINT shut CHECK tool = ''"))
	w = w.with("TOOLSPAN_CLICKHOUSE=" + dsn)
	s := w.serve("--config", "yaml:receivers::heartbeat::interval: 1s")
	b := w.open(s.process)
	assert.Empty(t, b.text("#stalls"))
	w.send(s.http, spantest.Traces(spantest.Span{ID: 1}))
	assert.Zero(t, w.run("doctor").code)

	require.NoError(t, os.Chtimes(w.segments("spool/*/traces")[0], time.Time{}, time.Now().Add(-3*time.Minute)))
	b.sees("#stalls", `(?s)delivery is stuck.*waited for 3 minutes.*shut`)
	doctor := w.run("doctor")
	assert.Equal(t, 1, doctor.code)
	assert.Regexp(t, `FAIL +backlog .* has waited for 3 minutes: .*shut`, doctor.stdout)
	assert.NotContains(t, doctor.stdout, "doctor there")
	w.await("SELECT argMax(stuck_seconds, time) >= 180 FROM heartbeats", "1")
	b.visit("/analytics?tab=system").sees("#collectors", "stuck")
	assert.Regexp(t, `FAIL +backlog +a delivery of the collector .* is stuck`, w.run("doctor", "--data-dir", t.TempDir()).stdout)

	require.NoError(t, db.Exec(t.Context(), "ALTER TABLE spans DROP CONSTRAINT shut"))
	w.await("SELECT count(), (SELECT argMax(stuck_seconds, time) FROM heartbeats) FROM calls", "1|0")
	assert.Empty(t, b.visit("/").text("#stalls"))
	assert.Zero(t, w.run("doctor").code)
}

func TestAnOpenPageSaysThatClickHouseIsAwayAndForHowLongDataHasWaited(t *testing.T) {
	s, relay, w := parallel(t).outage()
	b := w.open(s.process)
	relay.down.Store(true)
	w.send(s.http, spantest.Traces(spantest.Span{ID: 1}))
	require.NoError(t, os.Chtimes(w.segments("spool/*/traces")[0], time.Time{}, time.Now().Add(-time.Hour)))
	const notice = `(?s)ClickHouse does not answer.*has waited on disk for 1 hour`
	b.sees("#stalls", notice)
	b.visit("/calls").sees("body", notice)
}

func TestAShortWrapBehindManySegmentsKeepsItsCallsAndItsDropsCount(t *testing.T) {
	w := parallel(t)
	call := func(tool, then string) {
		w.wrapShell(rpcCall(1, tool, nil), "read -r _; echo '"+rpcResult(1, "x")+"'"+then)
	}
	call("early", "")
	first := w.segments("inbox")[0]
	for n := range 15_000 {
		require.NoError(t, os.WriteFile(fmt.Sprintf("%s-%d.seg", first, n), []byte(w.read(first)), 0o600))
	}
	call("late", "; seq 9000 >&2")
	assert.Equal(t, []string{"early|1", "late|1"}, w.rows("SELECT tool, count() FROM calls GROUP BY tool ORDER BY tool"))
	assert.Empty(t, w.segments("inbox"))
	assert.Regexp(t, `FAIL +lost +\d+ records that wrap or proxy dropped`, w.run("doctor").stdout)
}

func TestServeStopsWhenItsFilesAreDeletedAndKeepsWhatItTookSince(t *testing.T) {
	for _, folder := range []string{".", "clickhouse"} {
		t.Run(folder, func(t *testing.T) {
			w := parallel(t)
			s := w.serve()
			w.send(s.http, spantest.Traces(spantest.Span{ID: 1}))
			w.await("SELECT count() FROM calls", "1")
			w.until("the deletion", func() bool { return os.RemoveAll(filepath.Join(w.data, folder)) == nil })
			taken := 0
			for postTraces(t.Context(), s.http, spantest.Traces(spantest.Span{ID: uint64(taken) + 2, Tool: "later"})) == http.StatusOK {
				taken++
				require.Less(t, taken, 2000)
				time.Sleep(20 * time.Millisecond)
			}
			<-s.exited
			assert.Equal(t, 1, s.ProcessState.ExitCode())
			assert.Contains(t, s.said(), "has been deleted or moved: serve has stopped")

			w.start(s)
			// The request that met the closing port may have been kept too.
			w.await(fmt.Sprintf("SELECT countIf(tool = 'later') - %d IN (0, 1) FROM calls", taken), "1")
		})
	}
}
