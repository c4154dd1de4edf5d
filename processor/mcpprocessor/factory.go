//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package mcpprocessor turns every dialect of MCP span into the standard one, redacts spans and log records,
// and marks changed definitions.
// It needs no database, so it works in front of any exporter.
package mcpprocessor

import (
	"context"
	"net/url"
	"path/filepath"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processorhelper"

	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/processor/mcpprocessor/internal/baseline"
	"github.com/toolspan/toolspan/processor/mcpprocessor/internal/metadata"
)

// NewFactory returns the processor's factory.
func NewFactory() processor.Factory {
	return processor.NewFactory(metadata.Type, defaultConfig,
		processor.WithTraces(createTraces, metadata.TracesStability),
		processor.WithLogs(createLogs, metadata.LogsStability))
}

func defaultConfig() component.Config {
	return &Config{Redaction: redact.DefaultConfig(), Baseline: datadir.Default().Baseline()}
}

var mutates = processorhelper.WithCapabilities(consumer.Capabilities{MutatesData: true})

func createTraces(ctx context.Context, settings processor.Settings, config component.Config, next consumer.Traces) (processor.Traces, error) {
	p, err := newProcessor(config.(*Config))
	if err != nil {
		return nil, err
	}
	dir := config.(*Config).Baseline
	if dir != "" {
		dir = filepath.Join(dir, url.PathEscape(settings.ID.String()))
	}
	definitions := baseline.New(dir, settings.Logger)
	// Drift comes last, since it must see only redacted text and learn whether delivery succeeded.
	drifting, _ := consumer.NewTraces(func(ctx context.Context, traces ptrace.Traces) error { return definitions.Pass(ctx, traces, next) })
	return processorhelper.NewTraces(ctx, settings, config, drifting, p.traces, mutates)
}

func createLogs(ctx context.Context, settings processor.Settings, config component.Config, next consumer.Logs) (processor.Logs, error) {
	p, err := newProcessor(config.(*Config))
	if err != nil {
		return nil, err
	}
	return processorhelper.NewLogs(ctx, settings, config, next, p.logs, mutates)
}
