package deliver_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/deliver/spool"
	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/spantest"
)

// destination notes each batch that it is given, as its signal and the names in it.
type destination struct {
	batches []string
	refusal error
}

func (d *destination) sink() deliver.Sink {
	return deliver.Sink{
		Traces: func(_ context.Context, traces ptrace.Traces) error {
			batch := "spans"
			for _, span := range attr.Spans(traces) {
				batch += " " + span.Name()
			}
			d.batches = append(d.batches, batch)
			return d.refusal
		},
		Logs: func(_ context.Context, logs plog.Logs) error {
			batch := "logs"
			for _, record := range attr.Records(logs) {
				batch += " " + record.EventName()
			}
			d.batches = append(d.batches, batch)
			return d.refusal
		},
	}
}

func spanRecord(t *testing.T, name string) []byte {
	t.Helper()
	traces := ptrace.NewTraces()
	traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans().AppendEmpty().SetName(name)
	record, err := deliver.EncodeTraces(traces)
	require.NoError(t, err)
	return record
}

func logRecord(t *testing.T, name string) []byte {
	t.Helper()
	logs := plog.NewLogs()
	logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty().SetEventName(name)
	record, err := deliver.EncodeLogs(logs)
	require.NoError(t, err)
	return record
}

func TestRecordsArriveAsOneBatchOfEachSignal(t *testing.T) {
	var d destination
	records := [][]byte{logRecord(t, "a"), spanRecord(t, "b"), logRecord(t, "c"), spanRecord(t, "d")}
	require.NoError(t, d.sink().Deliver(t.Context(), records))
	assert.Equal(t, []string{"spans b d", "logs a c"}, d.batches)
}

func TestARecordIsOTLPAndThenItsSignal(t *testing.T) {
	// Each is a request, a resource, a scope, and a span or a log record with only its name: field 5 or 12.
	span := []byte("\x0a\x07" + "\x12\x05" + "\x12\x03" + "\x2a\x01a" + "t")
	log := []byte("\x0a\x07" + "\x12\x05" + "\x12\x03" + "\x62\x01b" + "l")
	var d destination
	require.NoError(t, d.sink().Deliver(t.Context(), [][]byte{span, log}))
	assert.Equal(t, []string{"spans a", "logs b"}, d.batches)
}

func TestWhatIsEmptyIsNeitherEncodedNorPassedOn(t *testing.T) {
	record, err := deliver.EncodeTraces(spantest.Traces())
	require.NoError(t, err)
	assert.Nil(t, record)
	record, err = deliver.EncodeLogs(plog.NewLogs())
	require.NoError(t, err)
	assert.Nil(t, record)

	var d destination
	require.NoError(t, d.sink().Consume(t.Context(), spantest.Traces(), plog.NewLogs()))
	assert.Empty(t, d.batches)
}

func TestASinkDiscardsASignalThatItHasNoFunctionFor(t *testing.T) {
	var d destination
	logsOnly := deliver.Sink{Logs: d.sink().Logs}
	require.NoError(t, logsOnly.Deliver(t.Context(), [][]byte{spanRecord(t, "a"), logRecord(t, "b")}))
	assert.Equal(t, []string{"logs b"}, d.batches)
}

func TestARefusalStopsTheDeliveryAndCanBeRetried(t *testing.T) {
	d := destination{refusal: errors.New("away")}
	err := d.sink().Deliver(t.Context(), [][]byte{spanRecord(t, "a"), logRecord(t, "b")})
	require.ErrorIs(t, err, d.refusal)
	assert.False(t, consumererror.IsPermanent(err))
	assert.Equal(t, []string{"spans a"}, d.batches)
}

func TestAnUnreadableRecordIsAPermanentError(t *testing.T) {
	for _, record := range []string{"\x0a\x7ft", "\x0a\x7fl", "of no known signal?"} {
		var d destination
		err := d.sink().Deliver(t.Context(), [][]byte{spanRecord(t, "a"), []byte(record)})
		assert.True(t, consumererror.IsPermanent(err), "%q: %v", record, err)
		assert.Empty(t, d.batches)
	}
}

func TestASpoolReaderSetsAsideCountsAndLogsWhatIsInvalid(t *testing.T) {
	dir := t.TempDir()
	writer := spool.NewWriter(dir, 1<<20)
	defer writer.Close()
	for _, record := range [][]byte{spanRecord(t, "a"), []byte("?"), spanRecord(t, "b")} {
		require.NoError(t, writer.Append(record, 1))
	}
	var d destination
	core, logged := observer.New(zap.InfoLevel)
	rejected := 0
	reader := deliver.SpoolReader(dir, d.sink().Deliver, zap.New(core), func(string, int64) { rejected++ })

	require.NoError(t, reader.Drain(t.Context()))
	assert.Equal(t, []string{"spans a", "spans b"}, d.batches)
	assert.Equal(t, 1, rejected)
	require.Equal(t, 1, logged.Len())
	assert.Equal(t, filepath.Join(dir, spool.RejectedDir), logged.All()[0].ContextMap()["folder"])
}

func TestASpoolReaderLogsAnOutageOnce(t *testing.T) {
	core, logged := observer.New(zap.InfoLevel)
	reader := deliver.SpoolReader(t.TempDir(), nil, zap.New(core), nil)
	for _, failure := range []string{"away", "away", "away", "refused"} {
		reader.OnRetry(errors.New(failure))
	}
	assert.Equal(t, 2, logged.Len())
}

func TestSpansPassOnceWhileTheirLogRecordsFail(t *testing.T) {
	var spans destination
	logs := destination{refusal: errors.New("full")}
	resume := deliver.Sink{Traces: spans.sink().Traces, Logs: logs.sink().Logs}.Resuming()
	records := [][]byte{spanRecord(t, "a"), logRecord(t, "b")}
	require.Error(t, resume(t.Context(), records))
	records = append(records, spanRecord(t, "c"))
	require.Error(t, resume(t.Context(), records))
	logs.refusal = nil
	require.NoError(t, resume(t.Context(), records))
	assert.Equal(t, []string{"spans a", "spans c"}, spans.batches)

	require.NoError(t, resume(t.Context(), records[:1]))
	assert.Len(t, spans.batches, 3, "what has left the spool is forgotten")
}

func TestSpansThatAreRefusedForGoodDoNotTakeTheirLogRecordsWithThem(t *testing.T) {
	spans := destination{refusal: consumererror.NewPermanent(errors.New("bad"))}
	var logs destination
	sink := deliver.Sink{Traces: spans.sink().Traces, Logs: logs.sink().Logs}
	records := [][]byte{spanRecord(t, "a"), logRecord(t, "b")}
	assert.True(t, consumererror.IsPermanent(sink.Deliver(t.Context(), records)))
	assert.Equal(t, []string{"logs b"}, logs.batches)

	logs.refusal = errors.New("full")
	assert.Equal(t, logs.refusal, sink.Deliver(t.Context(), records), "the log records can be tried again")
}
