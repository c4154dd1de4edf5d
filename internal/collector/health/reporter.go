package health

import (
	"context"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

const (
	meterName  = "github.com/toolspan/toolspan"
	lostMetric = "otelcol_toolspan_lost"
)

// Reporter is how one component adds to its Collector's Tally. It is safe for concurrent use.
type Reporter struct {
	tally *Tally
	meter metric.Meter
	// listening means that the Collector's metrics already tell the tally what is accepted and refused.
	listening bool
}

// NewReporter returns the reporter of a component that is starting.
func NewReporter(host component.Host, settings component.TelemetrySettings) *Reporter {
	return &Reporter{
		tally:     FindTally(host, settings),
		meter:     settings.MeterProvider.Meter(meterName),
		listening: listeningTally(settings) != nil,
	}
}

// Lose counts records that are gone for good, in the tally and in the Collector's metric otelcol_toolspan_lost.
func (r *Reporter) Lose(ctx context.Context, reason string, count int64) {
	r.tally.lose(reason, count)
	counter, err := r.meter.Int64Counter(lostMetric, metric.WithDescription("Records that toolspan dropped or set aside."))
	if err != nil {
		return
	}
	counter.Add(ctx, count, metric.WithAttributes(attribute.String("reason", reason)))
}

// Lost is Lose for a caller that has no context.
func (r *Reporter) Lost(reason string, count int64) { r.Lose(context.Background(), reason, count) }

// Watch names a spool that the component delivers from, so that the heartbeat and the page can say if it is stuck.
func (r *Reporter) Watch(spool string) { r.tally.watch(spool) }

// Skipped counts one line of a file that could not be read.
func (r *Reporter) Skipped(why error) { r.Lose(context.Background(), why.Error(), 1) }

// RefuseRequest counts one request that was turned away.
func (r *Reporter) RefuseRequest(reason Refusal) {
	if !r.listening {
		r.tally.refuse(reason, 1)
	}
}

// Postpone counts one request whose sender was told to try again. The Collector's metrics cannot tell why that was.
func (r *Reporter) Postpone() { r.tally.refuse(Unchecked, 1) }

// CountTraces returns a consumer that counts spans as accepted or, if next fails, as refused.
// It leaves out a batch whose context is marked as [Counted].
func (r *Reporter) CountTraces(next consumer.ConsumeTracesFunc) consumer.ConsumeTracesFunc {
	return counting(r, next, ptrace.Traces.SpanCount)
}

// CountLogs is CountTraces for log records.
func (r *Reporter) CountLogs(next consumer.ConsumeLogsFunc) consumer.ConsumeLogsFunc {
	return counting(r, next, plog.Logs.LogRecordCount)
}

type countedKey struct{}

// Counted marks the context of a batch that its receiver counts, so that nothing later in the pipeline counts it again.
func Counted(ctx context.Context) context.Context { return context.WithValue(ctx, countedKey{}, true) }

func counting[Batch any](r *Reporter, next func(context.Context, Batch) error, size func(Batch) int) func(context.Context, Batch) error {
	if r.listening {
		return next
	}
	return func(ctx context.Context, batch Batch) error {
		if ctx.Value(countedKey{}) != nil {
			return next(ctx, batch)
		}
		records := int64(size(batch)) // next may change the batch
		if err := next(ctx, batch); err != nil {
			r.tally.refuse(NoRoom, records)
			return err
		}
		r.tally.accept(client.FromContext(ctx).Auth, records)
		return nil
	}
}
