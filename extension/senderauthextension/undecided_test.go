package senderauthextension_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/extension/extensiontest"

	"github.com/toolspan/toolspan/extension/senderauthextension"
	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/storage/tokens"
)

func TestATokenThatCannotBeCheckedNeverReachesAnHTTPHandler(t *testing.T) {
	factory := senderauthextension.NewFactory()
	config := factory.CreateDefaultConfig().(*senderauthextension.Config)
	config.Store.DSN = configopaque.String(fmt.Sprint("clickhouse://127.0.0.1:", testkit.FreePort()))
	config.Cache = filepath.Join(t.TempDir(), "cache")
	extension, err := factory.Create(t.Context(), extensiontest.NewNopSettings(factory.Type()), config)
	require.NoError(t, err)
	require.NoError(t, extension.Start(t.Context(), componenttest.NewNopHost()))
	defer func() { assert.NoError(t, extension.Shutdown(t.Context())) }()

	post := func(middlewares ...any) (*http.Response, error) {
		settings := confighttp.NewDefaultServerConfig()
		conf := confmap.NewFromStringMap(map[string]any{"auth::authenticator": "senderauth", "middlewares": middlewares})
		require.NoError(t, conf.Unmarshal(&settings))
		handler := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { assert.NotEqual(t, http.MethodPost, r.Method) })
		extensions := map[component.ID]component.Component{component.NewID(factory.Type()): extension}
		server := httptest.NewUnstartedServer(nil)
		server.Config, err = settings.ToServer(t.Context(), extensions, componenttest.NewNopTelemetrySettings(), handler)
		require.NoError(t, err)
		server.Start()
		t.Cleanup(server.Close)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, nil)
		require.NoError(t, err)
		request.Header.Set("Authorization", "Bearer "+tokens.Prefix+"new")
		return server.Client().Do(request)
	}

	response, err := post(map[string]any{"id": "senderauth"})
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusServiceUnavailable, response.StatusCode)
	assert.Equal(t, "5", response.Header.Get("Retry-After"))
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.JSONEq(t, `{"code": 14, "message": "the token cannot be checked now; try again"}`, string(body))

	_, err = post() //nolint:bodyclose // There is no response.
	require.ErrorIs(t, err, io.EOF, "with no middleware, the connection is closed")
}
