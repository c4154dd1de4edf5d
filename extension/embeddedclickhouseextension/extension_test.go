package embeddedclickhouseextension_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/extension/extensiontest"

	"github.com/toolspan/toolspan/extension/embeddedclickhouseextension"
	"github.com/toolspan/toolspan/internal/storage/embedded"
	"github.com/toolspan/toolspan/internal/storage/storetest"
)

func TestLifecycle(t *testing.T) {
	factory := embeddedclickhouseextension.NewFactory()
	config := &embeddedclickhouseextension.Config{Directory: t.TempDir(), MaxMemoryMiB: 1024}
	for range 2 {
		e, err := factory.Create(t.Context(), extensiontest.NewNopSettings(factory.Type()), config)
		require.NoError(t, err)
		require.NoError(t, e.Shutdown(t.Context()))
		require.NoError(t, e.Start(t.Context(), componenttest.NewNopHost()))
		opened := storetest.Open(t, storetest.DSN(e.(embedded.Provider).Dialler(), "toolspan"))
		limit := storetest.Rows(t, opened, "SELECT value FROM system.server_settings WHERE name = 'max_server_memory_usage'")
		assert.Equal(t, []string{"1073741824"}, limit)
		require.NoError(t, e.Shutdown(t.Context()))
	}
}
