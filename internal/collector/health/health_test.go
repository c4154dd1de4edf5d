package health_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/toolspan/toolspan/internal/collector/collectortest"
	"github.com/toolspan/toolspan/internal/collector/health"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/receiver/heartbeatreceiver"
)

var errFull = errors.New("the spool is full")

func accepting(context.Context, ptrace.Traces) error { return nil }
func refusing(context.Context, ptrace.Traces) error  { return errFull }

func twoSpans() ptrace.Traces { return spantest.Traces(spantest.Span{ID: 1}, spantest.Span{ID: 2}) }

// sender is an authenticated sender.
type sender string

func (sender) GetAttributeNames() []string { return []string{mcpspan.Sender} }
func (s sender) GetAttribute(string) any   { return string(s) }

func (s sender) context(t *testing.T) context.Context {
	return client.NewContext(t.Context(), client.Info{Auth: s})
}

// listeningProvider is the meter provider of toolspan serve.
type listeningProvider struct {
	noop.MeterProvider
	tally *health.Tally
}

func (p listeningProvider) Meter(string, ...metric.MeterOption) metric.Meter {
	return health.Listening(noop.Meter{}, p.tally)
}

func TestInAStockCollectorComponentsCountForThemselves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := collectortest.HostOf(heartbeatreceiver.NewFactory())
		settings := componenttest.NewNopTelemetrySettings()
		tally := health.FindTally(host, settings)
		first := health.NewReporter(host, settings)
		second := health.NewReporter(host, settings)

		require.NoError(t, first.CountTraces(accepting)(t.Context(), twoSpans()))
		require.NoError(t, second.CountTraces(accepting)(health.Counted(t.Context()), twoSpans()))
		require.NoError(t, second.CountTraces(accepting)(sender("ada").context(t), twoSpans()))
		first.Lose(t.Context(), "nothing", 0)
		assert.False(t, tally.Troubled())

		require.ErrorIs(t, first.CountTraces(refusing)(sender("bob").context(t), twoSpans()), errFull)
		first.RefuseRequest(health.Malformed)
		first.Lost("invalid batches set aside", 1)
		second.Skipped(errors.New("bad lines"))
		second.Lose(t.Context(), "bad lines", 2)
		assert.True(t, tally.Troubled())

		assert.Equal(t, health.Counts{
			Accepted: 4,
			Lost:     map[string]uint64{"invalid batches set aside": 1, "bad lines": 3},
			Refused:  map[health.Refusal]uint64{health.NoRoom: 2, health.Malformed: 1},
			Senders:  map[string]health.Contact{"ada": {Accepted: 2, Last: time.Now()}},
		}, tally.Take())
		assert.Zero(t, tally.Take())
	})
}

func TestUnderServeComponentsCountOnlyLosses(t *testing.T) {
	tally := new(health.Tally)
	settings := componenttest.NewNopTelemetrySettings()
	settings.MeterProvider = listeningProvider{tally: tally}
	reporter := health.NewReporter(collectortest.HostOf(heartbeatreceiver.NewFactory()), settings)

	require.NoError(t, reporter.CountTraces(accepting)(t.Context(), twoSpans()))
	require.ErrorIs(t, reporter.CountTraces(refusing)(t.Context(), twoSpans()), errFull)
	reporter.RefuseRequest(health.Unauthenticated)
	reporter.Lose(t.Context(), "bad lines", 3)
	assert.Equal(t, health.Counts{Lost: map[string]uint64{"bad lines": 3}}, tally.Take())
}

func TestTheCollectorsCountersFeedTheTally(t *testing.T) {
	tally := new(health.Tally)
	meter := health.Listening(noop.Meter{}, tally)
	for name, count := range map[string]int64{
		"otelcol_receiver_accepted_spans":       1,
		"otelcol_receiver_accepted_log_records": 2,
		"otelcol_receiver_refused_spans":        4,
		"otelcol_exporter_sent_spans":           8,
	} {
		counter, err := meter.Int64Counter(name)
		require.NoError(t, err)
		counter.Add(sender("ada").context(t), count)
	}
	counts := tally.Take()
	assert.Equal(t, uint64(3), counts.Accepted)
	assert.Equal(t, uint64(3), counts.Senders["ada"].Accepted)
	assert.Equal(t, map[health.Refusal]uint64{health.NoRoom: 4}, counts.Refused)
}

func TestTheListenersStatusesFeedTheTally(t *testing.T) {
	const overHTTP, overGRPC = "http.server.request.duration", "rpc.server.call.duration"
	httpStatus := attribute.Key("http.response.status_code").Int
	grpcStatus := attribute.Key("rpc.response.status_code").String
	for _, c := range []struct {
		histogram string
		status    attribute.KeyValue
		want      map[health.Refusal]uint64
	}{
		{histogram: overHTTP, status: httpStatus(200)},
		{histogram: overHTTP, status: httpStatus(503)}, // the receiver has counted its records
		{histogram: overHTTP, status: httpStatus(413), want: map[health.Refusal]uint64{health.Malformed: 1}},
		{histogram: overHTTP, status: httpStatus(401), want: map[health.Refusal]uint64{health.Unauthenticated: 1}},
		{histogram: overGRPC, status: grpcStatus("INVALID_ARGUMENT"), want: map[health.Refusal]uint64{health.Malformed: 1}},
		{histogram: overGRPC, status: grpcStatus("UNAUTHENTICATED"), want: map[health.Refusal]uint64{health.Unauthenticated: 1}},
		{histogram: "http.client.request.duration", status: httpStatus(401)},
	} {
		tally := new(health.Tally)
		histogram, err := health.Listening(noop.Meter{}, tally).Float64Histogram(c.histogram)
		require.NoError(t, err)
		histogram.Record(t.Context(), 1, metric.WithAttributes(c.status))
		assert.Equal(t, c.want, tally.Take().Refused, "%s %s", c.histogram, c.status.Value.String())
	}
}
