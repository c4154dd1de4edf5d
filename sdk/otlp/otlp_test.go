package otlp

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	tracenoop "go.opentelemetry.io/otel/trace/noop"
)

type env = map[string]string

// setEnv leaves only the given OTEL_* variables set.
func setEnv(t *testing.T, variables env) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range variables {
		t.Setenv(name, value)
	}
}

// export sets up, makes a span and a measurement, and shuts down. It returns what a collector was sent, by path.
func export(t *testing.T, variables env) (map[string]string, error) {
	var mu sync.Mutex
	bodies := map[string]string{}
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		bodies[r.URL.Path] += string(body)
		if r.Header.Get("Content-Type") == "application/grpc" {
			w.Header().Set("Content-Type", "application/grpc")
			w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
			_, _ = w.Write(make([]byte, 5)) // This is the frame of an empty message.
		}
	})
	collector := httptest.NewUnstartedServer(handler)
	collector.Config.Protocols = new(http.Protocols)
	collector.Config.Protocols.SetHTTP1(true)
	collector.Config.Protocols.SetUnencryptedHTTP2(true)
	collector.Start()
	defer collector.Close()
	setEnv(t, variables)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	otel.SetTracerProvider(tracenoop.NewTracerProvider())
	otel.SetMeterProvider(metricnoop.NewMeterProvider())

	shutdown, setupErr := Setup(t.Context(), "calculator")
	_, span := otel.Tracer("test").Start(t.Context(), "the span")
	span.End()
	counter, err := otel.Meter("test").Int64Counter("the.counter")
	require.NoError(t, err)
	counter.Add(t.Context(), 1)
	require.NoError(t, shutdown(t.Context()))

	mu.Lock()
	defer mu.Unlock()
	return maps.Clone(bodies), setupErr
}

func TestWhatIsExported(t *testing.T) {
	const grpcPrefix = "/opentelemetry.proto.collector."
	for _, c := range []struct {
		about     string
		variables env
		// want has some text that must be sent to each path.
		want map[string]string
	}{
		{about: "spans by default", want: map[string]string{"/v1/traces": "the span"}},
		{about: "the service's name", want: map[string]string{"/v1/traces": "calculator"}},
		{about: "another name", variables: env{"OTEL_SERVICE_NAME": "renamed"}, want: map[string]string{"/v1/traces": "renamed"}},
		{about: "disabled", variables: env{"OTEL_SDK_DISABLED": "TRUE", "OTEL_METRICS_EXPORTER": "otlp"}},
		{
			about:     "only metrics",
			variables: env{"OTEL_TRACES_EXPORTER": "none", "OTEL_METRICS_EXPORTER": "otlp"},
			want:      map[string]string{"/v1/metrics": "the.counter"},
		},
		{
			about:     "both over gRPC",
			variables: env{"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc", "OTEL_METRICS_EXPORTER": "otlp"},
			want: map[string]string{
				grpcPrefix + "trace.v1.TraceService/Export":     "the span",
				grpcPrefix + "metrics.v1.MetricsService/Export": "the.counter",
			},
		},
		{
			about:     "a signal's own protocol",
			variables: env{"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "http/protobuf"},
			want:      map[string]string{"/v1/traces": "the span"},
		},
	} {
		t.Run(c.about, func(t *testing.T) {
			got, err := export(t, c.variables)
			require.NoError(t, err)
			assert.Len(t, got, len(c.want))
			for path, text := range c.want {
				assert.Contains(t, got[path], text)
			}
		})
	}
}

func TestAnUnknownProtocolIsRefused(t *testing.T) {
	got, err := export(t, env{"OTEL_EXPORTER_OTLP_PROTOCOL": "http/json"})
	require.ErrorContains(t, err, `is "http/json"; use grpc or http/protobuf`)
	assert.Empty(t, got)
}

func TestTLSIsTurnedOffOnlyWhereNoEndpointIsSet(t *testing.T) {
	setEnv(t, env{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "https://traces.example"})
	assert.Empty(t, plainByDefault("TRACES", "insecure"))
	assert.Equal(t, []string{"insecure"}, plainByDefault("METRICS", "insecure"))
}
