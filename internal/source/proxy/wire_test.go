package proxy

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/source/sourcetest"
)

// These tests run the proxy on a fake clock, with a function in the place of the network.

// bodyPause is uneven so that no two exchanges act at the same instant, when their order would be open.
const bodyPause = 700 * time.Millisecond

// newOffline returns a proxy for the server calc, whose upstream is a function.
func newOffline(t *testing.T, upstream roundTripper) *Proxy {
	routes, err := ParseRoutes([]string{"calc=http://upstream.test/mcp"}, "")
	require.NoError(t, err)
	user, err := ParseUserSource("query:user")
	require.NoError(t, err)
	proxy := New(Options{Routes: routes, User: user, AllowHosts: []string{"Proxy.test"}, Redactor: redact.Default(), SpoolDir: t.TempDir()})
	proxy.reverse.Transport = roundTripper(func(request *http.Request) (*http.Response, error) {
		if request.Body != nil {
			_, _ = io.Copy(io.Discard, request.Body)
		}
		return upstream(request)
	})
	return proxy
}

// closeAndRead stops the proxy, and returns what it has recorded.
func closeAndRead(t *testing.T, proxy *Proxy) *sourcetest.Capture {
	proxy.Close()
	var capture sourcetest.Capture
	capture.Drain(t, proxy.options.SpoolDir)
	return &capture
}

// wireMessage is a section of a transcript. Its name is a method and a path, or a status. Its text is headers, a blank line and a body.
type wireMessage struct {
	name   string
	header http.Header
	body   string
}

func readWireMessage(t *testing.T, section txtar.File) wireMessage {
	text := bufio.NewReader(strings.NewReader(string(section.Data)))
	header, err := textproto.NewReader(text).ReadMIMEHeader()
	if !errors.Is(err, io.EOF) { // a message without a body needs no blank line
		require.NoError(t, err)
	}
	body, err := io.ReadAll(text)
	require.NoError(t, err)
	return wireMessage{name: section.Name, header: http.Header(header), body: string(body)}
}

// respond returns the message as a reply. Each line of its body that says "wait" stands for bodyPause.
func (m wireMessage) respond(request *http.Request) (*http.Response, error) {
	status, err := strconv.Atoi(m.name)
	if err != nil {
		return nil, err
	}
	body, writer := io.Pipe()
	go func() {
		defer writer.Close()
		for line := range strings.Lines(m.body) {
			if line == "wait\n" {
				time.Sleep(bodyPause)
			} else {
				_, _ = io.WriteString(writer, line)
			}
		}
	}()
	return &http.Response{StatusCode: status, Header: m.header.Clone(), Body: body, ContentLength: -1, Request: request}, nil
}

// pass sends one request through the proxy, and says how the reply that the client got differs from the upstream's.
func pass(proxy *Proxy, sent, reply wireMessage) (changes string) {
	method, path, _ := strings.Cut(sent.name, " ")
	request := httptest.NewRequest(method, "http://proxy.test"+path, strings.NewReader(sent.body)) //nolint:noctx // nothing cancels it
	request.Header = sent.header
	got := httptest.NewRecorder()
	proxy.ServeHTTP(got, request)
	if status := strconv.Itoa(got.Code); status != reply.name {
		changes += fmt.Sprintf("%s got the status %s\n", sent.name, status)
	}
	if location := got.Header().Get("Location"); location != reply.header.Get("Location") {
		changes += fmt.Sprintf("%s got the location %s\n", sent.name, location)
	}
	if body := got.Body.String(); body != strings.ReplaceAll(reply.body, "wait\n", "") {
		changes += fmt.Sprintf("%s got the body %q\n", sent.name, body)
	}
	return changes
}

