package heartbeatreceiver_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/toolspan/toolspan/internal/collector/collectortest"
	"github.com/toolspan/toolspan/internal/collector/health"
	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/receiver/heartbeatreceiver"
)

// sender is an authenticated sender.
type sender string

func (sender) GetAttributeNames() []string { return []string{mcpspan.Sender} }
func (s sender) GetAttribute(string) any   { return string(s) }

// listener is a pipeline that notes each heartbeat, with the time since the start.
type listener struct {
	began   time.Time
	away    atomic.Bool
	mu      sync.Mutex
	reports []string
}

func (l *listener) consume(_ context.Context, logs plog.Logs) error {
	if l.away.Load() {
		return errors.New("the spool is full")
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, record := range attr.Records(logs) {
		at := record.Timestamp().AsTime().Sub(l.began)
		name := attr.Text(record.Attributes(), mcpspan.Sender)
		l.reports = append(l.reports, fmt.Sprint(at, " ", name, attr.Text(record.Attributes(), mcpspan.Report)))
	}
	return nil
}

func TestHeartbeatsComeAtTheIntervalAndSoonerAfterALoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		factory := heartbeatreceiver.NewFactory()
		host := collectortest.HostOf(factory)
		settings := receivertest.NewNopSettings(factory.Type())
		settings.BuildInfo.Version = "v1"
		heard := &listener{began: time.Now()}
		next, err := consumer.NewLogs(heard.consume)
		require.NoError(t, err)
		config := &heartbeatreceiver.Config{Interval: time.Minute, Role: "laptop", Spool: t.TempDir()}
		heart, err := factory.CreateLogs(t.Context(), settings, config, next)
		require.NoError(t, err)
		require.NoError(t, heart.Start(t.Context(), host))
		reporter := health.NewReporter(host, settings.TelemetrySettings)

		time.Sleep(5 * time.Second)
		reporter.Lose(t.Context(), "lines", 3)

		time.Sleep(4 * time.Second)
		fromAda := client.NewContext(t.Context(), client.Info{Auth: sender("ada")})
		require.NoError(t, reporter.CountTraces(consumertest.NewNop().ConsumeTraces)(fromAda, spantest.Traces(spantest.Span{ID: 1})))

		// The heartbeat at 1m6s fails once, and is delivered as it was two seconds later.
		heard.away.Store(true)
		time.Sleep(58 * time.Second)
		heard.away.Store(false)
		time.Sleep(2 * time.Second)
		time.Sleep(time.Second / 2)
		reporter.Lose(t.Context(), "last", 1)
		require.NoError(t, heart.Shutdown(t.Context()))

		assert.Equal(t, []string{
			`0s {"accepted":0,"role":"laptop","version":"v1","backlog_bytes":0}`,
			`6s {"accepted":1,"lost":{"lines":3},"role":"laptop","version":"v1","backlog_bytes":0}`,
			`1m6s {"accepted":2,"role":"laptop","version":"v1","backlog_bytes":0}`,
			`9s ada{"accepted":1,"role":"sender","version":"","backlog_bytes":0}`,
			`1m9.5s {"accepted":2,"lost":{"last":1},"refused":{"records, for lack of memory or disk":2},"role":"laptop","version":"v1","backlog_bytes":0}`,
		}, heard.reports)
	})
}
