//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package desktoplogreceiver takes Claude Desktop's MCP logs, as they grow, and gives spans and log records.
package desktoplogreceiver

import (
	"context"
	"os"

	"go.opentelemetry.io/collector/receiver"

	"github.com/toolspan/toolspan/internal/collector/fileconfig"
	"github.com/toolspan/toolspan/internal/collector/sharedreceiver"
	"github.com/toolspan/toolspan/internal/collector/worker"
	"github.com/toolspan/toolspan/internal/source/desktoplog"
	"github.com/toolspan/toolspan/internal/source/tail"
	"github.com/toolspan/toolspan/receiver/desktoplogreceiver/internal/metadata"
)

// NewFactory returns the receiver's factory.
func NewFactory() receiver.Factory {
	return sharedreceiver.NewFactory(metadata.Type, metadata.TracesStability, defaultConfig, prepare)
}

func defaultConfig() *Config { return &Config{Files: fileconfig.Default()} }

func prepare(_ context.Context, env sharedreceiver.Env, config *Config) (worker.Work, error) {
	files := config.Files
	redactor, err := files.Redactor(env.Host, env.Settings.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	dirs := desktoplog.OrDefault(files.Directories)
	hostname, _ := os.Hostname()
	parser := desktoplog.NewParser(env.Sink, redactor, hostname)
	follower := tail.Follower[desktoplog.File]{
		Find:      func() []string { return tail.Without(desktoplog.Files(dirs), files.Exclude) },
		Parser:    parser,
		Shared:    parser,
		StatePath: files.StatePath(env.Settings.ID),
		Logger:    env.Settings.Logger,
		OnSkip:    env.Health.Skipped,
	}
	return func(ctx context.Context) { follower.Run(ctx, files.PollInterval) }, nil
}
