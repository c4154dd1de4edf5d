package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/spantest"
)

// smallDisk puts the data directory on a disk of its own, and returns a function that takes its last byte.
// Where the test may not mount one, that function has the engine take the disk for too full to store more.
func (w *world) smallDisk() (fill func()) {
	require.NoError(w, os.Mkdir(w.data, 0o700))
	if err := w.program("mount", "-t", "tmpfs", "-o", "size=160m,mode=700", "tmpfs", w.data).Run(); err != nil {
		return w.raiseInsertFloor
	}
	w.Cleanup(func() { _ = exec.Command("umount", "-l", w.data).Run() }) //nolint:noctx // the test's context has ended
	return func() {
		file, err := os.OpenFile(filepath.Join(w.data, "filler"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
		require.NoError(w, err)
		defer file.Close()
		for block := make([]byte, 1<<20); err == nil; {
			_, err = file.Write(block)
		}
	}
}

func (w *world) raiseInsertFloor() {
	const floor = "<min_free_disk_bytes_to_perform_insert>1000000000000000000</min_free_disk_bytes_to_perform_insert>"
	w.write("data/clickhouse/users.d/full.xml", "<clickhouse><profiles><writer>"+floor+"</writer></profiles></clickhouse>")
}

func TestRemovalsWorkOnADiskWithNoFreeByte(t *testing.T) {
	w := parallel(t)
	fill := w.smallDisk()
	for day := range 2 {
		w.must("import", w.writeTraces(fmt.Sprint(day, ".json"), callsOf(uint64(10+10*day), spantest.Noon.AddDate(0, 0, day), "alice", "bob")))
	}
	// Together, these days' parts are larger than the reserve, and each must be rewritten.
	random := rand.New(rand.NewPCG(1, 2))
	var bulk []spantest.Span
	for i := range 1500 {
		var noise strings.Builder
		for range 1700 {
			fmt.Fprintf(&noise, "%08x ", random.Uint32())
		}
		user := map[bool]string{true: "alice", false: "dan"}[i < 5]
		at := spantest.Noon.AddDate(0, 0, -1-i%5).Add(time.Duration(i) * time.Second)
		bulk = append(bulk, spantest.Span{ID: uint64(100 + i), At: at, With: map[string]any{mcpspan.User: user, mcpspan.Result: noise.String()}})
	}
	w.must("import", w.writeTraces("bulk.json", spantest.Traces(bulk...)))
	fill()
	w.fails("import", w.writeTraces("more.json", callsOf(40, spantest.Noon, "carol")))

	fill()
	killed := w.background(w.program(toolspan, "store", "erase", "--user", "alice"))
	w.until("the erasure begins", func() bool {
		reserve, err := os.Stat(filepath.Join(w.data, "clickhouse", "reserve"))
		return err == nil && reserve.Size() == 0
	})
	time.Sleep(time.Second)
	killed.signal(os.Kill)
	w.must("store", "erase", "--user", "alice")
	assert.Equal(t, []string{`bob|"diary of bob"|2`, "dan||1495"}, w.rows(whoseCalls))

	fill()
	w.must("store", "vacuum", "--before", "2026-09-08")
	assert.Equal(t, []string{`bob|"diary of bob"|1`}, w.rows(whoseCalls))
}
