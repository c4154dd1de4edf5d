package desktoplogreceiver_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/config/configoptional"

	"github.com/toolspan/toolspan/internal/collector/collectortest"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/receiver/desktoplogreceiver"
)

func TestAGoodConfigIsReadWhole(t *testing.T) {
	factory := desktoplogreceiver.NewFactory()
	want := factory.CreateDefaultConfig().(*desktoplogreceiver.Config)
	want.Files.Directories = []string{"/srv/claude/logs"}
	want.Files.Exclude = []string{"mcp-server-diary*"}
	want.Files.Bookmarks = "/var/lib/otelcol/bookmarks"
	want.Files.PollInterval = 2 * time.Second
	rules := redact.DefaultConfig()
	rules.Keys = []string{"pin"}
	want.Files.Redaction = configoptional.Some(rules)
	assert.Equal(t, want, collectortest.GoodConfig(t, factory))
}

func TestBadConfigsNameTheirKey(t *testing.T) {
	collectortest.RefusesBadConfigs(t, desktoplogreceiver.NewFactory())
}
