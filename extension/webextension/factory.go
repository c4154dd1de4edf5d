//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package webextension serves toolspan's built-in page.
package webextension

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"

	"github.com/toolspan/toolspan/extension/webextension/internal/metadata"
	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/collector/httpserver"
)

// NewFactory returns the extension's factory.
func NewFactory() extension.Factory {
	return extension.NewFactory(metadata.Type, defaultConfig, create, metadata.ExtensionStability)
}

func defaultConfig() component.Config {
	server := httpserver.DefaultConfig("127.0.0.1:8031", 4<<20)
	server.WriteTimeout = 5 * time.Minute // for an export
	return &Config{Server: server, TokenFile: datadir.Default().PageToken()}
}

func create(_ context.Context, settings extension.Settings, config component.Config) (extension.Extension, error) {
	return &page{config: config.(*Config), telemetry: settings.TelemetrySettings}, nil
}
