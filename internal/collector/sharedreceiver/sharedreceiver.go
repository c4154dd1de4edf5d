// Package sharedreceiver takes the function that starts a source, and gives the factory of a receiver that runs it once
// for both its traces and its logs pipelines.
package sharedreceiver

import (
	"context"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/receiverhelper"

	"github.com/toolspan/toolspan/internal/collector/worker"
	"github.com/toolspan/toolspan/internal/deliver"
)

// Start prepares a receiver and returns its work, which must go on until the context ends.
type Start[Config any] func(ctx context.Context, host component.Host, settings receiver.Settings, config *Config, sink deliver.Sink) (work func(context.Context), err error)

// NewFactory returns the factory of a receiver that runs once for both its traces and its logs pipelines.
func NewFactory[Config any](name component.Type, stability component.StabilityLevel, defaults func() *Config, start Start[Config]) receiver.Factory {
	var live sync.Map // by config, which the Collector shares between the pipelines
	get := func(settings receiver.Settings, config component.Config) (*running, error) {
		report, err := receiverhelper.NewObsReport(receiverhelper.ObsReportSettings{ReceiverID: settings.ID, ReceiverCreateSettings: settings})
		r, _ := live.LoadOrStore(config, &running{
			report: report,
			prepare: func(ctx context.Context, host component.Host, sink deliver.Sink) (func(context.Context), error) {
				return start(ctx, host, settings, config.(*Config), sink)
			},
			forget: func() { live.Delete(config) },
		})
		return r.(*running), err
	}
	return receiver.NewFactory(name, func() component.Config { return defaults() },
		receiver.WithTraces(func(_ context.Context, settings receiver.Settings, config component.Config, next consumer.Traces) (receiver.Traces, error) {
			r, err := get(settings, config)
			r.sink.Traces = func(ctx context.Context, traces ptrace.Traces) error {
				ctx, count := r.report.StartTracesOp(ctx), traces.SpanCount()
				err := next.ConsumeTraces(ctx, traces)
				r.report.EndTracesOp(ctx, name.String(), count, err)
				return err
			}
			return r, err
		}, stability),
		receiver.WithLogs(func(_ context.Context, settings receiver.Settings, config component.Config, next consumer.Logs) (receiver.Logs, error) {
			r, err := get(settings, config)
			r.sink.Logs = func(ctx context.Context, logs plog.Logs) error {
				ctx, count := r.report.StartLogsOp(ctx), logs.LogRecordCount()
				err := next.ConsumeLogs(ctx, logs)
				r.report.EndLogsOp(ctx, name.String(), count, err)
				return err
			}
			return r, err
		}, stability))
}

type running struct {
	report  *receiverhelper.ObsReport
	prepare func(context.Context, component.Host, deliver.Sink) (func(context.Context), error)
	forget  func()
	sink    deliver.Sink
	started bool
	worker  worker.Worker
}

func (r *running) Start(ctx context.Context, host component.Host) error {
	if r.started {
		return nil
	}
	work, err := r.prepare(ctx, host, r.sink)
	if err == nil {
		r.started = true
		r.worker.Start(work)
	}
	return err
}

func (r *running) Shutdown(ctx context.Context) error {
	r.forget()
	return r.worker.Stop(ctx)
}
