// Package deliver takes spans and log records from a source and gives them to a Sink, at once or by way of a spool.
package deliver

import (
	"context"
	"fmt"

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

// Consume passes on whatever is not empty.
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

// A spool record is an OTLP request in protobuf, followed by a byte that names its signal.
const (
	tagTraces = 't'
	tagLogs   = 'l'
)

// EncodeTraces returns spans as one spool record, or nothing if there are none.
func EncodeTraces(traces ptrace.Traces) ([]byte, error) {
	if traces.SpanCount() == 0 {
		return nil, nil
	}
	data, err := (&ptrace.ProtoMarshaler{}).MarshalTraces(traces)
	return append(data, tagTraces), err
}

// EncodeLogs is EncodeTraces for log records.
func EncodeLogs(logs plog.Logs) ([]byte, error) {
	if logs.LogRecordCount() == 0 {
		return nil, nil
	}
	data, err := (&plog.ProtoMarshaler{}).MarshalLogs(logs)
	return append(data, tagLogs), err
}

// Deliver passes spool records on as one batch of each signal. A record that cannot be read is a permanent error.
func (s Sink) Deliver(ctx context.Context, records [][]byte) error {
	traces, logs := ptrace.NewTraces(), plog.NewLogs()
	for _, record := range records {
		if err := decode(record, traces, logs); err != nil {
			return consumererror.NewPermanent(err)
		}
	}
	return s.Consume(ctx, traces, logs)
}

func decode(record []byte, traces ptrace.Traces, logs plog.Logs) error {
	switch data, tag := record[:len(record)-1], record[len(record)-1]; tag {
	case tagTraces:
		more, err := (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(data)
		if err == nil {
			more.ResourceSpans().MoveAndAppendTo(traces.ResourceSpans())
		}
		return err
	case tagLogs:
		more, err := (&plog.ProtoUnmarshaler{}).UnmarshalLogs(data)
		if err == nil {
			more.ResourceLogs().MoveAndAppendTo(logs.ResourceLogs())
		}
		return err
	default:
		return fmt.Errorf("unknown kind of spool record %q", tag)
	}
}
