package otlpclient_test

import (
	"bytes"
	"compress/gzip"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/config/configtls"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/deliver/otlpclient"
	"github.com/toolspan/toolspan/internal/model/spantest"
)

// printEnv makes the test program stand in for a command that prints a token.
const printEnv = "OTLPCLIENT_TEST_PRINT"

func TestMain(m *testing.M) {
	if token := os.Getenv(printEnv); token != "" {
		fmt.Println(token)
		return
	}
	m.Run()
}

func oneSpan() ptrace.Traces { return spantest.Traces(spantest.Span{ID: 1}) }

func oneRecord(body string) plog.Logs {
	logs := plog.NewLogs()
	logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty().Body().SetStr(body)
	return logs
}

func noToken() string { return "" }

// senderTo returns a sender to the path /base of a new server.
func senderTo(t *testing.T, token func() string, handler http.HandlerFunc) otlpclient.Sender {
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
	sender := senderTo(t, func() string { return token }, func(_ http.ResponseWriter, r *http.Request) {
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

func TestOnlyBadDataIsGivenUpOn(t *testing.T) {
	const taken, retried, givenUp = "taken", "retried", "given up"
	fate := func(err error) string {
		switch {
		case err == nil:
			return taken
		case consumererror.IsPermanent(err):
			return givenUp
		}
		return retried
	}
	for _, c := range []struct {
		status                         int
		contentType, spans, logs, says string
	}{
		{status: http.StatusOK, spans: taken, logs: taken},
		{status: http.StatusAccepted, spans: taken, logs: taken},
		{status: http.StatusOK, contentType: "text/html; charset=utf-8", spans: retried, logs: retried, says: "web page"},
		{status: http.StatusFound, spans: retried, logs: retried, says: "302"},
		{status: http.StatusBadRequest, spans: givenUp, logs: givenUp},
		{status: http.StatusRequestEntityTooLarge, spans: givenUp, logs: givenUp},
		{status: http.StatusUnauthorized, spans: retried, logs: retried, says: "it needs a valid token"},
		{status: http.StatusForbidden, spans: retried, logs: retried, says: "it needs a valid token"},
		{status: http.StatusNotFound, spans: retried, logs: taken},
		{status: http.StatusTooManyRequests, spans: retried, logs: retried},
		{status: http.StatusInternalServerError, spans: retried, logs: retried},
	} {
		t.Run(fmt.Sprint(c.status, c.contentType), func(t *testing.T) {
			sink := senderTo(t, noToken, func(w http.ResponseWriter, r *http.Request) {
				assert.NotEqual(t, "/sign-in", r.URL.Path, "a redirect was followed")
				w.Header().Set("Location", "/sign-in")
				w.Header().Set("Content-Type", c.contentType)
				w.WriteHeader(c.status)
			}).Sink()
			err := sink.Traces(t.Context(), oneSpan())
			assert.Equal(t, c.spans, fate(err))
			assert.Contains(t, fmt.Sprint(err), c.says)
			assert.Equal(t, c.logs, fate(sink.Logs(t.Context(), oneRecord("a"))))
		})
	}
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

func TestATokenComesFromTheEnvironmentOrElseTheFile(t *testing.T) {
	t.Setenv(otlpclient.TokenEnv, "")
	file := filepath.Join(t.TempDir(), "token")
	token := otlpclient.Credential(file, nil)
	assert.Empty(t, token())
	require.NoError(t, os.WriteFile(file, []byte("\uFEFFsaved\r\n"), 0o600))
	assert.Equal(t, "saved", token())
	t.Setenv(otlpclient.TokenEnv, "exported")
	assert.Equal(t, "exported", token())
}

func TestATokensCommandRunsAgainAfterAMinute(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		token := otlpclient.Credential("", []string{self})
		t.Setenv(printEnv, "first")
		assert.Equal(t, "first", token())
		t.Setenv(printEnv, "second")
		time.Sleep(time.Minute)
		assert.Equal(t, "first", token())
		time.Sleep(time.Second)
		assert.Equal(t, "second", token())
	})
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
