// Package health tallies what a collector has accepted, refused and lost, for its heartbeat.
// It listens in on the Collector's own metrics, so the two cannot disagree.
package health

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

const lostMetric = "otelcol_toolspan_lost"

// Tally is what has happened since the last one was taken.
type Tally struct {
	Accepted uint64 `json:"accepted"`
	// Lost is by reason, and will not come again. Refused was turned away, and its sender knows.
	Lost    map[string]uint64 `json:"lost,omitempty"`
	Refused map[string]uint64 `json:"refused,omitempty"`
	// Senders has those that authenticated, by name.
	Senders map[string]Contact `json:"-"`
}

// Contact is what was accepted from one sender, and when last.
type Contact struct {
	Accepted uint64
	Last     time.Time
}

// The Collector builds one set of telemetry for its process, and gives components no way to read it.
var (
	mu    sync.Mutex
	tally Tally
)

// Take returns the tally and starts another.
func Take() (taken Tally) {
	mu.Lock()
	defer mu.Unlock()
	taken, tally = tally, Tally{}
	return taken
}

// Troubled reports whether anything was lost or refused since the last Take.
func Troubled() bool {
	mu.Lock()
	defer mu.Unlock()
	return len(tally.Lost)+len(tally.Refused) > 0
}

func add(to *map[string]uint64, reason string, count int64) {
	mu.Lock()
	defer mu.Unlock()
	if *to == nil {
		*to = map[string]uint64{}
	}
	(*to)[reason] += uint64(count) //nolint:gosec // counters only rise
}

// Lose counts records that are gone for good, in the Collector's metric otelcol_toolspan_lost.
func Lose(ctx context.Context, settings component.TelemetrySettings, reason string, count int64) {
	counter, err := settings.MeterProvider.Meter("github.com/toolspan/toolspan").Int64Counter(lostMetric, metric.WithDescription("Records that toolspan dropped or set aside."))
	if err == nil {
		counter.Add(ctx, count, metric.WithAttributes(attribute.String("reason", reason)))
	}
}

// SetAside returns a function that counts one batch that a spool could never deliver.
func SetAside(settings component.TelemetrySettings) func() {
	return func() { Lose(context.Background(), settings, "invalid batches set aside", 1) }
}

// Skipped returns a function that counts one line of a file that could not be read.
func Skipped(settings component.TelemetrySettings) func(why error) {
	return func(why error) { Lose(context.Background(), settings, why.Error(), 1) }
}
