package sharedreceiver_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/toolspan/toolspan/internal/collector/sharedreceiver"
	"github.com/toolspan/toolspan/internal/collector/worker"
	"github.com/toolspan/toolspan/internal/model/spantest"
)

type config struct{ failure error }

// newFactory returns a factory whose receivers only note what they were started with.
func newFactory(started *[]sharedreceiver.Env) receiver.Factory {
	prepare := func(_ context.Context, env sharedreceiver.Env, c *config) (worker.Work, error) {
		*started = append(*started, env)
		return func(ctx context.Context) { <-ctx.Done() }, c.failure
	}
	defaults := func() *config { return new(config) }
	return sharedreceiver.NewFactory(component.MustNewType("test"), component.StabilityLevelAlpha, defaults, prepare)
}

func TestBothSignalsShareOneReceiver(t *testing.T) {
	var started []sharedreceiver.Env
	factory := newFactory(&started)
	settings := receivertest.NewNopSettings(factory.Type())
	shared := new(config)
	spans := new(consumertest.TracesSink)
	records := new(consumertest.LogsSink)
	forTraces, err := factory.CreateTraces(t.Context(), settings, shared, spans)
	require.NoError(t, err)
	forLogs, err := factory.CreateLogs(t.Context(), settings, shared, records)
	require.NoError(t, err)

	require.NoError(t, forTraces.Start(t.Context(), componenttest.NewNopHost()))
	require.NoError(t, forLogs.Start(t.Context(), componenttest.NewNopHost()))
	require.Len(t, started, 1)
	require.NoError(t, started[0].Sink.Traces(t.Context(), spantest.Traces(spantest.Span{ID: 1})))
	require.NoError(t, started[0].Sink.Logs(t.Context(), plog.NewLogs()))
	assert.Equal(t, 1, spans.SpanCount())
	assert.Len(t, records.AllLogs(), 1)
	require.NoError(t, forTraces.Shutdown(t.Context()))
	require.NoError(t, forLogs.Shutdown(t.Context()))

	again, err := factory.CreateLogs(t.Context(), settings, shared, records)
	require.NoError(t, err)
	require.NoError(t, again.Start(t.Context(), componenttest.NewNopHost()))
	require.Len(t, started, 2, "after a shutdown, the config makes a new receiver")
	assert.Nil(t, started[1].Sink.Traces, "which is in no traces pipeline")
	require.NoError(t, again.Shutdown(t.Context()))
}

func TestAFailureToPrepareFailsTheStart(t *testing.T) {
	factory := newFactory(new([]sharedreceiver.Env))
	failure := errors.New("the port is taken")
	r, err := factory.CreateLogs(t.Context(), receivertest.NewNopSettings(factory.Type()), &config{failure: failure}, consumertest.NewNop())
	require.NoError(t, err)
	require.ErrorIs(t, r.Start(t.Context(), componenttest.NewNopHost()), failure)
	require.NoError(t, r.Shutdown(t.Context()))
}
