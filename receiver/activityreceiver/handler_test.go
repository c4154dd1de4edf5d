package activityreceiver

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/consumer/consumertest"

	"github.com/toolspan/toolspan/internal/collector/collectortest"
	"github.com/toolspan/toolspan/internal/collector/health"
	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/receiver/heartbeatreceiver"
)

func TestRepliesAndWhatTheyCount(t *testing.T) {
	const (
		event    = `{"type":"note","server":"shop"}`
		upload   = `{"logs":[{"tool_name":"a","timestamp":1},{"tool_name":"b","timestamp":2}]}`
		maxBytes = 100
	)
	for _, c := range []struct {
		name, request, body, origin string
		pipelineErr                 error
		wantStatus                  int
		wantReply                   string
		wantMalformed               uint64
	}{
		{name: "an event", request: "POST /events", body: event, wantStatus: 200, wantReply: `{"status":"ok"}`},
		{name: "a byte order mark", request: "POST /events", body: byteOrderMark + event, wantStatus: 200, wantReply: `{"status":"ok"}`},
		{name: "an upload", request: "POST /logs/upload", body: upload, wantStatus: 200, wantReply: `"uploaded_count":2`},
		{name: "a health check", request: "GET /healthz", wantStatus: 200, wantReply: `{"status":"ok"}`},
		{name: "a web page", request: "POST /events", body: event, origin: "http://example.com", wantStatus: 403, wantReply: "a web page"},
		{name: "no JSON", request: "POST /events", body: "{", wantStatus: 400, wantReply: "not valid JSON", wantMalformed: 1},
		{name: "too large", request: "POST /logs/upload", body: upload + upload, wantStatus: 413, wantReply: "100 bytes", wantMalformed: 1},
		{name: "a full spool", request: "POST /events", body: event, pipelineErr: errors.New("full"), wantStatus: 503, wantReply: "full"},
		{
			name: "refused for good", request: "POST /events", body: event, pipelineErr: consumererror.NewPermanent(errors.New("never")),
			wantStatus: 400, wantReply: "never", wantMalformed: 1,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			host := collectortest.HostOf(heartbeatreceiver.NewFactory())
			settings := componenttest.NewNopTelemetrySettings()
			next := consumertest.NewErr(c.pipelineErr)
			handler := newHandler(deliver.Sink{Traces: next.ConsumeTraces, Logs: next.ConsumeLogs}, health.NewReporter(host, settings))
			method, path, _ := strings.Cut(c.request, " ")
			request := httptest.NewRequestWithContext(t.Context(), method, path, strings.NewReader(c.body))
			request.Header.Set("Origin", c.origin)
			response := httptest.NewRecorder()
			beforeAuth(http.MaxBytesHandler(handler, maxBytes)).ServeHTTP(response, request)

			assert.Equal(t, c.wantStatus, response.Code)
			assert.Contains(t, response.Body.String(), c.wantReply)
			assert.Equal(t, c.wantStatus == http.StatusServiceUnavailable, response.Header().Get("Retry-After") == "5")
			assert.Equal(t, c.wantMalformed, health.FindTally(host, settings).Take().Refused[health.Malformed])
		})
	}
}

func TestATokenMovesFromThePathToItsHeader(t *testing.T) {
	var seen *http.Request
	next := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { seen = r })
	beforeAuth(next).ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/t/s3/logs/upload", nil))
	require.NotNil(t, seen)
	assert.Equal(t, "Bearer s3", seen.Header.Get("Authorization"))
	assert.Equal(t, "/logs/upload", seen.URL.String())
	assert.Equal(t, "/logs/upload", seen.RequestURI)
}
