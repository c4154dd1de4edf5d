// Package audience takes word from the page that someone is looking, and gives it to the ClickHouse exporter of the same Collector,
// which then writes without delay.
package audience

import (
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/toolspan/toolspan/internal/collector/instance"
)

const (
	// keeper is the component whose factory holds the audience.
	keeper = "mcpclickhouse"
	// lingers is how long one look counts.
	lingers = 3 * time.Second
)

// Audience is those who look at one Collector's page. The zero value is ready, and is safe for concurrent use.
type Audience struct {
	lastLook atomic.Pointer[time.Time]
	// written is closed by the next write. It is nil while nobody waits for one.
	written chan struct{}
	mu      sync.Mutex
}

// Find returns the audience of the caller's Collector.
func Find(host component.Host, settings component.TelemetrySettings) *Audience {
	return instance.Find[Audience](host, settings, component.KindExporter, keeper)
}

// Watch says that someone is looking, and returns a channel that the next write closes.
func (a *Audience) Watch() (written <-chan struct{}) {
	a.lastLook.Store(new(time.Now()))
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.written == nil {
		a.written = make(chan struct{})
	}
	return a.written
}

// Present reports whether someone has looked just now.
func (a *Audience) Present() bool {
	last := a.lastLook.Load()
	return last != nil && time.Since(*last) < lingers
}

// NoteWrite tells those who watch that a write has ended.
func (a *Audience) NoteWrite() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.written != nil {
		close(a.written)
		a.written = nil
	}
}
