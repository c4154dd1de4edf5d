//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package inboxreceiver takes the records that toolspan wrap and toolspan proxy have left on this machine's disk,
// and gives their spans and log records.
package inboxreceiver

import (
	"context"
	"sync"

	"go.opentelemetry.io/collector/receiver"

	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/collector/sharedreceiver"
	"github.com/toolspan/toolspan/internal/collector/worker"
	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/deliver/will"
	"github.com/toolspan/toolspan/receiver/inboxreceiver/internal/metadata"
)

// NewFactory returns the receiver's factory.
func NewFactory() receiver.Factory {
	return sharedreceiver.NewFactory(metadata.Type, metadata.TracesStability, defaultConfig, prepare)
}

func defaultConfig() *Config { return &Config{Directory: datadir.Default().Inbox()} }

func prepare(_ context.Context, env sharedreceiver.Env, config *Config) (worker.Work, error) {
	if !config.Peek {
		env.Health.Watch(config.Directory)
	}
	sink := env.Sink.CountingDrops(env.Health.Lost)
	reader := deliver.SpoolReader(config.Directory, sink.Resuming(), env.Settings.Logger, env.Health.Lost)
	reader.Peek = config.Peek
	if config.Peek {
		return reader.Run, nil
	}
	return func(ctx context.Context) {
		var watching sync.WaitGroup
		watching.Go(func() { will.Watch(ctx, config.Directory) })
		reader.Run(ctx)
		watching.Wait()
	}, nil
}
