package httpserver_test

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/collector/httpserver"
	"github.com/toolspan/toolspan/internal/collector/worker"
)

func TestStoppingEndsOpenRequestsAndFreesThePort(t *testing.T) {
	config := httpserver.DefaultConfig(fmt.Sprint("127.0.0.1:", testkit.FreePort()), 1024)
	server := httpserver.Server{
		Config:    &config,
		Telemetry: componenttest.NewNopTelemetrySettings(),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
			_, _ = io.WriteString(w, "goodbye")
		}),
		BeforeAuth: func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Seen", "first")
				next.ServeHTTP(w, r)
			})
		},
	}
	serve, err := server.Listen(t.Context(), componenttest.NewNopHost())
	require.NoError(t, err)
	var serving worker.Worker
	serving.Start(serve)
	_, err = server.Listen(t.Context(), componenttest.NewNopHost())
	require.Error(t, err, "the port is taken")

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+config.NetAddr.Endpoint, nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, "first", response.Header.Get("Seen"))

	require.NoError(t, serving.Stop(t.Context()))
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(t, "goodbye", string(body))
	listener, err := config.ToListener(t.Context())
	require.NoError(t, err)
	require.NoError(t, listener.Close())
}
