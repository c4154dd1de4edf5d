//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package activityreceiver takes activity events from any server, and batches of calls that a script uploads.
package activityreceiver

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/receiver"

	"github.com/toolspan/toolspan/internal/collector/httpserver"
	"github.com/toolspan/toolspan/internal/collector/sharedreceiver"
	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/receiver/activityreceiver/internal/metadata"
)

// NewFactory returns the receiver's factory.
func NewFactory() receiver.Factory {
	return sharedreceiver.NewFactory(metadata.Type, metadata.TracesStability, defaultConfig, start)
}

func defaultConfig() *Config {
	return &Config{Server: httpserver.DefaultConfig("127.0.0.1:8030", 32<<20)}
}

func start(ctx context.Context, host component.Host, settings receiver.Settings, config *Config, sink deliver.Sink) (func(context.Context), error) {
	return httpserver.Listen(ctx, host, settings.TelemetrySettings, &config.Server, newHandler(sink), entrance)
}
