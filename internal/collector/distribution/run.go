package distribution

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/otelcol"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/collector/health"
	"github.com/toolspan/toolspan/internal/process/redactlog"
)

// startPoll is the time between looks at whether the Collector has started, which it does not announce.
const startPoll = 5 * time.Millisecond

// Run runs the Collector until ctx ends. It calls ready once every component has started.
func (o Options) Run(ctx context.Context, version string, ready func()) error {
	// The Collector makes its components again when it reloads its config. Counts that are not yet reported must outlast that.
	tally := new(health.Tally)
	collector, err := otelcol.NewCollector(otelcol.CollectorSettings{
		BuildInfo:              component.BuildInfo{Command: "toolspan", Description: "toolspan", Version: version},
		Factories:              func() (otelcol.Factories, error) { return components(tally) },
		ConfigProviderSettings: otelcol.ConfigProviderSettings{ResolverSettings: o.resolverSettings()},
		// If the Collector heard a signal itself, it would stop its components with ctx, which that signal has ended too.
		// They would then not wait for their work, nor deliver what is left.
		DisableGracefulShutdown: true,
		LoggingOptions:          []zap.Option{zap.WrapCore(redactlog.Redacting)},
	})
	if err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- collector.Run(ctx) }()
	for collector.GetState() != otelcol.StateRunning {
		select {
		case err := <-done:
			return err
		case <-time.After(startPoll):
		}
	}
	ready()
	err = <-done
	if err == nil && ctx.Err() == nil {
		return errors.New("a component has failed, as logged above") // The Collector returns no error for that.
	}
	return err
}
