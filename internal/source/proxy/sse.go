package proxy

import (
	"bytes"

	"github.com/toolspan/toolspan/internal/model/jsonrpc"
)

const (
	dataField = "data:"
	// maxOtherLine is how much is kept of a line that is not data.
	maxOtherLine = 1024
)

// eventStream reads server-sent events of any size, in bounded memory, however the bytes are split.
type eventStream struct {
	// deliver receives each event that has data or an id. It may keep the data.
	deliver func(data jsonrpc.Abridged, id string)

	// data and id are those of the current event.
	data jsonrpc.Abridger
	id   string
	// line is the current line so far. Of a line of data it is only the field's name, and inData is set.
	line   []byte
	inData bool
	// afterCR says that the last line ended in a carriage return, so that a line feed next is part of that ending.
	afterCR bool
}

// Write takes the stream's next bytes, and never fails. A line ends in CR, LF or both.
func (s *eventStream) Write(p []byte) (int, error) {
	// Cutting at the line feeds first, and then at the carriage returns between them, searches each byte once for each.
	for rest := p; len(rest) > 0; {
		var beforeLF []byte
		var foundLF bool
		beforeLF, rest, foundLF = bytes.Cut(rest, []byte("\n"))
		s.takeUpToLF(beforeLF)
		if foundLF {
			s.takeLF()
		}
	}
	return len(p), nil
}

// takeUpToLF takes bytes among which there is no line feed.
func (s *eventStream) takeUpToLF(text []byte) {
	for len(text) > 0 {
		part, rest, foundCR := bytes.Cut(text, []byte("\r"))
		s.extendLine(part)
		if foundCR {
			s.endLine()
		}
		s.afterCR = foundCR
		text = rest
	}
}

func (s *eventStream) takeLF() {
	if !s.afterCR {
		s.endLine()
	}
	s.afterCR = false
}

// extendLine takes more of the current line.
func (s *eventStream) extendLine(part []byte) {
	if missing := len(dataField) - len(s.line); missing > 0 {
		n := min(len(part), missing)
		s.line = append(s.line, part[:n]...)
		s.inData = string(s.line) == dataField
		part = part[n:]
	}
	if !s.inData {
		s.line = append(s.line, part[:min(len(part), maxOtherLine-len(s.line))]...)
		return
	}
	if s.data.Len() == 0 {
		part = bytes.TrimLeft(part, " ")
	}
	// The line break between two lines of data is left out. JSON allows one only where it means nothing.
	_, _ = s.data.Write(part)
}

// endLine takes the end of a line. An empty line ends the event.
func (s *eventStream) endLine() {
	if id, found := bytes.CutPrefix(s.line, []byte("id:")); found {
		s.id = string(bytes.TrimSpace(id))
	}
	if len(s.line) == 0 && (s.data.Len() > 0 || s.id != "") {
		s.deliver(s.data.Take(), s.id)
		s.id = ""
	}
	s.line = s.line[:0]
	s.inData = false
}
