// Package pipeline runs the mcp processor outside a Collector: it takes what a command has read, and gives it to a sink.
package pipeline

import (
	"cmp"
	"context"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	tracenoop "go.opentelemetry.io/otel/trace/noop"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/processor/mcpprocessor"
)

// Pipeline is the mcp processor in front of a destination.
type Pipeline struct {
	// Spans and Records count what Sink has been given.
	Spans, Records int
	// Direct is a way in that returns only when its batch has been passed on.
	Direct deliver.Sink

	traces, logs lane
}

// New returns a pipeline that ends in next, which must take both signals.
func New(ctx context.Context, config *mcpprocessor.Config, next deliver.Sink, logger *zap.Logger) (*Pipeline, error) {
	factory := mcpprocessor.NewFactory()
	settings := processor.Settings{
		ID: component.NewID(factory.Type()),
		TelemetrySettings: component.TelemetrySettings{
			Logger:         logger,
			TracerProvider: tracenoop.NewTracerProvider(),
			MeterProvider:  metricnoop.NewMeterProvider(),
		},
	}
	nextTraces, _ := consumer.NewTraces(next.Traces) // these fail only for nil
	nextLogs, _ := consumer.NewLogs(next.Logs)
	traces, err := factory.CreateTraces(ctx, settings, config, nextTraces)
	if err != nil {
		return nil, err
	}
	logs, err := factory.CreateLogs(ctx, settings, config, nextLogs)
	if err != nil {
		return nil, err
	}
	return &Pipeline{Direct: deliver.Sink{Traces: traces.ConsumeTraces, Logs: logs.ConsumeLogs}}, nil
}

// Sink returns a way in that works on one batch of each signal while its caller reads the next. So it owns each batch that it
// is given, and an error comes back from a later call or from Wait. It is not safe for concurrent use.
func (p *Pipeline) Sink() deliver.Sink {
	return deliver.Sink{
		Traces: func(ctx context.Context, traces ptrace.Traces) error {
			p.Spans += traces.SpanCount()
			return p.traces.start(func() error { return p.Direct.Traces(ctx, traces) })
		},
		Logs: func(ctx context.Context, logs plog.Logs) error {
			p.Records += logs.LogRecordCount()
			return p.logs.start(func() error { return p.Direct.Logs(ctx, logs) })
		},
	}
}

// Wait returns once the last batches of both signals have been passed on.
func (p *Pipeline) Wait() error {
	tracesErr := p.traces.wait()
	logsErr := p.logs.wait()
	return cmp.Or(tracesErr, logsErr)
}

// lane runs one piece of work at a time in the background, and none after one has failed.
type lane struct {
	running sync.WaitGroup
	err     error
}

func (l *lane) start(work func() error) error {
	if err := l.wait(); err != nil {
		return err
	}
	l.running.Go(func() { l.err = work() })
	return nil
}

func (l *lane) wait() error {
	l.running.Wait()
	return l.err
}
