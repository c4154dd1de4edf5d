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

// maxMemory is how much of a memory file is read.
const maxMemory = 1 << 20

// Memory records a memory file as it is now. Each version is one event, however often it is read.
// It reports whether there is anything new to deliver.
func (p *Parser) Memory(path string) bool {
	if !p.redactor.KeepsContent("", "") {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || p.memories[path].Equal(info.ModTime()) {
		return false
	}
	p.memories[path] = info.ModTime()
	text, _ := io.ReadAll(io.LimitReader(file, maxMemory)) // what could be read is worth keeping
	p.outbox.AddEvent(emit.Event{
		ID:     fmt.Sprintf("%x", contentid.Trace(path+info.ModTime().String())),
		Type:   mcpspan.EventMemory,
		Time:   info.ModTime(),
		Server: mcpspan.BuiltIn,
		Text:   p.redactor.Text(string(text)),
		Extra: map[string]any{
			mcpspan.Detail + "name":  p.name(filepath.Base(path)),
			mcpspan.Detail + "agent": p.name(memoryOwner(path)),
		},
	})
	return true
}

// memoryOwner returns whose memory a file is. A project's are in a folder below the project's own, and an agent's in the agent's own.
func memoryOwner(path string) string {
	if parentName(path) == projectMemoryDir {
		return parentName(filepath.Dir(path))
	}
	return parentName(path)
}
