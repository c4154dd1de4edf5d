package wrap

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/model/jsonrpc"
)

// collect returns a splitter that appends its lines to a list.
func collect(lines *[]string) *splitter {
	return &splitter{take: func(line jsonrpc.Abridged, _, _ time.Time) { *lines = append(*lines, string(line.Text)) }}
}

func TestLinesDoNotDependOnHowTheStreamIsCut(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		chunks := rapid.SliceOf(rapid.StringMatching(`[ab\r\n]{0,6}`)).Draw(t, "chunks")
		got := []string{}
		lines := collect(&got)
		for _, chunk := range chunks {
			buffer := []byte(chunk)
			lines.feed(buffer)
			clear(buffer) // a pump uses its buffer again
		}
		lines.end()
		assert.Equal(t, strings.FieldsFunc(strings.Join(chunks, ""), func(char rune) bool { return char == '\n' }), got)
	})
}

func TestAHugeLineIsAbridgedAndTheNextIsWhole(t *testing.T) {
	var got []string
	collect(&got).feed([]byte(`{"text":"` + strings.Repeat("x", 1<<20) + `","id":1}` + "\nnext\n"))
	require.Len(t, got, 2)
	assert.Less(t, len(got[0]), 100<<10)
	assert.True(t, strings.HasSuffix(got[0], `"id":1}`))
	assert.Equal(t, "next", got[1])
}
