//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package senderauthextension takes a request's credential, which is one of toolspan's tokens or an OpenID provider's,
// and gives the name of its sender.
package senderauthextension

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"

	"github.com/toolspan/toolspan/extension/senderauthextension/internal/metadata"
	"github.com/toolspan/toolspan/internal/base/datadir"
)

// NewFactory returns the extension's factory.
func NewFactory() extension.Factory {
	return extension.NewFactory(metadata.Type, defaultConfig, create, metadata.ExtensionStability)
}

func defaultConfig() component.Config { return &Config{Cache: datadir.Default().Senders()} }

func create(_ context.Context, settings extension.Settings, config component.Config) (extension.Extension, error) {
	return &authenticator{config: config.(*Config), telemetry: settings.TelemetrySettings}, nil
}
