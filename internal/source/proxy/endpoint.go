package proxy

import (
	"bufio"
	"io"
	"strings"
)

// maxEndpointLines is more lines than an endpoint event has. A first event that goes on longer is not held back.
const maxEndpointLines = 8

// endpointRewriter changes the address in the event that opens an HTTP+SSE stream, and nothing else.
type endpointRewriter struct {
	from    *bufio.Reader
	rewrite func(address string) string
	// held are the lines of the first event so far, with their endings.
	held []string
	// ready is what Read returns before it reads on.
	ready []byte
	// done is set once the first event is over.
	done bool
}

func newEndpointRewriter(from io.Reader, rewrite func(address string) string) io.Reader {
	return &endpointRewriter{from: bufio.NewReader(from), rewrite: rewrite}
}

func (r *endpointRewriter) Read(p []byte) (int, error) {
	for !r.done && len(r.ready) == 0 {
		r.readLine()
	}
	if len(r.ready) == 0 {
		return r.from.Read(p)
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}

// readLine takes the next line up to the end of the first event. After an error, it lets go of what it holds.
func (r *endpointRewriter) readLine() {
	raw, err := r.from.ReadSlice('\n')
	line := string(raw)
	blank := strings.TrimSpace(line) == ""
	if err == nil && len(r.held) == 0 && (blank || line[0] == ':') {
		r.ready = []byte(line) // a keep-alive before the first event passes at once
		return
	}
	r.held = append(r.held, line)
	if err != nil || blank || len(r.held) > maxEndpointLines {
		r.done = true
		r.ready = []byte(r.firstEvent())
	}
}

// firstEvent returns the held lines, with the address rewritten if they are an endpoint event.
func (r *endpointRewriter) firstEvent() string {
	isEndpoint := false
	dataLine := -1
	for i, line := range r.held {
		switch field, value, _ := strings.Cut(line, ":"); {
		case field == "event" && strings.TrimSpace(value) == "endpoint":
			isEndpoint = true
		case field == "data":
			dataLine = i
		}
	}
	if isEndpoint && dataLine >= 0 {
		value := r.held[dataLine][len(dataField):]
		address := strings.TrimSpace(value)
		r.held[dataLine] = dataField + strings.Replace(value, address, r.rewrite(address), 1)
	}
	return strings.Join(r.held, "")
}
