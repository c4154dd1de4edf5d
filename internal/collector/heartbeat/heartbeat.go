// Package heartbeat takes a process's counts, and gives the log record that the view heartbeats reads.
package heartbeat

import (
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/toolspan/toolspan/internal/collector/health"
	"github.com/toolspan/toolspan/internal/model/contentid"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/internal/source/emit"
)

// The roles of those who report.
const (
	// Collector should always run, and Laptop may sleep.
	Collector = "collector"
	Laptop    = "laptop"
	// Sender is reported on by the collector that it has sent to.
	Sender = "sender"
	// Command has stored what waited while serve was down. It reports only losses.
	Command = "command"
)

// Report is the JSON in a heartbeat, and so a stored format.
type Report struct {
	health.Counts
	Role    string `json:"role"`
	Version string `json:"version"`
	Backlog int64  `json:"backlog_bytes"`
	// StuckSeconds is how long the oldest record has waited, if its delivery is stuck.
	StuckSeconds int64 `json:"stuck_seconds,omitempty"`
	// Instances are the servers that run under a wrap which records to this collector.
	Instances []string `json:"instances,omitempty"`
}

// Source is where heartbeats come from.
func Source() emit.Source { return emit.ThisMachine(pairing.Observer{SeenBy: "heartbeat"}) }

// Name names the process that delivers from a folder. It outlasts a restart, or each would look like a collector that has stopped.
func Name(folder string) string {
	hostname, _ := os.Hostname()
	return fmt.Sprintf("%s/%.2x", hostname, contentid.Span(folder))
}

// Event returns the heartbeat of whoever has the name.
func (r Report) Event(at time.Time, name string) emit.Event {
	nameKey := mcpspan.Instance
	if r.Role == Sender {
		nameKey = mcpspan.Sender
	}
	text, _ := json.Marshal(r) // it holds only strings and numbers
	return emit.Event{Type: mcpspan.EventHeartbeat, Time: at, Extra: map[string]any{nameKey: name, mcpspan.Report: string(text)}}
}
