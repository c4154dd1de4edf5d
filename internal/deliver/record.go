package deliver

import (
	"context"
	"fmt"
	"slices"

	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// A spool record is an OTLP request in protobuf, followed by a byte that names its signal.
// Released versions have written such records, so this must not change.
const (
	tagTraces = 't'
	tagLogs   = 'l'
)

// EncodeTraces returns spans as one spool record, or nil if there are none.
func EncodeTraces(traces ptrace.Traces) ([]byte, error) {
	if traces.SpanCount() == 0 {
		return nil, nil
	}
	data, err := (&ptrace.ProtoMarshaler{}).MarshalTraces(traces)
	if err != nil {
		return nil, err
	}
	return append(data, tagTraces), nil
}

// EncodeLogs is EncodeTraces for log records.
func EncodeLogs(logs plog.Logs) ([]byte, error) {
	if logs.LogRecordCount() == 0 {
		return nil, nil
	}
	data, err := (&plog.ProtoMarshaler{}).MarshalLogs(logs)
	if err != nil {
		return nil, err
	}
	return append(data, tagLogs), nil
}

// HoldsSpans reports whether a spool record is one of spans.
func HoldsSpans(record []byte) bool { return record[len(record)-1] == tagTraces }

// Request returns spool records of one signal as one OTLP request. In protobuf, messages that follow each other are merged.
func Request(records [][]byte) []byte {
	messages := make([][]byte, len(records))
	for i, record := range records {
		messages[i] = record[:len(record)-1]
	}
	return slices.Concat(messages...)
}

// Deliver passes spool records on as one batch of each signal. A record that cannot be read is a permanent error,
// and then nothing is passed on. No record may be empty, and a spool gives none that is.
func (s Sink) Deliver(ctx context.Context, records [][]byte) error {
	traces := ptrace.NewTraces()
	logs := plog.NewLogs()
	for _, record := range records {
		if err := Decode(record, traces, logs); err != nil {
			return consumererror.NewPermanent(err)
		}
	}
	return s.Consume(ctx, traces, logs)
}

// Decode adds what a record holds to traces or to logs.
func Decode(record []byte, traces ptrace.Traces, logs plog.Logs) error {
	data, tag := record[:len(record)-1], record[len(record)-1]
	switch tag {
	case tagTraces:
		more, err := (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(data)
		if err != nil {
			return err
		}
		more.ResourceSpans().MoveAndAppendTo(traces.ResourceSpans())
	case tagLogs:
		more, err := (&plog.ProtoUnmarshaler{}).UnmarshalLogs(data)
		if err != nil {
			return err
		}
		more.ResourceLogs().MoveAndAppendTo(logs.ResourceLogs())
	default:
		return fmt.Errorf("unknown kind of spool record %q", tag)
	}
	return nil
}
