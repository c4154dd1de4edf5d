//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package desktoplogreceiver follows Claude Desktop's MCP logs.
package desktoplogreceiver

import (
	"context"
	"os"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/receiver"

	"github.com/toolspan/toolspan/internal/collector/fileconfig"
	"github.com/toolspan/toolspan/internal/collector/health"
	"github.com/toolspan/toolspan/internal/collector/sharedreceiver"
	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/source/desktoplog"
	"github.com/toolspan/toolspan/internal/source/tail"
	"github.com/toolspan/toolspan/receiver/desktoplogreceiver/internal/metadata"
)

// NewFactory returns the receiver's factory.
func NewFactory() receiver.Factory {
	return sharedreceiver.NewFactory(metadata.Type, metadata.TracesStability, defaultConfig, start)
}

func defaultConfig() *Config { return &Config{Files: fileconfig.Default()} }

func start(_ context.Context, _ component.Host, settings receiver.Settings, config *Config, sink deliver.Sink) (func(context.Context), error) {
	redactor, err := redact.New(config.Files.Redaction)
	if err != nil {
		return nil, err
	}
	dirs := desktoplog.OrDefault(config.Files.Directories)
	host, _ := os.Hostname()
	parser := desktoplog.NewParser(sink, redactor, host)
	follower := tail.Follower[desktoplog.File]{
		Find:      func() []string { return tail.Without(desktoplog.Files(dirs), config.Files.Exclude) },
		Parser:    parser,
		Shared:    parser,
		StatePath: config.Files.StatePath(settings.ID),
		Logger:    settings.Logger,
		OnSkip:    health.Skipped(settings.TelemetrySettings),
	}
	return func(ctx context.Context) { follower.Run(ctx, config.Files.PollInterval) }, nil
}
