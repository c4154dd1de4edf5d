package observe

import (
	"context"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/semconv/v1.41.0/mcpconv"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
)

// buckets are the bounds, in seconds, that the conventions advise. Package mcpconv leaves them to its caller.
var buckets = metric.WithExplicitBucketBoundaries(0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300)

// histograms are the durations of OpenTelemetry's MCP conventions.
type histograms struct {
	// For an operation, the conventions' "client" is whichever side sent the request, so each side has both of these.
	sent     mcpconv.ClientOperationDuration
	received mcpconv.ServerOperationDuration
	// session is the client's or the server's.
	session metric.Float64Histogram
}

func newHistograms(meter metric.Meter, side pairing.Side) histograms {
	h := histograms{
		sent:     reported(mcpconv.NewClientOperationDuration(meter, buckets)),
		received: reported(mcpconv.NewServerOperationDuration(meter, buckets)),
	}
	if side == pairing.Client {
		h.session = reported(mcpconv.NewClientSessionDuration(meter, buckets)).Inst()
	} else {
		h.session = reported(mcpconv.NewServerSessionDuration(meter, buckets)).Inst()
	}
	return h
}

// reported passes an error to OpenTelemetry's handler. The histogram is safe to use even then, and records nothing.
func reported[Histogram any](histogram Histogram, err error) Histogram {
	if err != nil {
		otel.Handle(err)
	}
	return histogram
}

// TimesSessions reports whether anything reads the session histogram.
func (in *Instrumenter) TimesSessions(ctx context.Context) bool {
	return in.histograms.session.Enabled(ctx)
}

// SessionEnded records the length of a session. The protocol version may be empty.
func (in *Instrumenter) SessionEnded(began time.Time, protocol string) {
	var attributes []attribute.KeyValue
	if protocol != "" {
		attributes = append(attributes, attribute.String(mcpspan.ProtocolVersion, in.safeName(protocol)))
	}
	in.histograms.session.Record(context.Background(), time.Since(began).Seconds(), metric.WithAttributes(attributes...))
}

// recordDuration adds a finished call to its histogram, with only those attributes that have few values.
func (c *Call) recordDuration(ctx context.Context) {
	histogram := c.instrumenter.histograms.received.Inst()
	if c.sends {
		histogram = c.instrumenter.histograms.sent.Inst()
	}
	if !histogram.Enabled(ctx) {
		return
	}
	var dimensions []attribute.KeyValue
	c.Describe(c.From, "", func(kv attribute.KeyValue) {
		switch kv.Key {
		case mcpspan.Method, mcpspan.Tool, mcpspan.Prompt, mcpspan.Operation,
			mcpspan.ErrorType, mcpspan.StatusCode, mcpspan.ProtocolVersion, mcpspan.Transport:
			dimensions = append(dimensions, kv)
		}
	})
	histogram.Record(ctx, c.End.Sub(c.Start).Seconds(), metric.WithAttributes(dimensions...))
}
