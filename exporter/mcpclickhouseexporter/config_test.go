package mcpclickhouseexporter_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolspan/toolspan/exporter/mcpclickhouseexporter"
	"github.com/toolspan/toolspan/internal/collector/collectortest"
	"github.com/toolspan/toolspan/internal/collector/spoolexporter"
)

func TestAGoodConfigIsReadWhole(t *testing.T) {
	factory := mcpclickhouseexporter.NewFactory()
	want := factory.CreateDefaultConfig().(*mcpclickhouseexporter.Config)
	want.Store.DSN = "clickhouse://writer@localhost:9000/toolspan"
	want.Retention = 720 * time.Hour
	want.ContentRetention = 24 * time.Hour
	want.Spool = spoolexporter.Config{Directory: "/var/lib/otelcol/spool", MaxSizeMiB: 64}
	assert.Equal(t, want, collectortest.GoodConfig(t, factory))
}

func TestBadConfigsNameTheirKey(t *testing.T) {
	collectortest.RefusesBadConfigs(t, mcpclickhouseexporter.NewFactory())
}
