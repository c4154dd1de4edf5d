// Package health takes what a Collector's components have accepted, refused and lost, and gives the counts to its heartbeat.
//
// Each Collector has one [Tally], and its components add to it through a [Reporter]. Losses always come that way.
// Under toolspan serve, what is accepted and refused comes from the Collector's own metrics (see [Listening]), which cover the
// stock components too. Another Collector's metrics cannot be read, so there toolspan's components count what passes them.
package health

import (
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"

	"github.com/toolspan/toolspan/internal/collector/instance"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// heartbeatType is the type of the receiver whose factory keeps the Tally of a Collector other than serve's.
const heartbeatType = "heartbeat"

// Refusal is why something was turned away, as a heartbeat says it.
type Refusal string

// The reasons to refuse. The first counts records, and the others count requests.
const (
	NoRoom          Refusal = "records, for lack of memory or disk"
	Malformed       Refusal = "malformed or oversized requests"
	Unauthenticated Refusal = "requests with no valid credential"
	Unchecked       Refusal = "requests whose credential could not be checked"
)

// Counts is what has happened since the last heartbeat. Its JSON is a part of the heartbeat, and so a stored format.
type Counts struct {
	Accepted uint64 `json:"accepted"`
	// Lost counts, by reason, what will not come again.
	Lost map[string]uint64 `json:"lost,omitempty"`
	// Refused counts what was turned away, which its sender knows.
	Refused map[Refusal]uint64 `json:"refused,omitempty"`
	// Senders has those that authenticated, by name.
	Senders map[string]Contact `json:"-"`
}

// Contact is how much was accepted from one sender, and when it was last heard from.
type Contact struct {
	Accepted uint64
	Last     time.Time
}

// Tally gathers one Collector's Counts. The zero value is empty, and is safe for concurrent use.
type Tally struct {
	mu     sync.Mutex
	counts Counts
	spools []string
}

// FindTally returns the tally of the caller's Collector.
func FindTally(host component.Host, settings component.TelemetrySettings) *Tally {
	if tally := listeningTally(settings); tally != nil {
		return tally
	}
	return instance.Find[Tally](host, settings, component.KindReceiver, heartbeatType)
}

// Take returns the counts, which the caller then owns, and starts again from zero.
func (t *Tally) Take() Counts {
	t.mu.Lock()
	defer t.mu.Unlock()
	taken := t.counts
	t.counts = Counts{}
	return taken
}

// Troubled reports whether anything was lost or refused since the last Take.
func (t *Tally) Troubled() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.counts.Lost)+len(t.counts.Refused) > 0
}

// Spools returns the folders that the Collector's components deliver from.
func (t *Tally) Spools() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.spools)
}

func (t *Tally) watch(spool string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.Contains(t.spools, spool) {
		t.spools = append(t.spools, spool)
	}
}

// accept counts records. The sender is nil if it did not authenticate.
func (t *Tally) accept(sender client.AuthData, records int64) {
	if records <= 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts.Accepted += uint64(records)
	if sender == nil {
		return
	}
	name, known := sender.GetAttribute(mcpspan.Sender).(string)
	if !known {
		return
	}
	if t.counts.Senders == nil {
		t.counts.Senders = map[string]Contact{}
	}
	t.counts.Senders[name] = Contact{Accepted: t.counts.Senders[name].Accepted + uint64(records), Last: time.Now()}
}

func (t *Tally) lose(reason string, count int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts.Lost = raised(t.counts.Lost, reason, count)
}

func (t *Tally) refuse(reason Refusal, count int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts.Refused = raised(t.counts.Refused, reason, count)
}

// raised returns the map with one count raised, and makes the map if need be. A count of zero makes no entry.
func raised[Reason comparable](counts map[Reason]uint64, reason Reason, by int64) map[Reason]uint64 {
	if by <= 0 {
		return counts
	}
	if counts == nil {
		counts = map[Reason]uint64{}
	}
	counts[reason] += uint64(by)
	return counts
}
