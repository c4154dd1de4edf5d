// Package sharedreceiver takes the function that prepares a source, and gives the factory of a receiver that runs it once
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

	"github.com/toolspan/toolspan/internal/collector/health"
	"github.com/toolspan/toolspan/internal/collector/worker"
	"github.com/toolspan/toolspan/internal/deliver"
)

// Env is what the Collector gives a receiver that is starting.
type Env struct {
	Host     component.Host
	Settings receiver.Settings
	// Sink leads to the receiver's pipelines, and counts what they accept and refuse. A signal with no pipeline is nil.
	Sink   deliver.Sink
	Health *health.Reporter
}

// Prepare does the part of a receiver's start that can fail, and returns the work that then runs until the receiver stops.
type Prepare[Config any] func(context.Context, Env, *Config) (worker.Work, error)

// NewFactory returns the factory of a receiver that runs once, whichever signals' pipelines it is in.
func NewFactory[Config any](
	name component.Type, stability component.StabilityLevel, defaults func() *Config, prepare Prepare[Config],
) receiver.Factory {
	f := &factory[Config]{prepare: prepare}
	return receiver.NewFactory(name, func() component.Config { return defaults() },
		receiver.WithTraces(f.createTraces, stability),
		receiver.WithLogs(f.createLogs, stability))
}

type factory[Config any] struct {
	prepare Prepare[Config]
	// receivers holds each *shared by its config, since the Collector passes the same pointer for both signals.
	receivers sync.Map
}

func (f *factory[Config]) createTraces(
	_ context.Context, settings receiver.Settings, config component.Config, next consumer.Traces,
) (receiver.Traces, error) {
	r, err := f.receiverFor(settings, config.(*Config))
	if err != nil {
		return nil, err
	}
	r.traces = next
	return r, nil
}

func (f *factory[Config]) createLogs(
	_ context.Context, settings receiver.Settings, config component.Config, next consumer.Logs,
) (receiver.Logs, error) {
	r, err := f.receiverFor(settings, config.(*Config))
	if err != nil {
		return nil, err
	}
	r.logs = next
	return r, nil
}

func (f *factory[Config]) receiverFor(settings receiver.Settings, config *Config) (*shared[Config], error) {
	metrics, err := receiverhelper.NewObsReport(receiverhelper.ObsReportSettings{ReceiverID: settings.ID, ReceiverCreateSettings: settings})
	if err != nil {
		return nil, err
	}
	r, _ := f.receivers.LoadOrStore(config, &shared[Config]{factory: f, settings: settings, config: config, metrics: metrics})
	return r.(*shared[Config]), nil
}

// shared is one receiver. The Collector starts and stops it once for each signal.
type shared[Config any] struct {
	factory  *factory[Config]
	settings receiver.Settings
	config   *Config
	metrics  *receiverhelper.ObsReport
	traces   consumer.Traces
	logs     consumer.Logs
	started  bool
	worker   worker.Worker
}

func (r *shared[Config]) Start(ctx context.Context, host component.Host) error {
	if r.started {
		return nil
	}
	env := Env{Host: host, Settings: r.settings, Health: health.NewReporter(host, r.settings.TelemetrySettings)}
	if r.traces != nil {
		env.Sink.Traces = env.Health.CountTraces(r.consumeTraces)
	}
	if r.logs != nil {
		env.Sink.Logs = env.Health.CountLogs(r.consumeLogs)
	}
	work, err := r.factory.prepare(ctx, env, r.config)
	if err != nil {
		return err
	}
	r.started = true
	r.worker.Start(work)
	return nil
}

func (r *shared[Config]) Shutdown(ctx context.Context) error {
	r.factory.receivers.Delete(r.config)
	return r.worker.Stop(ctx)
}

func (r *shared[Config]) consumeTraces(ctx context.Context, traces ptrace.Traces) error {
	count := traces.SpanCount()
	ctx = r.metrics.StartTracesOp(ctx)
	err := r.traces.ConsumeTraces(health.Counted(ctx), traces)
	r.metrics.EndTracesOp(ctx, r.settings.ID.Type().String(), count, err)
	return err
}

func (r *shared[Config]) consumeLogs(ctx context.Context, logs plog.Logs) error {
	count := logs.LogRecordCount()
	ctx = r.metrics.StartLogsOp(ctx)
	err := r.logs.ConsumeLogs(health.Counted(ctx), logs)
	r.metrics.EndLogsOp(ctx, r.settings.ID.Type().String(), count, err)
	return err
}
