// Package sinktest takes what a source delivers, and gives it back to a test as spans or as short lines to compare.
package sinktest

import (
	"context"
	"strings"
	"sync"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/model/attr"
)

// Capture keeps the spans that a sink is given. The zero value is ready, and it is safe for concurrent use.
type Capture struct {
	mu    sync.Mutex
	spans []ptrace.Span
}

// Sink returns a sink that adds its spans to the capture, and discards log records.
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

// Calls returns a line for each span id, in the order of first arrival: Join of the span's last version.
func (c *Capture) Calls(keys ...string) []string {
	var calls []string
	index := map[pcommon.SpanID]int{}
	for _, span := range c.Spans() {
		line := Join(span.Attributes(), keys...)
		if i, seen := index[span.SpanID()]; seen {
			calls[i] = line
			continue
		}
		index[span.SpanID()] = len(calls)
		calls = append(calls, line)
	}
	return calls
}

// Join returns the values of some attributes with a bar between them, such as "search|ok". An absent one is empty.
func Join(attributes pcommon.Map, keys ...string) string {
	values := make([]string, len(keys))
	for i, key := range keys {
		values[i] = attr.Text(attributes, key)
	}
	return strings.Join(values, "|")
}
