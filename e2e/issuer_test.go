package e2e

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/spantest"
)

// fickleIssuer is an OpenID provider that can be away, and can change its key.
type fickleIssuer struct {
	*httptest.Server
	away atomic.Bool
	key  atomic.Pointer[mockoidc.Keypair]
}

func (f *fickleIssuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case f.away.Load():
		panic(http.ErrAbortHandler)
	case r.URL.Path == "/keys":
		keys, _ := f.key.Load().JWKS()
		_, _ = w.Write(keys)
	default:
		_, _ = w.Write([]byte(jsonOf(object{"issuer": f.URL, "jwks_uri": f.URL + "/keys"})))
	}
}

func (f *fickleIssuer) rotate(t *testing.T) {
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	key, err := mockoidc.NewKeypair(private)
	require.NoError(t, err)
	_, err = key.KeyID() // It is made at its first use, which must not be in two goroutines.
	require.NoError(t, err)
	f.key.Store(key)
}

func (f *fickleIssuer) token(t *testing.T, audience string) string {
	token, err := f.key.Load().SignJWT(jwt.MapClaims{"iss": f.URL, "aud": audience, "sub": "sales", "exp": time.Now().Add(time.Hour).Unix()})
	require.NoError(t, err)
	return "Bearer " + token
}

// exportByBoth sends a call through each of the Go SDK's own exporters, which retry only what OTLP lets them.
func exportByBoth(t *testing.T, s *server, authorization, tool string) (wait func()) {
	headers := map[string]string{"authorization": authorization}
	overHTTP, err := otlptracehttp.New(t.Context(), otlptracehttp.WithEndpointURL("http://"+s.http+"/v1/traces"), otlptracehttp.WithHeaders(headers))
	require.NoError(t, err)
	overGRPC, err := otlptracegrpc.New(t.Context(), otlptracegrpc.WithEndpointURL("http://"+s.grpc), otlptracegrpc.WithHeaders(headers),
		otlptracegrpc.WithTimeout(time.Minute))
	require.NoError(t, err)
	var exports sync.WaitGroup
	for name, exporter := range map[string]sdktrace.SpanExporter{tool + " by http": overHTTP, tool + " by grpc": overGRPC} {
		var id trace.SpanContextConfig
		_, _ = rand.Read(id.TraceID[:])
		_, _ = rand.Read(id.SpanID[:])
		call := tracetest.SpanStub{
			Name: "tools/call", SpanContext: trace.NewSpanContext(id), StartTime: time.Now(), EndTime: time.Now(),
			Attributes: []attribute.KeyValue{attribute.String(mcpspan.Method, "tools/call"), attribute.String(mcpspan.Tool, name)},
		}
		exports.Go(func() {
			assert.NoError(t, exporter.ExportSpans(t.Context(), tracetest.SpanStubs{call}.Snapshots()), name)
			assert.NoError(t, exporter.Shutdown(context.WithoutCancel(t.Context())))
		})
	}
	return exports.Wait
}

func TestStockExportersKeepTheirDataWhileTheIssuerIsAway(t *testing.T) {
	w := parallel(t)
	issuer := &fickleIssuer{}
	issuer.Server = httptest.NewServer(issuer)
	defer issuer.Close()
	issuer.away.Store(true)
	oidc := object{"oidc": object{"issuer": issuer.URL, "audience": "toolspan"}}
	s := w.serve("--shared", "--config", w.write("team.yaml", jsonOf(object{"extensions": object{"senderauth": oidc}})))
	post := func(authorization string) int {
		return postTraces(t.Context(), s.http, spantest.Traces(), "Authorization", authorization)
	}
	postponed := func() int { return strings.Count(s.said(), "could not be checked") }

	// First its description is missing, and then its new key.
	var earlier string
	for _, outage := range []string{"start", "rotation"} {
		issuer.away.Store(true)
		issuer.rotate(t)
		token := issuer.token(t, "toolspan")
		before := postponed()
		wait := exportByBoth(t, s, token, outage)
		w.until("both exporters to be put off", func() bool { return postponed() >= before+2 })
		assert.Equal(t, []int{503, 401, 401}, []int{post(token), post("Bearer guess"), post(issuer.token(t, "another"))}, outage)
		status, _ := request(t.Context(), http.MethodPost, "http://"+s.activity+"/events", []byte(`{"type":"note"}`), "Authorization", token)
		assert.Equal(t, http.StatusServiceUnavailable, status)
		if earlier != "" {
			assert.Equal(t, http.StatusOK, post(earlier), "a key that is known needs no issuer")
		}
		issuer.away.Store(false)
		wait()
		earlier = token
	}
	assert.Equal(t, http.StatusUnauthorized, post(earlier[:len(earlier)-8]+"AAAAAAAA"))
	w.await("SELECT tool FROM calls ORDER BY tool", "rotation by grpc", "rotation by http", "start by grpc", "start by http")
	w.await("SELECT sum(refused['requests whose credential could not be checked']) >= 8 FROM heartbeats", "1")
}
