package activityreceiver_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolspan/toolspan/internal/collector/collectortest"
	"github.com/toolspan/toolspan/receiver/activityreceiver"
)

func TestAGoodConfigIsReadWhole(t *testing.T) {
	config := collectortest.GoodConfig(t, activityreceiver.NewFactory()).(*activityreceiver.Config)
	assert.Equal(t, "127.0.0.1:9030", config.Server.NetAddr.Endpoint)
	assert.Equal(t, int64(1<<20), config.Server.MaxRequestBodySize)
	assert.Equal(t, 2*time.Minute, config.Server.ReadTimeout, "a default stays")
}

func TestBadConfigsNameTheirKey(t *testing.T) {
	collectortest.RefusesBadConfigs(t, activityreceiver.NewFactory())
}
