package forwardexporter_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolspan/toolspan/exporter/forwardexporter"
	"github.com/toolspan/toolspan/internal/collector/collectortest"
	"github.com/toolspan/toolspan/internal/collector/spoolexporter"
)

func TestAGoodConfigIsReadWhole(t *testing.T) {
	factory := forwardexporter.NewFactory()
	want := factory.CreateDefaultConfig().(*forwardexporter.Config)
	want.Endpoint = "https://toolspan.example.com:4318"
	want.TLS.ServerName = "team"
	want.TokenFile = "/etc/otelcol/token"
	want.TokenCommand = []string{"issuer", "print-token"}
	want.Servers = []string{"shop-*"}
	want.Content = true
	want.Usage = true
	want.UserHashKey = "pepper"
	want.DryRun = true
	want.Spool = spoolexporter.Config{Directory: "/var/lib/otelcol/spool", MaxSizeMiB: 64}
	assert.Equal(t, want, collectortest.GoodConfig(t, factory))
}

func TestBadConfigsNameTheirKey(t *testing.T) {
	collectortest.RefusesBadConfigs(t, forwardexporter.NewFactory())
}
