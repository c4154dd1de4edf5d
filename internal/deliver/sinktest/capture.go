// Package sinktest gives tests a sink that keeps what it is given.
package sinktest

import (
	"context"
	"sync"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/model/attr"
)

// Capture keeps the spans that a sink is given.
type Capture struct {
	mu    sync.Mutex
	spans []ptrace.Span
}

// Sink returns the way in.
func (c *Capture) Sink() deliver.Sink {
	return deliver.Sink{
		Traces: func(_ context.Context, traces ptrace.Traces) error {
			c.mu.Lock()
			defer c.mu.Unlock()
			for _, span := range attr.Spans(traces) {
				c.spans = append(c.spans, span)
			}
			return nil
		},
	}
}

// Spans returns the spans so far.
func (c *Capture) Spans() []ptrace.Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.spans[:len(c.spans):len(c.spans)]
}

// Calls returns, for the last version of each span, some of its attributes between bars.
func (c *Capture) Calls(keys ...string) []string {
	var calls []string
	at := map[pcommon.SpanID]int{}
	for _, span := range c.Spans() {
		if _, seen := at[span.SpanID()]; !seen {
			at[span.SpanID()], calls = len(calls), append(calls, "")
		}
		calls[at[span.SpanID()]] = Join(span.Attributes(), keys...)
	}
	return calls
}

// Join returns some attributes between bars.
func Join(attributes pcommon.Map, keys ...string) (joined string) {
	for i, key := range keys {
		if i > 0 {
			joined += "|"
		}
		if value, found := attributes.Get(key); found {
			joined += value.AsString()
		}
	}
	return joined
}
