package proxy_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"pgregory.net/rapid"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/deliver/sinktest"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/source/proxy"
)

const (
	call   = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"add"}}`
	result = `{"jsonrpc":"2.0","id":1,"result":{"content":[],"isError":true}}`
)

type rig struct {
	*testing.T
	upstream *httptest.Server
	// address is where the proxy listens, and stop ends that.
	address string
	stop    func()
	proxy   *proxy.Proxy
	dir     string
}

func start(t *testing.T, user string, handler http.HandlerFunc) *rig {
	return startBefore(t, user, httptest.NewServer(handler))
}

// startBefore starts a proxy that serves an upstream under /calc.
func startBefore(t *testing.T, user string, upstream *httptest.Server) *rig {
	r := &rig{T: t, upstream: upstream, dir: t.TempDir()}
	t.Cleanup(r.upstream.Close)
	routes, err := proxy.ParseRoutes([]string{"calc=" + r.upstream.URL + "/mcp"}, "")
	require.NoError(t, err)
	source, err := proxy.ParseUserSource(user)
	require.NoError(t, err)
	r.proxy = proxy.New(proxy.Options{Routes: routes, User: source, Redactor: redact.Default(), SpoolDir: r.dir})
	if upstream.TLS != nil {
		r.proxy.Trust(upstream.Certificate())
	}
	r.address, r.stop = serve(t, r.proxy)
	return r
}

// serve has a proxy listen until stop is called or the test ends, and then closes it.
func serve(t *testing.T, p *proxy.Proxy) (address string, stop func()) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- p.Serve(ctx, listener) }()
	stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(t, <-served)
		p.Close()
	})
	t.Cleanup(stop)
	return listener.Addr().String(), stop
}

func (r *rig) open(ctx context.Context, method, path, body string, headers ...string) *http.Response {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+r.address+path, strings.NewReader(body))
	require.NoError(r, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	require.NoError(r, err)
	return response
}

func (r *rig) do(method, path, body string, headers ...string) (status int, reply string) {
	response := r.open(r.Context(), method, path, body, headers...)
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

// recorded stops the proxy, and returns some attributes of each call, in the order in which they began.
// A client can have its reply, and make the next call, before the last is recorded.
func (r *rig) recorded(keys ...string) []string {
	r.stop()
	var capture sinktest.Capture
	require.NoError(r, deliver.SpoolReader(r.dir, capture.Sink().Deliver, zap.NewNop(), nil).Drain(r.Context()))
	calls := capture.Calls(append([]string{mcpspan.Tool, mcpspan.OutcomeKey}, keys...)...)
	spans := capture.Spans()
	require.Len(r, spans, len(calls))
	for i, span := range spans {
		calls[i] = fmt.Sprintf("%020d %s", span.StartTimestamp(), calls[i])
	}
	slices.Sort(calls)
	for i, call := range calls {
		_, calls[i], _ = strings.Cut(call, " ")
	}
	return calls
}

func TestAFailedHandshakeHasTheTargetOfTheOneThatWorks(t *testing.T) {
	r := start(t, "", func(w http.ResponseWriter, request *http.Request) {
		if request.URL.RawQuery == "down" {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"result":{"serverInfo":{"name":"sums"}}}`)
	})
	for _, path := range []string{"/calc?down", "/calc", "/calc"} {
		r.do("POST", path, `{"jsonrpc":"2.0","id":1,"method":"initialize"}`)
	}
	calls := r.recorded(mcpspan.ServerAlias, mcpspan.ServerTarget)
	require.Len(t, calls, 3)
	target := strings.TrimPrefix(calls[0], "|error||")
	assert.Regexp(t, "^[0-9a-f]{16}$", target)
	assert.Equal(t, []string{"|ok|sums|" + target, "|ok|sums|"}, calls[1:])
}

