package emit

import (
	"context"

	"go.opentelemetry.io/collector/consumer/consumererror"

	"github.com/toolspan/toolspan/internal/deliver"
)

// Outbox is a Batch that holds on to its records until a sink has taken them.
type Outbox struct {
	*Batch
	sink deliver.Sink
}

// NewOutbox returns an empty outbox.
func NewOutbox(source Source, sink deliver.Sink) *Outbox { return &Outbox{NewBatch(source), sink} }

// Deliver empties the outbox into the sink. After an error that may pass, the records are still there.
// The pipeline has counted and logged any that it refuses for good.
func (o *Outbox) Deliver(ctx context.Context) error {
	if err := o.sink.Consume(ctx, o.traces, o.logs); err != nil && !consumererror.IsPermanent(err) {
		return err
	}
	o.reset()
	return nil
}
