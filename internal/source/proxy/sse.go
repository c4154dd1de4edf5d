package proxy

import (
	"bufio"
	"bytes"
	"io"
	"strings"

	"github.com/toolspan/toolspan/internal/model/jsonrpc"
)

const maxField = 1024

// eventStream reads server-sent events of any size, in bounded memory, however the bytes are split.
type eventStream struct {
	deliver func(data jsonrpc.Abridged, id string)

	data    jsonrpc.Abridger
	id      string
	line    []byte // the current line, unless it is data
	inData  bool
	afterCR bool
}

func (s *eventStream) Write(p []byte) (int, error) {
	size := len(p)
	for nextLF := -1; len(p) > 0; {
		if s.afterCR && p[0] == '\n' {
			s.afterCR, p, nextLF = false, p[1:], -1
			continue
		}
		if nextLF < 0 {
			if nextLF = bytes.IndexByte(p, '\n'); nextLF < 0 {
				nextLF = len(p)
			}
		}
		end := nextLF
		if cr := bytes.IndexByte(p[:end], '\r'); cr >= 0 {
			end = cr
		}
		s.take(p[:end])
		if s.afterCR = end < nextLF; end == len(p) {
			break
		}
		s.endLine()
		p, nextLF = p[end+1:], nextLF-end-1
	}
	return size, nil
}

func (s *eventStream) take(part []byte) {
	const field = "data:"
	if !s.inData && len(s.line) < len(field) {
		n := min(len(part), len(field)-len(s.line))
		s.line, part = append(s.line, part[:n]...), part[n:]
		s.inData = string(s.line) == field
	}
	if !s.inData {
		s.line = append(s.line, part[:min(len(part), maxField-len(s.line))]...)
		return
	}
	// Data lines are joined by a line break, which JSON allows only where it means nothing.
	if s.data.Len() == 0 {
		part = bytes.TrimLeft(part, " ")
	}
	_, _ = s.data.Write(part)
}

func (s *eventStream) endLine() {
	if id, found := bytes.CutPrefix(s.line, []byte("id:")); found {
		s.id = string(bytes.TrimSpace(id))
	}
	if len(s.line) == 0 && (s.data.Len() > 0 || s.id != "") {
		s.deliver(s.data.Take(), s.id)
		s.id = ""
	}
	s.line, s.inData = s.line[:0], false
}

// endpointRewriter changes the address in the event that opens an HTTP+SSE stream, and nothing else.
type endpointRewriter struct {
	from    *bufio.Reader
	rewrite func(string) string
	ready   []byte
	held    []string // the lines of the first event
	done    bool
}

func newEndpointRewriter(from io.Reader, rewrite func(string) string) io.Reader {
	return &endpointRewriter{from: bufio.NewReader(from), rewrite: rewrite}
}

func (r *endpointRewriter) Read(p []byte) (int, error) {
	for !r.done && len(r.ready) == 0 {
		raw, err := r.from.ReadSlice('\n')
		line := string(raw)
		blank := strings.TrimSpace(line) == ""
		if err == nil && len(r.held) == 0 && (blank || line[0] == ':') {
			r.ready = []byte(line) // a keep-alive
			break
		}
		r.held = append(r.held, line)
		if r.done = err != nil || blank || len(r.held) > 8; r.done {
			r.ready = []byte(r.firstEvent())
		}
	}
	if len(r.ready) == 0 {
		return r.from.Read(p)
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}

func (r *endpointRewriter) firstEvent() string {
	data, endpoint := -1, false
	for i, line := range r.held {
		name, value, _ := strings.Cut(line, ":")
		endpoint = endpoint || name == "event" && strings.TrimSpace(value) == "endpoint"
		if name == "data" {
			data = i
		}
	}
	if endpoint && data >= 0 {
		value := r.held[data][len("data:"):]
		address := strings.TrimSpace(value)
		r.held[data] = "data:" + strings.Replace(value, address, r.rewrite(address), 1)
	}
	return strings.Join(r.held, "")
}
