package otlpclient_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/config/configtls"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/deliver/otlpclient"
	"github.com/toolspan/toolspan/internal/model/spantest"
)

func oneSpan() ptrace.Traces { return spantest.Traces(spantest.Span{ID: 1}) }

func oneRecord(body string) plog.Logs {
	logs := plog.NewLogs()
	logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty().Body().SetStr(body)
	return logs
}

var noToken = otlpclient.Token("")

// senderTo returns a sender to the path /base of a new server.
func senderTo(t *testing.T, token otlpclient.Credential, handler http.HandlerFunc) otlpclient.Sender {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	sender, err := otlpclient.NewSender(t.Context(), server.URL+"/base", configtls.ClientConfig{}, token)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, sender.Close()) })
	return sender
}

func TestEachRequestIsZippedProtobufWithTheCurrentToken(t *testing.T) {
	type request struct {
		path   string
		header http.Header
		body   []byte
	}
	requests := make(chan request, 1)
	var token string
	sender := senderTo(t, func(context.Context) (string, error) { return token, nil }, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- request{path: r.URL.Path, header: r.Header, body: body}
	})
	expect := func(path, authorization string, body []byte) {
		t.Helper()
		got := <-requests
		assert.Equal(t, path, got.path)
		assert.Equal(t, authorization, got.header.Get("Authorization"))
		assert.Equal(t, "application/x-protobuf", got.header.Get("Content-Type"))
		assert.Equal(t, "gzip", got.header.Get("Content-Encoding"))
		zipped, err := gzip.NewReader(bytes.NewReader(got.body))
		require.NoError(t, err)
		plain, err := io.ReadAll(zipped)
		require.NoError(t, err)
		assert.Equal(t, string(body), string(plain))
	}

	require.NoError(t, sender.Check(t.Context()))
	expect("/base/v1/traces", "", nil)

	token = "first"
	spans, _ := new(ptrace.ProtoMarshaler).MarshalTraces(oneSpan())
	require.NoError(t, sender.Sink().Traces(t.Context(), oneSpan()))
	expect("/base/v1/traces", "Bearer first", spans)

	token = "renewed"
	records, _ := new(plog.ProtoMarshaler).MarshalLogs(oneRecord("a"))
	require.NoError(t, sender.Sink().Logs(t.Context(), oneRecord("a")))
	expect("/base/v1/logs", "Bearer renewed", records)
}

func TestAPrivateAuthorityIsTrustedOnlyWhenGiven(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	check := func(trust configtls.Config) error {
		sender, err := otlpclient.NewSender(t.Context(), server.URL, configtls.ClientConfig{Config: trust}, noToken)
		if err != nil {
			return err
		}
		defer sender.Close()
		return sender.Check(t.Context())
	}
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	assert.NoError(t, check(configtls.Config{CAPem: configopaque.String(authority)}))
	assert.ErrorContains(t, check(configtls.Config{}), "certificate")
	assert.ErrorIs(t, check(configtls.Config{CAFile: filepath.Join(t.TempDir(), "absent.pem")}), os.ErrNotExist)
}

func TestParseEndpoint(t *testing.T) {
	for address, want := range map[string]string{
		"https://team.example:4318":          "https://team.example:4318",
		"http://team.example/otel/v1/traces": "http://team.example/otel",
	} {
		endpoint, err := otlpclient.ParseEndpoint(address)
		require.NoError(t, err)
		assert.Equal(t, want, endpoint.String())
	}
	for _, address := range []string{"", "team.example:4318", "grpc://team.example", "https://", "http://%"} {
		_, err := otlpclient.ParseEndpoint(address)
		assert.ErrorContains(t, err, "must look like https://HOST:4318", address)
	}
}

func TestThePrinterWritesOneSafeLineForEachRequest(t *testing.T) {
	var out strings.Builder
	logs := oneRecord("two\nlines \u009b")
	require.NoError(t, otlpclient.Printer(&out).Consume(t.Context(), oneSpan(), logs))
	lines := strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
	require.Len(t, lines, 2)
	assert.Contains(t, lines[0], `"name":"tools/call"`)
	assert.Contains(t, lines[1], `"two\nlines \u009b"`)
}
