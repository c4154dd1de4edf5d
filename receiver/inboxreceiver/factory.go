//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package inboxreceiver reads what toolspan wrap and toolspan proxy have recorded on this machine.
package inboxreceiver

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver"

	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/collector/health"
	"github.com/toolspan/toolspan/internal/collector/sharedreceiver"
	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/receiver/inboxreceiver/internal/metadata"
)

// NewFactory returns the receiver's factory.
func NewFactory() receiver.Factory {
	return sharedreceiver.NewFactory(metadata.Type, metadata.TracesStability, defaultConfig, start)
}

func defaultConfig() *Config { return &Config{Directory: datadir.Default().Inbox()} }

func start(_ context.Context, _ component.Host, settings receiver.Settings, config *Config, sink deliver.Sink) (func(context.Context), error) {
	if next := sink.Logs; next != nil {
		sink.Logs = func(ctx context.Context, logs plog.Logs) error {
			var dropped uint64
			for _, event := range attr.Records(logs) {
				dropped += attr.Count(event.Attributes(), mcpspan.Dropped)
			}
			err := next(ctx, logs)
			if err == nil {
				health.Lose(ctx, settings.TelemetrySettings, "records that wrap or proxy dropped", int64(dropped))
			}
			return err
		}
	}
	reader := deliver.SpoolReader(config.Directory, sink.Deliver, settings.Logger, health.SetAside(settings.TelemetrySettings))
	reader.Peek = config.Peek
	return reader.Run, nil
}
