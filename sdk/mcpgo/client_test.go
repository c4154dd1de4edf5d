package mcpgo

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/sdk/internal/observe"
)

func TestTheOutcomeOfARequestWithNoResponse(t *testing.T) {
	check := func(err error, want mcpspan.Outcome) {
		t.Helper()
		_, call := observe.New(pairing.Client, nil).Send(t.Context(), "ping", "")
		fail(t.Context(), call, fmt.Errorf("sending: %w", err))
		assert.Equal(t, want, call.Outcome)
	}
	check(transport.ErrAuthorizationRequired, mcpspan.Denied)
	check(transport.ErrOAuthAuthorizationRequired, mcpspan.Denied)
	check(transport.ErrTransportClosed, mcpspan.Disconnected)
	check(context.DeadlineExceeded, mcpspan.Cancelled)
	check(errors.New("broke"), mcpspan.Error)
}

func TestTheTraceContextJoinsARequestsOwnMeta(t *testing.T) {
	params := []byte(`{"_meta":{"progressToken":1}}`)
	_, changed := withTraceContext(t.Context(), params)
	assert.False(t, changed, "there is no span to name")

	span := trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{1}, SpanID: trace.SpanID{2}})
	carrying, changed := withTraceContext(trace.ContextWithSpanContext(t.Context(), span), params)
	assert.True(t, changed)
	const traceparent = "00-01000000000000000000000000000000-0200000000000000-00"
	assert.JSONEq(t, `{"_meta":{"progressToken":1,"traceparent":"`+traceparent+`"}}`, string(carrying))
}
