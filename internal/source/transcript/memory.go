package transcript

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/toolspan/toolspan/internal/model/contentid"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/source/emit"
)

// Memory records a memory file as it is now. Each version is one event, however often it is read.
// It reports whether there is anything new to deliver.
func (p *Parser) Memory(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	text, _ := io.ReadAll(io.LimitReader(file, 1<<20))
	if err != nil || !p.redactor.KeepsContent("", "") || p.memories[path].Equal(info.ModTime()) {
		return false
	}
	p.memories[path] = info.ModTime()
	// A project's memories are in a folder named memory, and an agent's in one named after it.
	owner := filepath.Dir(path)
	if filepath.Base(owner) == "memory" {
		owner = filepath.Dir(owner)
	}
	p.outbox.AddEvent(emit.Event{
		ID: fmt.Sprintf("%x", contentid.Trace(path+info.ModTime().String())), Type: mcpspan.EventMemory, Time: info.ModTime(), Server: mcpspan.BuiltIn,
		Text:  p.redactor.Text(string(text)),
		Extra: map[string]any{mcpspan.Detail + "name": p.name(filepath.Base(path)), mcpspan.Detail + "agent": p.name(filepath.Base(owner))},
	})
	return true
}
