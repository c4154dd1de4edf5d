package inboxreceiver

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/toolspan/toolspan/internal/collector/collectortest"
	"github.com/toolspan/toolspan/internal/collector/health"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/receiver/heartbeatreceiver"
)

func TestDropsAreCountedOnceTheirNoticeIsDelivered(t *testing.T) {
	host := collectortest.HostOf(heartbeatreceiver.NewFactory())
	settings := componenttest.NewNopTelemetrySettings()
	reporter := health.NewReporter(host, settings)
	logs := plog.NewLogs()
	records := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
	records.AppendEmpty().Attributes().PutInt(mcpspan.Dropped, 3)
	records.AppendEmpty()
	records.AppendEmpty().Attributes().PutInt(mcpspan.Dropped, 4)

	full := errors.New("the spool is full")
	require.ErrorIs(t, countingDrops(consumertest.NewErr(full).ConsumeLogs, reporter)(t.Context(), logs), full)
	require.NoError(t, countingDrops(consumertest.NewNop().ConsumeLogs, reporter)(t.Context(), logs))
	assert.Equal(t, map[string]uint64{"records that wrap or proxy dropped": 7}, health.FindTally(host, settings).Take().Lost)
}
