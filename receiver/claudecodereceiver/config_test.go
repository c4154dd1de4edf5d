package claudecodereceiver_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolspan/toolspan/internal/collector/collectortest"
	"github.com/toolspan/toolspan/receiver/claudecodereceiver"
)

func TestAGoodConfigIsReadWhole(t *testing.T) {
	factory := claudecodereceiver.NewFactory()
	want := factory.CreateDefaultConfig().(*claudecodereceiver.Config)
	want.Files.Directories = []string{"/srv/claude/projects"}
	want.Files.Exclude = []string{"private-*"}
	want.Files.Bookmarks = "/var/lib/otelcol/bookmarks"
	want.Files.PollInterval = 2 * time.Second
	want.CAST = ""
	assert.Equal(t, want, collectortest.GoodConfig(t, factory))
}

func TestBadConfigsNameTheirKey(t *testing.T) {
	collectortest.RefusesBadConfigs(t, claudecodereceiver.NewFactory())
}
