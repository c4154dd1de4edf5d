package fileconfig_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/processor/processortest"

	"github.com/toolspan/toolspan/internal/collector/collectortest"
	"github.com/toolspan/toolspan/internal/collector/fileconfig"
	"github.com/toolspan/toolspan/processor/mcpprocessor"
)

func TestAReceiversOwnRulesReplaceTheProcessors(t *testing.T) {
	factory := mcpprocessor.NewFactory()
	settings := processortest.NewNopSettings(factory.Type())
	processorConfig := factory.CreateDefaultConfig().(*mcpprocessor.Config)
	processorConfig.Redaction.Patterns = map[string]string{"badge": `BADGE-\d+`}
	_, err := factory.CreateLogs(t.Context(), settings, processorConfig, consumertest.NewNop())
	require.NoError(t, err)

	for _, c := range []struct {
		written map[string]any
		want    string
	}{
		{written: map[string]any{}, want: "[REDACTED:badge] DOOR-2"},
		{written: map[string]any{"redaction::patterns::door": `DOOR-\d+`}, want: "BADGE-1 [REDACTED:door]"},
		{written: map[string]any{"redaction": map[string]any{}}, want: "BADGE-1 DOOR-2"},
		{written: map[string]any{"redaction": nil}, want: "BADGE-1 DOOR-2"},
	} {
		config := fileconfig.Default()
		require.NoError(t, confmap.NewFromStringMap(c.written).Unmarshal(&config))
		redactor, err := config.Redactor(collectortest.HostOf(factory), settings.TelemetrySettings)
		require.NoError(t, err)
		assert.Equal(t, c.want, redactor.Text("BADGE-1 DOOR-2"), "with %v", c.written)
	}
}

func TestEachReceiverHasABookmarkFileOfItsOwn(t *testing.T) {
	config := fileconfig.Config{Bookmarks: "marks"}
	assert.Equal(t, filepath.Join("marks", "desktoplog.json"), config.StatePath(component.MustNewID("desktoplog")))
	assert.Equal(t, filepath.Join("marks", "desktoplog%2Fold.json"), config.StatePath(component.MustNewIDWithName("desktoplog", "old")))
}
