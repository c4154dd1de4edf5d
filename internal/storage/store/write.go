package store

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/contentid"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/process/match"
)

// WriteTraces stores spans, which it may change. When it returns nil, every view counts them, and each call once.
// After an error, calling it again with the same spans finishes the work.
func (s *Store) WriteTraces(ctx context.Context, traces ptrace.Traces) error {
	return s.underPolicy(ctx, func(p *policy) error { return s.writeSpans(ctx, p, appendRows(nil, traces)) })
}

func (s *Store) writeSpans(ctx context.Context, p *policy, all []spanRow) error {
	rows := p.filterSpans(pointers(all))
	var more extras
	for _, row := range rows {
		if row.whole != nil {
			more.addSpan(row)
		}
	}
	rows = inOrder(rows)
	if calls := s.names.apply(rows); calls > 0 && s.OnTooManyNames != nil {
		s.OnTooManyNames(calls)
	}
	if err := insert(ctx, s, "spans", spanColumns, rows); err != nil {
		return err
	}
	touched := hours{}
	fresh := make([]*match.Span, 0, len(rows))
	for _, row := range rows {
		if row.Role != match.Other {
			fresh = append(fresh, &row.Span)
			touched.add(row.Start, 1)
		}
	}
	if err := s.learnAliases(ctx, fresh); err != nil {
		return err
	}
	if err := s.settle(ctx, fresh, touched); err != nil {
		return err
	}
	if err := s.mark(ctx, touched); err != nil {
		return err
	}
	return more.write(ctx, s)
}

// WriteLogs stores log records, which it may change. A record that is stored again counts once.
func (s *Store) WriteLogs(ctx context.Context, logs plog.Logs) error {
	return s.underPolicy(ctx, func(p *policy) error {
		p.filterRecords(logs)
		var more extras
		calls := ptrace.NewTraces()
		for resource, record := range attr.Records(logs) {
			more.addRecord(resource, record)
			appendCall(calls, resource, record)
		}
		if err := more.write(ctx, s); err != nil {
			return err
		}
		if err := s.writeSpans(ctx, p, appendRows(nil, calls)); err != nil {
			return err
		}
		rows := logRows(logs)
		if err := s.keepTimes(ctx, rows); err != nil {
			return err
		}
		if err := insert(ctx, s, "logs", logColumns, rows); err != nil {
			return err
		}
		return s.hideEchoes(ctx, rows)
	})
}

// appendCall makes a span of a record that tells of a finished call, as Claude Code's own export does.
func appendCall(calls ptrace.Traces, resource pcommon.Map, from plog.LogRecord) {
	attributes := from.Attributes()
	if !mcpspan.Outcome(attr.Text(attributes, mcpspan.OutcomeKey)).Known() {
		return
	}
	owner := calls.ResourceSpans().AppendEmpty()
	resource.CopyTo(owner.Resource().Attributes())
	span := owner.ScopeSpans().AppendEmpty().Spans().AppendEmpty()
	attributes.CopyTo(span.Attributes())
	end := recordTime(from)
	id := attr.Text(attributes, mcpspan.ToolCallID) + attr.Text(attributes, mcpspan.SessionID) + attr.Text(attributes, mcpspan.Tool) + end.String()
	span.SetName(mcpspan.SpanName(attr.Text(attributes, mcpspan.Method), attr.Text(attributes, mcpspan.Tool)))
	span.SetKind(ptrace.SpanKindClient)
	span.SetTraceID(contentid.Trace(id))
	span.SetSpanID(contentid.Span(id))
	span.SetEndTimestamp(pcommon.NewTimestampFromTime(end))
	if _, timed := attributes.Get("duration_ms"); timed {
		span.SetStartTimestamp(pcommon.NewTimestampFromTime(end.Add(-millis(attributes, "duration_ms"))))
	}
	span.Status().SetMessage(attr.Text(attributes, mcpspan.ErrorMessage))
}

func millis(attributes pcommon.Map, key string) time.Duration {
	return time.Duration(min(attr.Count(attributes, key), 1<<35)) * time.Millisecond
}
