package observe

import (
	"context"

	"go.opentelemetry.io/otel/propagation"
)

// Inject writes the trace context of ctx into a request's _meta.
func Inject(ctx context.Context, meta map[string]any) {
	propagation.TraceContext{}.Inject(ctx, carrier(meta))
}

// carrier reads and writes the text members of a JSON object, as a propagation.TextMapCarrier.
type carrier map[string]any

func (c carrier) Get(key string) string {
	text, _ := c[key].(string)
	return text
}

func (c carrier) Set(key, value string) { c[key] = value }

func (carrier) Keys() []string { return nil }
