//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package desktoplogreceiver follows Claude Desktop's MCP logs.
package desktoplogreceiver

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"go.opentelemetry.io/collector/receiver"

	"github.com/toolspan/toolspan/internal/datadir"
	"github.com/toolspan/toolspan/internal/desktoplog"
	"github.com/toolspan/toolspan/internal/lifecycle"
	"github.com/toolspan/toolspan/internal/record"
	"github.com/toolspan/toolspan/internal/redact"
	"github.com/toolspan/toolspan/internal/tail"
	"github.com/toolspan/toolspan/receiver/desktoplogreceiver/internal/metadata"
)

// NewFactory returns the receiver's factory.
func NewFactory() receiver.Factory {
	return lifecycle.NewReceiverFactory(metadata.Type, metadata.TracesStability, defaultConfig, start)
}

func defaultConfig() *Config {
	return &Config{Bookmarks: datadir.Default().Bookmarks(), PollInterval: 500 * time.Millisecond, Redaction: redact.DefaultConfig()}
}

func start(settings receiver.Settings, config *Config, sink record.Sink) (func(context.Context), error) {
	redactor, err := redact.New(config.Redaction)
	if err != nil {
		return nil, err
	}
	dirs := desktoplog.OrDefault(config.Directories)
	host, _ := os.Hostname()
	parser := desktoplog.NewParser(sink, redactor, host)
	follower := tail.Follower[desktoplog.File]{
		Find:      func() []string { return tail.Without(desktoplog.Files(dirs), config.Exclude) },
		Parser:    parser,
		Shared:    parser,
		StatePath: filepath.Join(config.Bookmarks, url.PathEscape(settings.ID.String())+".json"),
		Logger:    settings.Logger,
	}
	return func(ctx context.Context) { follower.Run(ctx, config.PollInterval) }, nil
}
