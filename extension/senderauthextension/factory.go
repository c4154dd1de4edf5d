//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package senderauthextension authenticates senders, by toolspan's tokens or by OIDC, and says who each is.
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
	return &authenticator{config: config.(*Config), logger: settings.Logger}, nil
}
