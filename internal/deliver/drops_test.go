package deliver_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

func TestDropsAreCountedOnceTheirNoticeIsDelivered(t *testing.T) {
	logs := plog.NewLogs()
	records := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
	records.AppendEmpty().Attributes().PutInt(mcpspan.Dropped, 3)
	records.AppendEmpty()
	records.AppendEmpty().Attributes().PutInt(mcpspan.Dropped, 4)
	lost := map[string]int64{}
	d := destination{refusal: errors.New("the spool is full")}
	sink := d.sink().CountingDrops(func(reason string, count int64) { lost[reason] += count })

	require.ErrorIs(t, sink.Logs(t.Context(), logs), d.refusal)
	d.refusal = nil
	require.NoError(t, sink.Logs(t.Context(), logs))
	assert.Equal(t, map[string]int64{"records that wrap or proxy dropped": 7}, lost)
}
