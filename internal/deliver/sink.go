// Package deliver takes spans and log records from a source and gives them to a Sink, at once or by way of a spool.
package deliver

import (
	"context"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Sink is where a source's spans and log records go. Either function may be nil, which discards its records.
type Sink struct {
	Traces consumer.ConsumeTracesFunc
	Logs   consumer.ConsumeLogsFunc
}

// Consume passes on the spans and then the log records, leaving out an empty batch. It stops at the first error.
func (s Sink) Consume(ctx context.Context, traces ptrace.Traces, logs plog.Logs) error {
	if s.Traces != nil && traces.SpanCount() > 0 {
		if err := s.Traces(ctx, traces); err != nil {
			return err
		}
	}
	if s.Logs != nil && logs.LogRecordCount() > 0 {
		return s.Logs(ctx, logs)
	}
	return nil
}
