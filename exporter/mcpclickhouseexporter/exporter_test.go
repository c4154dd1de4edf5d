package mcpclickhouseexporter_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exportertest"

	"github.com/toolspan/toolspan/exporter/mcpclickhouseexporter"
	"github.com/toolspan/toolspan/internal/collector/collectortest"
	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/internal/storage/storetest"
)

func create(t *testing.T, settings map[string]any) (exporter.Traces, error) {
	factory := mcpclickhouseexporter.NewFactory()
	settings["spool::directory"] = t.TempDir()
	config, err := collectortest.Load(factory, settings)
	if err != nil {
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

	for want, settings := range map[string]map[string]any{
		"Authentication failed": {"dsn": strings.Replace(dsn, "writer:", "writer:x", 1)},
		"service::extensions":   {"embedded": "missing"},
	} {
		e, err = create(t, settings)
		require.NoError(t, err)
		require.ErrorContains(t, e.Start(t.Context(), componenttest.NewNopHost()), want)
		require.NoError(t, e.Shutdown(t.Context()))
	}
}
