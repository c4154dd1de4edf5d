// Package sourcetest is for the tests of sources. It takes the records that a source delivers or spools, and gives them as
// lines of text, which it can compare with those in a txtar file.
package sourcetest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/deliver/sinktest"
	"github.com/toolspan/toolspan/internal/model/attr"
)

// Capture keeps the spans and the log records that a sink is given. It is safe for concurrent use.
type Capture struct {
	sinktest.Capture

	mu     sync.Mutex
	events []plog.LogRecord
}

// Sink returns the way in.
func (c *Capture) Sink() deliver.Sink {
	sink := c.Capture.Sink()
	sink.Logs = func(_ context.Context, logs plog.Logs) error {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, event := range attr.Records(logs) {
			c.events = append(c.events, event)
		}
		return nil
	}
	return sink
}

// Failing returns a sink that refuses everything while *err is set, and otherwise passes it to the capture.
func (c *Capture) Failing(err *error) deliver.Sink {
	working := c.Sink()
	return deliver.Sink{Traces: unless(err, working.Traces), Logs: unless(err, working.Logs)}
}

func unless[Records any](err *error, consume func(context.Context, Records) error) func(context.Context, Records) error {
	return func(ctx context.Context, records Records) error {
		if *err != nil {
			return *err
		}
		return consume(ctx, records)
	}
}

// Drain moves into the capture what the spool in dir holds now.
func (c *Capture) Drain(tb testing.TB, dir string) {
	tb.Helper()
	reader := deliver.SpoolReader(dir, c.Sink().Deliver, zap.NewNop(), func(reason string, _ int64) { tb.Error(reason) })
	require.NoError(tb, reader.Drain(tb.Context()))
}

// Events returns the log records so far.
func (c *Capture) Events() []plog.LogRecord {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.events)
}

// Bodies returns the text of each log record so far.
func (c *Capture) Bodies() []string {
	var bodies []string
	for _, event := range c.Events() {
		bodies = append(bodies, event.Body().Str())
	}
	return bodies
}

// Text returns a line for the last version of each span, by start, and then a line for each log record, as they came.
// A line shows the attributes that have one of the keys.
func (c *Capture) Text(keys ...string) string {
	latest := map[pcommon.SpanID]ptrace.Span{}
	for _, span := range c.Spans() {
		latest[span.SpanID()] = span
	}
	var lines []string
	for _, span := range latest {
		length := span.EndTimestamp().AsTime().Sub(span.StartTimestamp().AsTime())
		line := fmt.Sprintf("%s +%s %q", clock(span.StartTimestamp()), length, span.Name())
		if parent, found := latest[span.ParentSpanID()]; found && !span.ParentSpanID().IsEmpty() {
			line += fmt.Sprintf(" in %q", parent.Name())
		}
		if span.Status().Code() == ptrace.StatusCodeError {
			line += fmt.Sprintf(" failed %q", span.Status().Message())
		}
		lines = append(lines, line+show(span.Attributes(), keys)+"\n")
	}
	slices.Sort(lines)
	for _, event := range c.Events() {
		line := fmt.Sprintf("%s %s %s %q", clock(event.Timestamp()), event.SeverityText(), event.EventName(), event.Body().Str())
		lines = append(lines, line+show(event.Attributes(), keys)+"\n")
	}
	return strings.Join(lines, "")
}

func clock(at pcommon.Timestamp) string { return at.AsTime().Format("15:04:05.999999999") }

func show(attributes pcommon.Map, keys []string) string {
	var text strings.Builder
	for _, key := range keys {
		if value, found := attributes.Get(key); found {
			fmt.Fprintf(&text, " %s=%s", key, value.AsString())
		}
	}
	return text.String()
}
