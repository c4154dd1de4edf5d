//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package activityreceiver takes activity events and uploaded calls as plain JSON over HTTP, and gives log records and spans.
package activityreceiver

import (
	"context"

	"go.opentelemetry.io/collector/receiver"

	"github.com/toolspan/toolspan/internal/collector/httpserver"
	"github.com/toolspan/toolspan/internal/collector/sharedreceiver"
	"github.com/toolspan/toolspan/internal/collector/worker"
	"github.com/toolspan/toolspan/receiver/activityreceiver/internal/metadata"
)

const (
	defaultEndpoint        = "127.0.0.1:8030"
	defaultMaxRequestBytes = 32 << 20
)

// NewFactory returns the receiver's factory.
func NewFactory() receiver.Factory {
	return sharedreceiver.NewFactory(metadata.Type, metadata.TracesStability, defaultConfig, prepare)
}

func defaultConfig() *Config {
	return &Config{Server: httpserver.DefaultConfig(defaultEndpoint, defaultMaxRequestBytes)}
}

func prepare(ctx context.Context, env sharedreceiver.Env, config *Config) (worker.Work, error) {
	server := httpserver.Server{
		Config:     &config.Server,
		Telemetry:  env.Settings.TelemetrySettings,
		Handler:    newHandler(env.Sink, env.Health),
		BeforeAuth: beforeAuth,
	}
	return server.Listen(ctx, env.Host)
}
