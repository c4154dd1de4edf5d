// Package deliver takes spans and log records from a source and gives them to a Sink, at once or by way of a spool.
package deliver

import (
	"context"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Sink is where a source's spans and log records go. Either function may be nil, which discards its records.
type Sink struct {
	Traces consumer.ConsumeTracesFunc
	Logs   consumer.ConsumeLogsFunc
}

// Consume passes on the spans and then the log records, leaving out an empty batch. It stops at an error that may pass.
// After a permanent one the caller will not try again, so the log records still go.
func (s Sink) Consume(ctx context.Context, traces ptrace.Traces, logs plog.Logs) error {
	var spansErr error
	if s.Traces != nil && traces.SpanCount() > 0 {
		spansErr = s.Traces(ctx, traces)
	}
	if spansErr != nil && !consumererror.IsPermanent(spansErr) {
		return spansErr
	}
	if s.Logs != nil && logs.LogRecordCount() > 0 {
		if err := s.Logs(ctx, logs); err != nil {
			return err
		}
	}
	return spansErr
}
