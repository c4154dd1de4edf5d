// Package observe takes what a library's hooks tell of an MCP request, and gives its redacted span and its duration in a
// histogram. Packages gosdk and mcpgo share it, so that their spans are alike.
package observe

import (
	"context"

	"go.opentelemetry.io/otel"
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
	// Name is the server's name in spans, if it is not to be the one that it gives itself.
	Name string
	// Content keeps arguments, results and resource URIs.
	Content bool
	// User names a call's user. UserField is the header or parameter that it reads, if any.
	User      func(context.Context, Origin) string
	UserField string
}

// Option sets part of a Config.
type Option func(*Config)

// Instrumenter starts the spans, and holds the histograms, of one client or one server. It is safe for concurrent use.
type Instrumenter struct {
	Config
	side       pairing.Side
	redactor   *redact.Redactor
	tracer     trace.Tracer
	histograms histograms
}

// New returns an instrumenter for one side of a connection.
func New(side pairing.Side, options []Option) *Instrumenter {
	config := Config{Tracers: otel.GetTracerProvider(), Meters: otel.GetMeterProvider()}
	for _, option := range options {
		option(&config)
	}
	redactor := redact.WithoutContent()
	if config.Content {
		redactor = redact.Default()
	}
	return &Instrumenter{
		Config:     config,
		side:       side,
		redactor:   redactor,
		tracer:     config.Tracers.Tracer(mcpspan.Scope),
		histograms: newHistograms(config.Meters.Meter(mcpspan.Scope), side),
	}
}

// shortestScanned is the length below which a name cannot have the shape of any secret, and so is not scanned.
const shortestScanned = 13

// safeName returns a name that a peer chose, redacted and capped.
func (in *Instrumenter) safeName(name string) string {
	if len(name) < shortestScanned {
		return name
	}
	return in.redactor.Name(name)
}
