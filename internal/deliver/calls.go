package deliver

import (
	"context"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/toolspan/toolspan/internal/process/callrecord"
)

// WithReportedCalls returns a sink that also passes on, as spans, the calls that its log records report. It needs both signals.
func (s Sink) WithReportedCalls() Sink {
	return Sink{
		Traces: s.Traces,
		Logs: func(ctx context.Context, logs plog.Logs) error {
			return s.Consume(ctx, callrecord.Spans(logs), logs)
		},
	}
}
