package mcpprocessor

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor"

	"github.com/toolspan/toolspan/internal/collector/health"
)

// countingTraces is the processor of spans. Once started, it also counts them for the heartbeat,
// since in a stock Collector this is the first of toolspan's components to see what an OTLP receiver has taken.
type countingTraces struct {
	processor.Traces
	telemetry component.TelemetrySettings
	consume   consumer.ConsumeTracesFunc
}

func (c *countingTraces) Start(ctx context.Context, host component.Host) error {
	c.consume = health.NewReporter(host, c.telemetry).CountTraces(c.Traces.ConsumeTraces)
	return c.Traces.Start(ctx, host)
}

func (c *countingTraces) ConsumeTraces(ctx context.Context, traces ptrace.Traces) error {
	return c.consume(ctx, traces)
}

// countingLogs is countingTraces for log records.
type countingLogs struct {
	processor.Logs
	telemetry component.TelemetrySettings
	consume   consumer.ConsumeLogsFunc
}

func (c *countingLogs) Start(ctx context.Context, host component.Host) error {
	c.consume = health.NewReporter(host, c.telemetry).CountLogs(c.Logs.ConsumeLogs)
	return c.Logs.Start(ctx, host)
}

func (c *countingLogs) ConsumeLogs(ctx context.Context, logs plog.Logs) error {
	return c.consume(ctx, logs)
}
