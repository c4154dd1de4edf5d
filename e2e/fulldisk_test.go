package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/model/spantest"
)

// smallDisk puts the data directory on a disk of its own, and returns a function that takes its last byte.
// Where the test may not mount one, that function has the engine take the disk for too full to store more.
func (w *world) smallDisk() (fill func()) {
	require.NoError(w, os.Mkdir(w.data, 0o700))
	if err := w.program("mount", "-t", "tmpfs", "-o", "size=128m,mode=700", "tmpfs", w.data).Run(); err != nil {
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
	assert.Equal(t, []string{`bob|"diary of bob"|2`}, w.rows(whoseCalls))

	fill()
	w.must("store", "vacuum", "--before", "2026-09-08")
	assert.Equal(t, []string{`bob|"diary of bob"|1`}, w.rows(whoseCalls))
}
