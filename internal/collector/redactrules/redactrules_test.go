package redactrules_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/processor/processortest"

	"github.com/toolspan/toolspan/internal/collector/collectortest"
	"github.com/toolspan/toolspan/internal/collector/redactrules"
	"github.com/toolspan/toolspan/processor/mcpprocessor"
)

type section = map[string]any

func TestWhichProcessorsRulesAreShared(t *testing.T) {
	pin := section{"redaction::keys": []any{"pin"}}
	noContent := section{"redaction::content": false}
	pinAndNoContent := section{"redaction::keys": []any{"pin"}, "redaction::content": false}
	for _, c := range []struct {
		name string
		// These are the settings of the processors mcp and mcp/later. Nil means that there is no such processor.
		first, later section
		wantKeys     []string
		wantContent  bool
	}{
		{name: "no processor", wantContent: true},
		{name: "a processor with no rules", first: section{}, wantContent: true},
		{name: "one processor", first: pin, wantKeys: []string{"pin"}, wantContent: true},
		{name: "the first by name", first: pin, later: noContent, wantKeys: []string{"pin"}, wantContent: true},
		{name: "the first that has any", first: section{}, later: pinAndNoContent, wantKeys: []string{"pin"}},
		{name: "written defaults are rules", first: section{"redaction::content": true}, later: pinAndNoContent, wantContent: true},
		{name: "--no-content hides no rules", first: noContent, later: pinAndNoContent, wantKeys: []string{"pin"}},
		{name: "content never comes back", first: noContent, later: pin},
	} {
		t.Run(c.name, func(t *testing.T) {
			factory := mcpprocessor.NewFactory()
			settings := processortest.NewNopSettings(factory.Type())
			create := func(name string, written section) {
				if written == nil {
					return
				}
				config, err := collectortest.Load(factory, written)
				require.NoError(t, err)
				settings.ID = component.NewIDWithName(factory.Type(), name)
				_, err = factory.CreateLogs(t.Context(), settings, config, consumertest.NewNop())
				require.NoError(t, err)
			}
			create("later", c.later)
			create("", c.first)

			rules := redactrules.Find(collectortest.HostOf(factory), settings.TelemetrySettings).Rules()
			assert.Equal(t, c.wantKeys, rules.Keys)
			assert.Equal(t, c.wantContent, rules.Content)
		})
	}
}
