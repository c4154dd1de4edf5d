//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package inboxreceiver takes the records that toolspan wrap and toolspan proxy have left on this machine's disk,
// and gives their spans and log records.
package inboxreceiver

import (
	"context"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver"

	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/collector/health"
	"github.com/toolspan/toolspan/internal/collector/sharedreceiver"
	"github.com/toolspan/toolspan/internal/collector/worker"
	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/receiver/inboxreceiver/internal/metadata"
)

// NewFactory returns the receiver's factory.
func NewFactory() receiver.Factory {
	return sharedreceiver.NewFactory(metadata.Type, metadata.TracesStability, defaultConfig, prepare)
}

func defaultConfig() *Config { return &Config{Directory: datadir.Default().Inbox()} }

func prepare(_ context.Context, env sharedreceiver.Env, config *Config) (worker.Work, error) {
	sink := env.Sink
	if sink.Logs != nil {
		sink.Logs = countingDrops(sink.Logs, env.Health)
	}
	reader := deliver.SpoolReader(config.Directory, sink.Deliver, env.Settings.Logger, env.Health.Lost)
	reader.Peek = config.Peek
	return reader.Run, nil
}

// countingDrops returns a consumer that counts as lost what wrap and proxy say that they have dropped.
// It counts only after delivery, since a batch that fails comes again.
func countingDrops(next consumer.ConsumeLogsFunc, reporter *health.Reporter) consumer.ConsumeLogsFunc {
	return func(ctx context.Context, logs plog.Logs) error {
		var dropped uint64
		for _, event := range attr.Records(logs) {
			dropped += attr.Count(event.Attributes(), mcpspan.Dropped)
		}
		if err := next(ctx, logs); err != nil {
			return err
		}
		reporter.Lose(ctx, "records that wrap or proxy dropped", int64(dropped))
		return nil
	}
}
