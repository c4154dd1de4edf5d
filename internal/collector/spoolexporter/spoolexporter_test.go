package spoolexporter_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/collector/collectortest"
	"github.com/toolspan/toolspan/internal/collector/health"
	"github.com/toolspan/toolspan/internal/collector/spoolexporter"
	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/receiver/heartbeatreceiver"
)

// destination keeps the records that it is given, unless it has a failure to answer with.
type destination struct {
	failure error
	records []string
	closed  int
}

func (d *destination) connect(context.Context, component.Host) (spoolexporter.Destination, error) {
	return spoolexporter.Destination{Deliver: d.deliver, Close: d.close}, nil
}

func (d *destination) deliver(_ context.Context, records [][]byte) error {
	if d.failure != nil {
		return d.failure
	}
	for _, record := range records {
		d.records = append(d.records, string(record))
	}
	return nil
}

func (d *destination) close() error {
	d.closed++
	return nil
}

var errEncoding = errors.New("cannot be encoded")

// encode makes a record of the first span's status message.
func encode(traces ptrace.Traces) ([]byte, error) {
	message := traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0).Status().Message()
	if message == "unencodable" {
		return nil, errEncoding
	}
	return []byte(message), nil
}

func batch(message string) ptrace.Traces {
	return spantest.Traces(spantest.Span{ID: 1, Message: message})
}

// start returns a running exporter, and the tally of its Collector.
func start(t *testing.T, dir string, to *destination) (exporter.Traces, *health.Tally) {
	settings := exportertest.NewNopSettings(exportertest.NopType)
	settings.ID = component.NewID(exportertest.NopType)
	spooled := &spoolexporter.Exporter{Settings: settings, Spool: spoolexporter.Config{Directory: dir, MaxSizeMiB: 1}, Connect: to.connect}
	e, err := spooled.Traces(t.Context(), &struct{}{}, encode)
	require.NoError(t, err)
	host := collectortest.HostOf(heartbeatreceiver.NewFactory())
	require.NoError(t, e.Start(t.Context(), host))
	return e, health.FindTally(host, settings.TelemetrySettings)
}

func TestWhatWasAcknowledgedWaitsForTheNextStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		away := &destination{failure: errors.New("connection refused")}
		e, _ := start(t, dir, away)
		for _, message := range []string{"one", "", "two"} {
			require.NoError(t, e.ConsumeTraces(t.Context(), batch(message)))
		}
		require.NoError(t, e.Shutdown(t.Context()))
		require.NoError(t, e.Shutdown(t.Context()))
		assert.Equal(t, 1, away.closed)

		back := new(destination)
		e, _ = start(t, dir, back)
		require.NoError(t, e.Shutdown(t.Context()))
		assert.Equal(t, []string{"one", "two"}, back.records)
	})
}

func TestSendersRetryOnlyWhatCanSucceedLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, _ := start(t, t.TempDir(), &destination{failure: errors.New("connection refused")})
		err := e.ConsumeTraces(t.Context(), batch("unencodable"))
		require.ErrorIs(t, err, errEncoding)
		assert.True(t, consumererror.IsPermanent(err))

		// Random text does not compress, so four of these are more than the spool holds.
		large := testkit.Random(1, 900<<10, testkit.Alnum)
		for range 4 {
			err = e.ConsumeTraces(t.Context(), batch(large))
		}
		require.Error(t, err)
		assert.False(t, consumererror.IsPermanent(err))
		require.NoError(t, e.Shutdown(t.Context()))
	})
}

func TestABatchThatCanNeverBeDeliveredIsCountedAsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, tally := start(t, t.TempDir(), &destination{failure: consumererror.NewPermanent(errors.New("invalid"))})
		require.NoError(t, e.ConsumeTraces(t.Context(), batch("one")))
		synctest.Wait()
		require.NoError(t, e.Shutdown(t.Context()))
		assert.Equal(t, map[string]uint64{"invalid batches set aside": 1}, tally.Take().Lost)
	})
}
