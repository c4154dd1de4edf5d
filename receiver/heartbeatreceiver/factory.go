//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package heartbeatreceiver reports that its collector is alive, and what it has accepted, refused and lost.
package heartbeatreceiver

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/receiver"

	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/collector/health"
	"github.com/toolspan/toolspan/internal/collector/sharedreceiver"
	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/deliver/spool"
	"github.com/toolspan/toolspan/internal/model/contentid"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/internal/source/emit"
	"github.com/toolspan/toolspan/receiver/heartbeatreceiver/internal/metadata"
)

// NewFactory returns the receiver's factory.
func NewFactory() receiver.Factory {
	return sharedreceiver.NewFactory(metadata.Type, metadata.LogsStability, defaultConfig, start)
}

func defaultConfig() *Config {
	return &Config{Interval: time.Minute, Role: "collector", Spool: datadir.Default().Spool()}
}

type report struct {
	health.Tally
	Role    string `json:"role"`
	Version string `json:"version"`
	Backlog int64  `json:"backlog_bytes"`
}

func (r report) event(at time.Time, key, name string) emit.Event {
	text, _ := json.Marshal(r)
	return emit.Event{Type: mcpspan.EventHeartbeat, Time: at, Extra: map[string]any{key: name, mcpspan.Report: string(text)}}
}

const lookEvery = 2 * time.Second

func start(_ context.Context, _ component.Host, settings receiver.Settings, config *Config, sink deliver.Sink) (func(context.Context), error) {
	outbox := emit.NewOutbox(emit.ThisMachine(pairing.Observer{SeenBy: "heartbeat"}), sink)
	// A collector keeps its name across restarts, or each restart would look like one that has stopped.
	host, _ := os.Hostname()
	name := fmt.Sprintf("%s/%.2x", host, contentid.Span(config.Spool))
	return func(ctx context.Context) {
		ticker := time.NewTicker(min(lookEvery, config.Interval))
		defer ticker.Stop()
		for last := (time.Time{}); ; {
			// One that could not be delivered waits, so its counts are not lost.
			if outbox.Len() == 0 && (time.Since(last) >= config.Interval || health.Troubled()) {
				last = time.Now()
				tally := health.Take()
				outbox.AddEvent(report{tally, config.Role, settings.BuildInfo.Version, spool.BacklogUnder(config.Spool)}.event(last, mcpspan.Instance, name))
				// An SDK or a proxy that has only a token sends no heartbeat of its own.
				for sender, contact := range tally.Senders {
					outbox.AddEvent(report{Tally: health.Tally{Accepted: contact.Accepted}, Role: "sender"}.event(contact.Last, mcpspan.Sender, sender))
				}
			}
			if outbox.Len() > 0 {
				_ = outbox.Deliver(ctx)
			}
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
		}
	}, nil
}
