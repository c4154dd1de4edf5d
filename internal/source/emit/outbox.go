package emit

import (
	"context"

	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/deliver"
)

// Outbox is a Batch that holds on to its records until a sink has taken them.
type Outbox struct {
	*Batch
	sink deliver.Sink
}

// NewOutbox returns an empty outbox.
func NewOutbox(source Source, sink deliver.Sink) *Outbox {
	return &Outbox{Batch: NewBatch(source), sink: sink}
}

// Deliver empties the outbox into the sink. After an error that may pass, the records that it has not taken are still there.
// Records that the sink refuses for good are dropped with no error, since the pipeline has counted and logged them.
func (o *Outbox) Deliver(ctx context.Context) error {
	o.removeContent()
	if err := o.sink.Consume(ctx, o.traces, plog.NewLogs()); mayPass(err) {
		return err
	}
	o.resetSpans()
	if err := o.sink.Consume(ctx, ptrace.NewTraces(), o.logs); mayPass(err) {
		return err
	}
	o.resetEvents()
	return nil
}

func mayPass(err error) bool { return err != nil && !consumererror.IsPermanent(err) }