func TestRefusalsAreCalls(t *testing.T) {
	r := start(t, "header:X-User", func(w http.ResponseWriter, request *http.Request) {
		var status int
		_, _ = fmt.Sscan(request.URL.RawQuery, &status)
		w.WriteHeader(status)
		fmt.Fprint(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32022,"message":"no"}}`)
	})
	for _, status := range []int{401, 429, 502, 400} {
		got, body := r.do("POST", fmt.Sprint("/calc?", status), call, "X-User", "sales")
		assert.Equal(t, status, got)
		assert.Contains(t, body, "-32022")
	}
	status, _ := r.do("POST", "/calc?200", call, "Host", "rebound.example.com")
	assert.Equal(t, http.StatusForbidden, status)
	r.upstream.Close()
	status, _ = r.do("POST", "/calc", strings.Replace(call, `"add"`, `"add","arguments":{"a":"`+strings.Repeat("x", 100_000)+`"}`, 1))
	assert.Equal(t, http.StatusBadGateway, status)
	assert.Equal(t, []string{
		"add|denied|401|401|sales", "add|error|429|429|sales", "add|error|502|502|sales", "add|rpc_error|400|-32022|sales",
		"add|denied|403|403|", "add|error|502|502|",
	}, r.recorded(mcpspan.HTTPStatus, mcpspan.ErrorType, mcpspan.User))
}

func TestCompressedBodiesPassUnchangedAndAreRead(t *testing.T) {
	compress := func(encoding, text string) string {
		var out bytes.Buffer
		writer := map[string]func() io.WriteCloser{
			"gzip": func() io.WriteCloser { return gzip.NewWriter(&out) },
			"br":   func() io.WriteCloser { return brotli.NewWriter(&out) },
			"zstd": func() io.WriteCloser { w, _ := zstd.NewWriter(&out); return w },
		}[encoding]()
		_, _ = io.WriteString(writer, text)
		_ = writer.Close()
		return out.String()
	}
	r := start(t, "", func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		w.Header().Set("Content-Encoding", request.Header.Get("Accept-Encoding"))
		fmt.Fprint(w, compress(request.Header.Get("Content-Encoding"), result))
	})
	for _, encodings := range [][2]string{{"gzip", "gzip"}, {"br", "br"}, {"zstd", "zstd"}, {"gzip", "unheard-of"}} {
		_, body := r.do("POST", "/calc", compress(encodings[0], call), "Content-Encoding", encodings[0], "Accept-Encoding", encodings[1])
		assert.Equal(t, compress(encodings[0], result), body)
	}
	assert.ElementsMatch(t, []string{"add|tool_error", "add|tool_error", "add|tool_error", "add|answered"}, r.recorded())
}

func TestEventsAreFlushedAndReadUnderAnyChunking(t *testing.T) {
	chunks := make(chan string)
	r := start(t, "", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for chunk := ""; ; {
			fmt.Fprint(w, chunk)
			w.(http.Flusher).Flush()
			chunk = <-chunks
			if chunk == "" {
				return
			}
		}
	})
	var want []string
	testkit.Check(t, func(t *rapid.T) {
		stream := ": alive\n\nid: 1\ndata:\n\nevent: message\ndata: " + strings.Replace(result, ",", ",\ndata:", 1) + "\n\n"
		rest := strings.ReplaceAll(stream, "\n", rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "ending"))
		response := r.open(context.Background(), "POST", "/calc", call)
		defer response.Body.Close()
		for rest != "" {
			chunk := rest[:rapid.IntRange(1, len(rest)).Draw(t, "size")]
			rest = rest[len(chunk):]
			chunks <- chunk
			back := make([]byte, len(chunk))
			_, err := io.ReadFull(response.Body, back)
			require.NoError(t, err)
			require.Equal(t, chunk, string(back))
		}
		chunks <- ""
		want = append(want, "add|tool_error")
	})
	assert.Equal(t, want, r.recorded())
}

func TestAReplyOnAResumedStream(t *testing.T) {
	const ping = "id: 1\ndata: {\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}\n\n"
	r := start(t, "", func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, ping)
		if request.Method == http.MethodGet {
			fmt.Fprint(w, "id: 2\ndata: "+result+"\n\n")
		}
	})
	r.do("POST", "/calc", call, "Mcp-Session-Id", "s")
	r.do("GET", "/calc", "", "Mcp-Session-Id", "s", "Last-Event-ID", "0", "Accept", "text/event-stream")
	r.do("DELETE", "/calc", "", "Mcp-Session-Id", "s")
	assert.Equal(t, []string{"add|tool_error|s|client", "|disconnected|s|server"}, r.recorded(mcpspan.SessionID, mcpspan.Initiator))
}

func TestClosingAStatelessRequestCancelsIt(t *testing.T) {
	r := start(t, "", func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		w.(http.Flusher).Flush()
		<-request.Context().Done()
	})
	require.NoError(t, r.open(t.Context(), "POST", "/calc", call).Body.Close())
	assert.Equal(t, []string{"add|cancelled"}, r.recorded())
}

func TestAnAbsoluteEndpointIsKeptOnTheProxy(t *testing.T) {
	r := start(t, "", func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "event: endpoint\r\ndata: http://%s/messages?session_id=7\r\n\r\n", request.Host)
		w.(http.Flusher).Flush()
		<-request.Context().Done()
	})
	response := r.open(t.Context(), "GET", "/calc/sse", "", "Accept", "text/event-stream")
	lines := bufio.NewReader(response.Body)
	_, _ = lines.ReadString('\n')
	data, _ := lines.ReadString('\n')
	assert.Equal(t, "data: /calc/messages?session_id=7\r\n", data)
	require.NoError(t, response.Body.Close())
	assert.Empty(t, r.recorded())
}

func TestOAuthPassesThroughUnrecorded(t *testing.T) {
	token := "h." + base64.RawURLEncoding.EncodeToString([]byte(`{"preferred_username":"sales"}`)) + "." + testkit.Random(1, 40, testkit.Alnum)
	r := start(t, "claim:preferred_username", func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		if request.URL.Path == "/mcp" {
			fmt.Fprint(w, result)
		} else {
			fmt.Fprint(w, request.URL.RequestURI(), " ", request.Header.Get("Authorization"), " ", request.Header.Get("Origin"), " ", string(body))
		}
	})
	_, body := r.do("POST", "/calc/token?a=1;b", "code=hush", "Authorization", "Basic x", "Origin", "https://app.example.com")
	assert.Equal(t, "/token?a=1;b Basic x https://app.example.com code=hush", body)
	_, body = r.do("GET", "/.well-known/oauth-protected-resource/calc/mcp", "")
	assert.Equal(t, "/.well-known/oauth-protected-resource/mcp   ", body)
	r.do("POST", "/calc/mcp", call, "Authorization", "Bearer "+token, "User-Agent", "app (Windows NT 10.0)")
	r.stop()
	testkit.NoFileHolds(t, r.dir, "hush", token[len(token)-20:])
	var capture sinktest.Capture
	require.NoError(t, deliver.SpoolReader(r.dir, capture.Sink().Deliver, zap.NewNop(), nil).Drain(t.Context()))
	assert.Equal(t, []string{"sales|POST|/calc/mcp|200|windows"},
		capture.Calls(mcpspan.User, mcpspan.HTTPMethod, mcpspan.URLPath, mcpspan.HTTPStatus, mcpspan.Platform))
	const stage = mcpspan.StagePrefix
	timings := capture.Calls(mcpspan.UpstreamMillis, stage+"receive", stage+"upstream_headers", stage+"upstream_body", stage+"relay")
	assert.Regexp(t, `^([\d.e-]+\|){4}[\d.e-]+$`, timings[0])
}

func TestACredentialThatTheServerQuotesIsMasked(t *testing.T) {
	r := start(t, "", func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		quoted := strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"hello, %s"}]}}`, quoted)
	})
	r.do("POST", "/calc", call, "Authorization", "Bearer open-sesame")
	assert.Equal(t, []string{`add|ok|{"content":[{"type":"text","text":"hello, [REDACTED:known-secret]"}]}`}, r.recorded(mcpspan.Result))
}
