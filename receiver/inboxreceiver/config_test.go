package inboxreceiver_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolspan/toolspan/internal/collector/collectortest"
	"github.com/toolspan/toolspan/receiver/inboxreceiver"
)

func TestAGoodConfigIsReadWhole(t *testing.T) {
	factory := inboxreceiver.NewFactory()
	want := factory.CreateDefaultConfig().(*inboxreceiver.Config)
	want.Directory = "/var/lib/otelcol/inbox"
	want.Peek = true
	assert.Equal(t, want, collectortest.GoodConfig(t, factory))
}

func TestBadConfigsNameTheirKey(t *testing.T) {
	collectortest.RefusesBadConfigs(t, inboxreceiver.NewFactory())
}
