package heartbeatreceiver

import (
	"context"
	"time"

	"github.com/toolspan/toolspan/internal/base/clock"
	"github.com/toolspan/toolspan/internal/collector/health"
	"github.com/toolspan/toolspan/internal/collector/heartbeat"
	"github.com/toolspan/toolspan/internal/collector/sharedreceiver"
	"github.com/toolspan/toolspan/internal/collector/worker"
	"github.com/toolspan/toolspan/internal/deliver/spool"
	"github.com/toolspan/toolspan/internal/deliver/will"
	"github.com/toolspan/toolspan/internal/source/emit"
)

const (
	// lookEvery is how soon a loss or a refusal is reported.
	lookEvery = 2 * time.Second
	// lastBeatPatience is how long stopping waits for the last heartbeat to be taken.
	lastBeatPatience = time.Second
)

// heart emits one Collector's heartbeats.
type heart struct {
	config  *Config
	name    string
	version string
	tally   *health.Tally
	outbox  *emit.Outbox
	last    time.Time
	// saidStuck means that the last heartbeat told of a stuck delivery.
	saidStuck bool
}

func prepare(_ context.Context, env sharedreceiver.Env, config *Config) (worker.Work, error) {
	h := &heart{
		config:  config,
		name:    heartbeat.Name(config.Spool),
		version: env.Settings.BuildInfo.Version,
		tally:   health.FindTally(env.Host, env.Settings.TelemetrySettings),
		outbox:  emit.NewOutbox(heartbeat.Source(), env.Sink),
	}
	return h.run, nil
}

func (h *heart) run(ctx context.Context) {
	for {
		// A heartbeat that could not be delivered is tried again before another is made, so that its counts are not lost.
		if h.outbox.Len() == 0 && h.due() {
			h.beat()
		}
		h.deliver(ctx)
		if !clock.AwaitBeat(ctx, min(lookEvery, h.config.Interval)) {
			break
		}
	}
	// Receivers stop before exporters do, so what was lost in the last moments can still be told.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastBeatPatience)
	defer cancel()
	if h.tally.Troubled() {
		h.beat()
	}
	h.deliver(ctx)
}

func (h *heart) deliver(ctx context.Context) {
	if h.outbox.Len() > 0 {
		_ = h.outbox.Deliver(ctx)
	}
}

func (h *heart) due() bool {
	return time.Since(h.last) >= h.config.Interval || h.tally.Troubled() || (h.saidStuck && h.stuckFor() == 0)
}

func (h *heart) stuckFor() (longest time.Duration) {
	for _, stall := range spool.Stalls(h.tally.Spools()) {
		longest = max(longest, stall.Waited)
	}
	return longest
}

// beat moves the tally's counts into the outbox.
func (h *heart) beat() {
	h.last = time.Now()
	counts := h.tally.Take()
	own := heartbeat.Report{
		Counts:       counts,
		Role:         h.config.Role,
		Version:      h.version,
		Backlog:      spool.BacklogUnder(h.config.Spool),
		StuckSeconds: int64(h.stuckFor().Seconds()),
	}
	for _, dir := range h.tally.Spools() {
		own.Instances = append(own.Instances, will.Living(dir)...)
	}
	h.saidStuck = own.StuckSeconds > 0
	h.outbox.AddEvent(own.Event(h.last, h.name))
	// An SDK or a proxy that has only a token sends no heartbeat of its own.
	for sender, contact := range counts.Senders {
		theirs := heartbeat.Report{Counts: health.Counts{Accepted: contact.Accepted}, Role: heartbeat.Sender}
		h.outbox.AddEvent(theirs.Event(contact.Last, sender))
	}
}
