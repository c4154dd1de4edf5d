package heartbeatreceiver_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolspan/toolspan/internal/collector/collectortest"
	"github.com/toolspan/toolspan/receiver/heartbeatreceiver"
)

func TestAGoodConfigIsReadWhole(t *testing.T) {
	factory := heartbeatreceiver.NewFactory()
	want := factory.CreateDefaultConfig().(*heartbeatreceiver.Config)
	want.Interval = 5 * time.Minute
	want.Role = "laptop"
	want.Spool = "/var/lib/otelcol/spool"
	assert.Equal(t, want, collectortest.GoodConfig(t, factory))
}

func TestBadConfigsNameTheirKey(t *testing.T) {
	collectortest.RefusesBadConfigs(t, heartbeatreceiver.NewFactory())
}
