//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package mcpclickhouseexporter stores spans and log records in ClickHouse, and counts each MCP call once.
package mcpclickhouseexporter

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/exporter/mcpclickhouseexporter/internal/metadata"
	"github.com/toolspan/toolspan/internal/datadir"
	"github.com/toolspan/toolspan/internal/record"
)

// NewFactory returns the exporter's factory.
func NewFactory() exporter.Factory {
	return exporter.NewFactory(metadata.Type, defaultConfig,
		exporter.WithTraces(createTraces, metadata.TracesStability),
		exporter.WithLogs(createLogs, metadata.LogsStability))
}

func defaultConfig() component.Config {
	return &Config{Spool: SpoolConfig{Directory: datadir.Default().Spool(), MaxSizeMiB: 4096}}
}

func createTraces(ctx context.Context, settings exporter.Settings, config component.Config) (exporter.Traces, error) {
	e := newExporter(settings, config.(*Config), "traces")
	push := func(_ context.Context, traces ptrace.Traces) error { return e.accept(record.EncodeTraces(traces)) }
	return exporterhelper.NewTraces(ctx, settings, config, push, e.options()...)
}

func createLogs(ctx context.Context, settings exporter.Settings, config component.Config) (exporter.Logs, error) {
	e := newExporter(settings, config.(*Config), "logs")
	push := func(_ context.Context, logs plog.Logs) error { return e.accept(record.EncodeLogs(logs)) }
	return exporterhelper.NewLogs(ctx, settings, config, push, e.options()...)
}

// options leave out the helper's queue and retries, which can drop data that the spool would keep.
func (e *spooling) options() []exporterhelper.Option {
	return []exporterhelper.Option{
		exporterhelper.WithStart(e.start),
		exporterhelper.WithShutdown(e.shutdown),
		exporterhelper.WithCapabilities(consumer.Capabilities{MutatesData: false}),
	}
}
