//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package forwardexporter sends a laptop's MCP calls to a team's collector, and nothing else unless it is told to.
package forwardexporter

import (
	"context"
	"os"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configtls"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/exporter/forwardexporter/internal/metadata"
	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/collector/spoolexporter"
	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/deliver/otlpclient"
)

// NewFactory returns the exporter's factory.
func NewFactory() exporter.Factory {
	return exporter.NewFactory(metadata.Type, defaultConfig,
		exporter.WithTraces(createTraces, metadata.TracesStability),
		exporter.WithLogs(createLogs, metadata.LogsStability))
}

func defaultConfig() component.Config {
	return &Config{TLS: configtls.NewDefaultClientConfig(), TokenFile: datadir.Default().ForwardToken(), Spool: spoolexporter.DefaultConfig()}
}

func createTraces(ctx context.Context, settings exporter.Settings, config component.Config) (exporter.Traces, error) {
	sieve := newSieve(config.(*Config))
	return newExporter(settings, config.(*Config)).Traces(ctx, config, func(traces ptrace.Traces) ([]byte, error) { return deliver.EncodeTraces(sieve.traces(traces)) })
}

func createLogs(ctx context.Context, settings exporter.Settings, config component.Config) (exporter.Logs, error) {
	sieve := newSieve(config.(*Config))
	return newExporter(settings, config.(*Config)).Logs(ctx, config, func(logs plog.Logs) ([]byte, error) { return deliver.EncodeLogs(sieve.logs(logs)) })
}

func newExporter(settings exporter.Settings, config *Config) *spoolexporter.Exporter {
	return &spoolexporter.Exporter{Settings: settings, Spool: config.Spool, Connect: func(ctx context.Context, _ component.Host) (spoolexporter.Destination, error) {
		if config.DryRun {
			return spoolexporter.Destination{Deliver: otlpclient.Printer(os.Stdout).Deliver, Close: func() error { return nil }}, nil
		}
		sender, err := otlpclient.NewSender(ctx, config.Endpoint, config.TLS, otlpclient.Credential(config.TokenFile, config.TokenCommand))
		return spoolexporter.Destination{Deliver: sender.Sink().Deliver, Close: sender.Close}, err
	}}
}
