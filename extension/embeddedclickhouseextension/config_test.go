package embeddedclickhouseextension_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolspan/toolspan/extension/embeddedclickhouseextension"
	"github.com/toolspan/toolspan/internal/collector/collectortest"
)

func TestAGoodConfigIsReadWhole(t *testing.T) {
	factory := embeddedclickhouseextension.NewFactory()
	want := factory.CreateDefaultConfig().(*embeddedclickhouseextension.Config)
	want.Directory = "/var/lib/otelcol/clickhouse"
	want.MaxMemoryMiB = 512
	assert.Equal(t, want, collectortest.GoodConfig(t, factory))
}

func TestBadConfigsNameTheirKey(t *testing.T) {
	collectortest.RefusesBadConfigs(t, embeddedclickhouseextension.NewFactory())
}
