// Package observe makes the spans and histograms of MCP calls, whichever library carries them.
package observe

import (
	"context"
	"reflect"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/internal/process/redact"
)

// Config is what the options set.
type Config struct {
	Tracers trace.TracerProvider
	Meters  metric.MeterProvider
	Name    string
	Content bool
	// User names a call's user. UserField is the header or parameter that it reads, if any.
	User      func(context.Context, Origin) string
	UserField string
}

// Option sets part of a Config.
type Option func(*Config)

// Observer instruments one client or one server.
type Observer struct {
	Config
	side     pairing.Side
	redactor *redact.Redactor
	tracer   trace.Tracer
	// sent and received time calls by who sent the request, as the conventions do.
	sent, received, session metric.Float64Histogram
}

// New returns an observer for one side of a connection.
func New(side pairing.Side, options []Option) *Observer {
	o := &Observer{side: side, Config: Config{Tracers: otel.GetTracerProvider(), Meters: otel.GetMeterProvider()}}
	for _, option := range options {
		option(&o.Config)
	}
	if o.redactor = redact.WithoutContent(); o.Content {
		o.redactor = redact.Default()
	}
	o.tracer = o.Tracers.Tracer(mcpspan.Scope)
	histogram := func(name, description string) metric.Float64Histogram {
		h, err := o.Meters.Meter(mcpspan.Scope).Float64Histogram(name, metric.WithUnit("s"), metric.WithDescription(description),
			metric.WithExplicitBucketBoundaries(0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300))
		if err != nil {
			otel.Handle(err)
		}
		return h
	}
	o.sent = histogram("mcp.client.operation.duration", "Time from sending an MCP request to its response.")
	o.received = histogram("mcp.server.operation.duration", "Time from receiving an MCP request to its response.")
	o.session = histogram("mcp."+string(side)+".session.duration", "Length of an MCP session.")
	return o
}

// TimesSessions reports whether anything reads the session histogram.
func (o *Observer) TimesSessions(ctx context.Context) bool { return o.session.Enabled(ctx) }

// SessionEnded records the length of a session.
func (o *Observer) SessionEnded(began time.Time, protocol string) {
	var attributes []attribute.KeyValue
	if protocol != "" {
		attributes = append(attributes, attribute.String(mcpspan.ProtocolVersion, o.Short(protocol)))
	}
	o.session.Record(context.Background(), time.Since(began).Seconds(), metric.WithAttributes(attributes...))
}

// Short returns a name that a peer chose, redacted and capped.
func (o *Observer) Short(name string) string {
	if len(name) < 13 { // too short for any secret's shape
		return name
	}
	return o.redactor.Name(name)
}

// Private reads a text field that a library does not export, or returns nothing if it has moved.
// Neither library says what a server is called, and a stateless one may never see a handshake.
func Private(object any, path ...string) string {
	value := reflect.ValueOf(object)
	for _, name := range path {
		if value = reflect.Indirect(value); value.Kind() != reflect.Struct {
			return ""
		}
		value = value.FieldByName(name)
	}
	if value.Kind() != reflect.String {
		return ""
	}
	return value.String()
}