// In a transcript, each request is followed by its reply. A request is sent every second, whether or not the last one is over,
// and the upstream takes 100ms to begin its reply. The proxy stops five minutes after the last exchange has ended.
func TestWireTranscripts(t *testing.T) {
	for _, each := range sourcetest.Cases(t) {
		t.Run(each.Name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				replies := make(chan wireMessage, len(each.Inputs))
				proxy := newOffline(t, func(request *http.Request) (*http.Response, error) {
					time.Sleep(100 * time.Millisecond)
					return (<-replies).respond(request)
				})
				changes := make([]string, len(each.Inputs))
				var exchanges sync.WaitGroup
				for i := 0; i < len(each.Inputs); i += 2 {
					sent := readWireMessage(t, each.Inputs[i])
					reply := readWireMessage(t, each.Inputs[i+1])
					replies <- reply
					exchanges.Go(func() { changes[i] = pass(proxy, sent, reply) })
					time.Sleep(time.Second)
				}
				exchanges.Wait()
				time.Sleep(5 * time.Minute)
				recorded := closeAndRead(t, proxy).Text(mcpspan.OutcomeKey, mcpspan.SessionID, mcpspan.Client, mcpspan.User, mcpspan.HTTPStatus)
				each.Check(t, strings.Join(changes, "")+recorded)
			})
		})
	}
}

const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`

func TestACallsTimeIsSplitIntoStages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reply := wireMessage{name: "200", header: http.Header{}, body: "wait\n" + `{"jsonrpc":"2.0","id":1,"result":{}}`}
		proxy := newOffline(t, func(request *http.Request) (*http.Response, error) {
			time.Sleep(30 * time.Millisecond)
			return reply.respond(request)
		})
		assert.Empty(t, pass(proxy, wireMessage{name: "POST /calc", header: http.Header{}, body: ping}, reply))
		stage := func(name string) string { return mcpspan.StagePrefix + name }
		assert.Equal(t, []string{"730|0|30|700|0"}, closeAndRead(t, proxy).Calls(
			mcpspan.UpstreamMillis, stage("receive"), stage("upstream_headers"), stage("upstream_body"), stage("relay"),
		))
	})
}

func TestWhichHostsAndWhatTheUpstreamLearnsOfTheClient(t *testing.T) {
	var forwardedFor string
	proxy := newOffline(t, func(request *http.Request) (*http.Response, error) {
		forwardedFor = request.Header.Get("X-Forwarded-For")
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody, Request: request}, nil
	})
	defer proxy.Close()
	for _, test := range []struct {
		url, client, said, forwarded string
		status                       int
	}{
		{url: "http://localhost:1/calc", client: "127.0.0.1:1", status: http.StatusOK},
		{url: "http://[::1]:1/calc", client: "127.0.0.1:1", said: "192.0.2.9", forwarded: "192.0.2.9", status: http.StatusOK},
		{url: "http://192.0.2.1/calc", client: "192.0.2.7:1", forwarded: "192.0.2.7", status: http.StatusOK},
		{url: "http://PROXY.test:1/calc", client: "192.0.2.7:1", said: "192.0.2.9", forwarded: "192.0.2.9, 192.0.2.7", status: http.StatusOK},
		{url: "http://other.test/calc", client: "192.0.2.7:1", status: http.StatusForbidden},
		{url: "http://localhost/other", client: "192.0.2.7:1", status: http.StatusNotFound},
	} {
		forwardedFor = ""
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, test.url, nil)
		request.RemoteAddr = test.client
		if test.said != "" {
			request.Header.Set("X-Forwarded-For", test.said)
		}
		got := httptest.NewRecorder()
		proxy.ServeHTTP(got, request)
		assert.Equal(t, test.status, got.Code, test.url)
		assert.Equal(t, test.forwarded, forwardedFor, test.url)
	}
}

func TestADropIsFiledUnderItsOwnRoute(t *testing.T) {
	routes, err := ParseRoutes([]string{"first=http://first.test", "second=http://second.test"}, "")
	require.NoError(t, err)
	proxy := New(Options{Routes: routes, Redactor: redact.Default(), SpoolDir: t.TempDir()})
	require.False(t, proxy.ledgers[&routes[1]].Do(1<<30, func() {}))
	events := closeAndRead(t, proxy).Events()
	require.Len(t, events, 1)
	assert.Equal(t, "second", events[0].Attributes().AsRaw()[mcpspan.Server])
}
