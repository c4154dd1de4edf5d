//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package forwardexporter takes a laptop's spans and log records, and gives a team's collector the MCP calls among them,
// without content. It sends more only when it is told to.
package forwardexporter

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configtls"
	"go.opentelemetry.io/collector/exporter"

	"github.com/toolspan/toolspan/exporter/forwardexporter/internal/metadata"
	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/collector/spoolexporter"
)

// NewFactory returns the exporter's factory.
func NewFactory() exporter.Factory {
	return exporter.NewFactory(metadata.Type, defaultConfig,
		exporter.WithTraces(createTraces, metadata.TracesStability),
		exporter.WithLogs(createLogs, metadata.LogsStability))
}

func defaultConfig() component.Config {
	return &Config{
		TLS:       configtls.NewDefaultClientConfig(),
		TokenFile: datadir.Default().ForwardToken(),
		Spool:     spoolexporter.DefaultConfig(),
	}
}

func createTraces(ctx context.Context, settings exporter.Settings, config component.Config) (exporter.Traces, error) {
	f := &forwarder{settings: settings, config: config.(*Config)}
	return f.spooled().Traces(ctx, config, f.encodeTraces)
}

func createLogs(ctx context.Context, settings exporter.Settings, config component.Config) (exporter.Logs, error) {
	f := &forwarder{settings: settings, config: config.(*Config)}
	return f.spooled().Logs(ctx, config, f.encodeLogs)
}
