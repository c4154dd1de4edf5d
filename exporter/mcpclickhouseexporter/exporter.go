package mcpclickhouseexporter

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/exporter"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/base/clock"
	"github.com/toolspan/toolspan/internal/collector/health"
	"github.com/toolspan/toolspan/internal/collector/lifecycle"
	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/storage/engine"
	"github.com/toolspan/toolspan/internal/storage/store"
)

const retainEvery = time.Hour

// newExporter returns the exporter of spans, which also applies the retention, or that of log records.
func newExporter(settings exporter.Settings, config *Config, spans bool) *lifecycle.Spooling {
	connect := func(ctx context.Context, host component.Host) (lifecycle.Destination, error) {
		opened, err := config.Store.Open(host, engine.Writer)
		if err != nil {
			return lifecycle.Destination{}, err
		}
		opened.OnTooManyNames = func(calls int64) {
			health.Lose(context.Background(), settings.TelemetrySettings, "names beyond the limit on distinct ones", calls)
		}
		ctx, cancel := context.WithTimeout(ctx, lifecycle.Patience)
		defer cancel()
		// Any other failure may pass, and each insert migrates first.
		if err := opened.Migrate(ctx); store.Refused(err) {
			return lifecycle.Destination{}, errors.Join(err, opened.Close())
		} else if err != nil {
			settings.Logger.Warn("ClickHouse is not ready; data will wait on disk", zap.Error(err))
		}
		warn := func(err error) { settings.Logger.Warn("Upkeep failed and will be tried again", zap.Error(err)) }
		jobs := []func(context.Context){func(ctx context.Context) { opened.KeepRolledUp(ctx, warn) }}
		if spans && config.Retention+config.ContentRetention > 0 {
			jobs = append(jobs, func(ctx context.Context) { retain(ctx, opened, config, warn) })
		}
		deliver := deliver.Sink{Logs: opened.WriteLogs}.Deliver
		if spans {
			deliver = opened.WritePacked
		}
		return lifecycle.Destination{Deliver: deliver, BatchBytes: 48 << 20, Background: jobs, Close: opened.Close}, nil
	}
	return &lifecycle.Spooling{Settings: settings, Spool: config.Spool, Connect: connect}
}

func retain(ctx context.Context, opened *store.Store, config *Config, warn func(error)) {
	for {
		wait := retainEvery
		if err := opened.Retain(ctx, config.Retention, config.ContentRetention); err != nil && ctx.Err() == nil {
			warn(err)
			wait = time.Minute
		}
		if !clock.Pause(ctx, wait) {
			return
		}
	}
}
