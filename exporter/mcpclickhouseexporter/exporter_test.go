package mcpclickhouseexporter_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exportertest"

	"github.com/toolspan/toolspan/exporter/mcpclickhouseexporter"
	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/internal/storage/storetest"
)

func create(t *testing.T, settings map[string]any) (exporter.Traces, error) {
	factory := mcpclickhouseexporter.NewFactory()
	config := factory.CreateDefaultConfig()
	settings["spool::directory"] = t.TempDir()
	require.NoError(t, confmap.NewFromStringMap(settings).Unmarshal(config))
	if err := confmap.Validate(config); err != nil {
		return nil, err
	}
	return factory.CreateTraces(t.Context(), exportertest.NewNopSettings(factory.Type()), config)
}

func TestLifecycle(t *testing.T) {
	dsn := storetest.DSN(storetest.Engine(t), "toolspan")
	unstarted, err := create(t, map[string]any{"dsn": dsn})
	require.NoError(t, err)
	require.NoError(t, unstarted.Shutdown(t.Context()))

	e, err := create(t, map[string]any{"dsn": dsn})
	require.NoError(t, err)
	require.NoError(t, e.Start(t.Context(), componenttest.NewNopHost()))
	require.NoError(t, e.ConsumeTraces(t.Context(), spantest.Traces(spantest.Span{ID: 1})))
	require.NoError(t, e.Shutdown(t.Context()))
	require.NoError(t, e.Shutdown(t.Context()))
	assert.Equal(t, []string{"search"}, storetest.Rows(t, storetest.Open(t, dsn), "SELECT tool FROM calls"))

	for want, settings := range map[string]map[string]any{"Authentication failed": {"dsn": strings.Replace(dsn, "writer:", "writer:x", 1)}, "service::extensions": {"embedded": "missing"}} {
		e, err = create(t, settings)
		require.NoError(t, err)
		require.ErrorContains(t, e.Start(t.Context(), componenttest.NewNopHost()), want)
		require.NoError(t, e.Shutdown(t.Context()))
	}
}

func TestBadConfigsNameTheirKey(t *testing.T) {
	for want, settings := range map[string]map[string]any{
		"either dsn or embedded": {}, "dsn: ": {"dsn": "localhost"}, "max_size_mib": {"embedded": "e", "spool::max_size_mib": 0}, "retention": {"embedded": "e", "retention": "-1h"},
	} {
		_, err := create(t, settings)
		require.ErrorContains(t, err, want)
	}
}
