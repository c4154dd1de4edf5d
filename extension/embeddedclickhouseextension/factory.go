//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package embeddedclickhouseextension takes a folder, and gives other components a ClickHouse that runs there with nothing installed.
// It is the only component that links the engine.
package embeddedclickhouseextension

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"

	"github.com/toolspan/toolspan/extension/embeddedclickhouseextension/internal/metadata"
	"github.com/toolspan/toolspan/internal/base/datadir"
)

// NewFactory returns the extension's factory.
func NewFactory() extension.Factory {
	return extension.NewFactory(metadata.Type, defaultConfig, create, metadata.ExtensionStability)
}

func defaultConfig() component.Config { return &Config{Directory: datadir.Default().Engine()} }

func create(_ context.Context, settings extension.Settings, config component.Config) (extension.Extension, error) {
	return &engineExtension{config: config.(*Config), logger: settings.Logger}, nil
}
