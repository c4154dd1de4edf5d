package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/model/spantest"
)

func TestServeStopsWhenItsFilesAreDeletedAndKeepsWhatItTookSince(t *testing.T) {
	for _, folder := range []string{".", "clickhouse"} {
		t.Run(folder, func(t *testing.T) {
			w := parallel(t)
			s := w.serve()
			w.send(s.http, spantest.Traces(spantest.Span{ID: 1}))
			w.await("SELECT count() FROM calls", "1")
			w.until("the deletion", func() bool { return os.RemoveAll(filepath.Join(w.data, folder)) == nil })
			taken := 0
			for postTraces(t.Context(), s.http, spantest.Traces(spantest.Span{ID: uint64(taken) + 2, Tool: "later"})) == http.StatusOK { //nolint:gosec // it is small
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
