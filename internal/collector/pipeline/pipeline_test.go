package pipeline_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.uber.org/zap"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/collector/pipeline"
	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/processor/mcpprocessor"
)

func newPipeline(t *testing.T, traces consumer.ConsumeTracesFunc) *pipeline.Pipeline {
	next := deliver.Sink{Traces: traces, Logs: consumertest.NewNop().ConsumeLogs}
	p, err := pipeline.New(t.Context(), &mcpprocessor.Config{Redaction: redact.DefaultConfig()}, next, zap.NewNop())
	require.NoError(t, err)
	return p
}

func TestBatchesArriveRedactedAndInOrder(t *testing.T) {
	stored := new(consumertest.TracesSink)
	p := newPipeline(t, stored.ConsumeTraces)
	for i, message := range []string{"first " + testkit.Token(1), "second"} {
		require.NoError(t, p.Sink().Traces(t.Context(), spantest.Traces(spantest.Span{ID: uint64(i + 1), Message: message})))
	}
	require.NoError(t, p.Wait())

	var messages []string
	for _, traces := range stored.AllTraces() {
		for _, span := range attr.Spans(traces) {
			messages = append(messages, span.Status().Message())
		}
	}
	assert.Equal(t, []string{"first [REDACTED:github-token]", "second"}, messages)
	assert.Equal(t, 2, p.Spans)
}

func TestAnErrorComesBackFromTheNextCallAndFromWait(t *testing.T) {
	failure := errors.New("the store is away")
	p := newPipeline(t, consumertest.NewErr(failure).ConsumeTraces)
	require.NoError(t, p.Sink().Traces(t.Context(), spantest.Traces(spantest.Span{ID: 1})))
	require.ErrorIs(t, p.Sink().Traces(t.Context(), spantest.Traces(spantest.Span{ID: 2})), failure)
	require.ErrorIs(t, p.Wait(), failure)
}
