//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package inboxreceiver reads what toolspan wrap and toolspan proxy have recorded on this machine.
package inboxreceiver

import (
	"context"

	"go.opentelemetry.io/collector/receiver"

	"github.com/toolspan/toolspan/internal/datadir"
	"github.com/toolspan/toolspan/internal/lifecycle"
	"github.com/toolspan/toolspan/internal/record"
	"github.com/toolspan/toolspan/receiver/inboxreceiver/internal/metadata"
)

// NewFactory returns the receiver's factory.
func NewFactory() receiver.Factory {
	return lifecycle.NewReceiverFactory(metadata.Type, metadata.TracesStability, defaultConfig, start)
}

func defaultConfig() *Config { return &Config{Directory: datadir.Default().Inbox()} }

func start(settings receiver.Settings, config *Config, sink record.Sink) (func(context.Context), error) {
	return sink.SpoolReader(config.Directory, settings.Logger).Run, nil
}
