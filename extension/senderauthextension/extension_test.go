package senderauthextension_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/extension/extensionauth"
	"go.opentelemetry.io/collector/extension/extensiontest"

	"github.com/toolspan/toolspan/extension/senderauthextension"
	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/storage/storetest"
	"github.com/toolspan/toolspan/internal/storage/tokens"
)

func TestLifecycle(t *testing.T) {
	factory := senderauthextension.NewFactory()
	dsn := storetest.DSN(storetest.Engine(t), "toolspan")
	config := factory.CreateDefaultConfig().(*senderauthextension.Config)
	config.Store.DSN = configopaque.String(dsn)
	config.Cache = filepath.Join(t.TempDir(), "cache")
	token, err := tokens.Create(t.Context(), storetest.Open(t, dsn).DB, "sales", true, 0)
	require.NoError(t, err)
	// The second time, only the cache knows the token, and any other may be new.
	for _, toStranger := range []string{"a valid token is needed", "code = Unavailable"} {
		e, err := factory.Create(t.Context(), extensiontest.NewNopSettings(factory.Type()), config)
		require.NoError(t, err)
		require.NoError(t, e.Shutdown(t.Context()))
		require.NoError(t, e.Start(t.Context(), componenttest.NewNopHost()))
		ctx, err := e.(extensionauth.Server).Authenticate(t.Context(), map[string][]string{"authorization": {"Bearer " + token}})
		require.NoError(t, err)
		assert.Equal(t, "sales", client.FromContext(ctx).Auth.GetAttribute("user.id"))
		stranger := map[string][]string{"authorization": {"Bearer " + tokens.Prefix + "unknown"}}
		_, err = e.(extensionauth.Server).Authenticate(t.Context(), stranger)
		require.ErrorContains(t, err, toStranger)
		config.Store.DSN = configopaque.String(fmt.Sprint("clickhouse://127.0.0.1:", testkit.FreePort()))
		require.NoError(t, e.Shutdown(t.Context()))
	}
}
