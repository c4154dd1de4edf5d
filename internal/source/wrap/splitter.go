package wrap

import (
	"bytes"
	"time"

	"github.com/toolspan/toolspan/internal/model/jsonrpc"
)

// splitter cuts a stream into lines, and keeps a bounded part of each.
type splitter struct {
	line  jsonrpc.Abridger
	began time.Time
	// take receives each line that is not empty, with the times of its first and last bytes.
	take func(line jsonrpc.Abridged, began, ended time.Time)
}

func (s *splitter) feed(chunk []byte) {
	for now := time.Now(); len(chunk) > 0; {
		if s.line.Len() == 0 {
			s.began = now
		}
		part, rest, ended := bytes.Cut(chunk, []byte("\n"))
		_, _ = s.line.Write(part)
		if chunk = rest; ended && s.line.Len() > 0 {
			s.take(s.line.Take(), s.began, now)
		}
	}
}

// end takes a last line that has no ending.
func (s *splitter) end() { s.feed([]byte("\n")) }
