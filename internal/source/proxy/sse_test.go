package proxy

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/model/jsonrpc"
)

// readEvents returns the id and the data of each event in a stream, with a bar between them.
func readEvents(chunks ...string) []string {
	var events []string
	stream := eventStream{deliver: func(data jsonrpc.Abridged, id string) { events = append(events, id+"|"+string(data.Text)) }}
	for _, chunk := range chunks {
		_, _ = stream.Write([]byte(chunk))
	}
	return events
}

func TestEventsWithEveryLineEndingAndEveryCut(t *testing.T) {
	for stream, want := range map[string][]string{
		"data: a\n\ndata:b\n\n":                      {"|a", "|b"},
		"id: 7\nevent: message\ndata: a\n\n":         {"7|a"},
		"data: a\nid:7\n\ndata: b\n\n":               {"7|a", "|b"},
		"data: [1,\ndata:2]\n\n":                     {"|[1,2]"},
		"id: 7\ndata:\n\n":                           {"7|"},
		"data: id: 7\n\n":                            {"|id: 7"},
		": data: a\n\nretry: 5\n\n\ndatabase: a\n\n": nil,
		"data: not ended\n":                          nil,
	} {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			text := strings.ReplaceAll(stream, "\n", ending)
			for cut := range len(text) {
				assert.Equal(t, want, readEvents(text[:cut], text[cut:]), "%q cut at %d", text, cut)
			}
			assert.Equal(t, want, readEvents(strings.Split(text, "")...), "%q byte by byte", text)
		}
	}
}

func TestAHugeEventIsReadInBoundedMemory(t *testing.T) {
	huge := strings.Repeat("x", 1<<20)
	events := readEvents("id: "+huge+"\ndata: \"", huge, "\"\n\ndata: next\n\n")
	require.Len(t, events, 2)
	assert.Less(t, len(events[0]), 100<<10)
	assert.Equal(t, "|next", events[1])
}

func TestOnlyAFirstEndpointEventIsRewritten(t *testing.T) {
	// In each stream, the address that must be rewritten is "/old", and any other must stay.
	for _, stream := range []string{
		"event: endpoint\ndata: /old\n\nevent: endpoint\ndata: /later\n\n",
		": alive\r\n\r\ndata:/old\r\nevent:endpoint\r\n\r\n",
		"event: endpoint\ndata: /old",
		"event: message\ndata: /other\n\nevent: endpoint\ndata: /later\n\n",
		"event: endpoint\n\n",
		"data: " + strings.Repeat("x", 10_000) + "\n\n",
		"",
	} {
		rewriter := newEndpointRewriter(iotest.OneByteReader(strings.NewReader(stream)), func(address string) string { return "/new" + address })
		got, err := io.ReadAll(iotest.OneByteReader(rewriter))
		require.NoError(t, err)
		assert.Equal(t, strings.Replace(stream, "/old", "/new/old", 1), string(got))
	}
}

func TestAKeepAliveBeforeTheEndpointIsNotHeldBack(t *testing.T) {
	rest := strings.NewReader("event: endpoint\n")
	rewriter := newEndpointRewriter(io.MultiReader(strings.NewReader(": alive\n"), rest), strings.ToUpper)
	buffer := make([]byte, 100)
	n, err := rewriter.Read(buffer)
	require.NoError(t, err)
	assert.Equal(t, ": alive\n", string(buffer[:n]))
	assert.Positive(t, rest.Len(), "it must not wait for more")
}
