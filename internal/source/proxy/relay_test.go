package proxy_test

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// These tests speak HTTP/1.1 by hand, since Go's client never half-closes, cuts a body or waits for a reply before it sends one.

const patience = 20 * time.Second

// rawClient is one connection.
type rawClient struct {
	*net.TCPConn
	t       require.TestingT
	replies *bufio.Reader
}

func dial(t require.TestingT, address string) *rawClient {
	conn, err := net.Dial("tcp", address) //nolint:noctx // it is on loopback, and has a deadline
	require.NoError(t, err)
	require.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
	return &rawClient{TCPConn: conn.(*net.TCPConn), t: t, replies: bufio.NewReader(conn)}
}

func (c *rawClient) send(text string) {
	_, err := io.WriteString(c, text)
	require.NoError(c.t, err)
}

// head reads the status and the headers of the next reply, whose body needs no closing.
func (c *rawClient) head(method string) http.Response {
	response, err := http.ReadResponse(c.replies, &http.Request{Method: method}) //nolint:bodyclose // the connection is closed
	require.NoError(c.t, err)
	return *response
}

// reply reads the next reply to a POST, which must be whole.
func (c *rawClient) reply() string {
	response := c.head(http.MethodPost)
	body, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	return fmt.Sprint(response.StatusCode, " ", string(body))
}

func post(headers ...string) string {
	return "POST /calc HTTP/1.1\r\nHost: localhost\r\n" + strings.Join(append(headers, "\r\n"), "\r\n")
}

func lengthOf(body string) string { return "Content-Length: " + strconv.Itoa(len(body)) }

func paddedCall(size int) string {
	return strings.Replace(call, `"add"`, `"add","arguments":{"a":"`+strings.Repeat("ab ", size/3)+`"}`, 1)
}

func within[T any](t require.TestingT, values <-chan T) (value T) {
	select {
	case value = <-values:
	case <-time.After(patience):
		require.Fail(t, "waited in vain")
	}
	return value
}

// overBothProtocols runs a test with an upstream that speaks HTTP/1.1, and with one that speaks HTTP/2.
func overBothProtocols(t *testing.T, test func(t *testing.T, start func(http.HandlerFunc) *rig)) {
	for _, major := range []int{1, 2} {
		t.Run(fmt.Sprint("HTTP", major), func(t *testing.T) {
			test(t, func(handler http.HandlerFunc) *rig {
				upstream := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					assert.Equal(t, major, r.ProtoMajor)
					_ = http.NewResponseController(w).EnableFullDuplex()
					handler(w, r)
				}))
				upstream.EnableHTTP2 = major == 2
				if upstream.EnableHTTP2 {
					upstream.StartTLS()
				} else {
					upstream.Start()
				}
				return startBefore(t, "", upstream)
			})
		})
	}
}

// script is what a client and an upstream do in one exchange.
type script struct {
	Method, Target string
	Headers        []string
	Size           int
	// Chunked, Trailer and Expect describe the request. With Waits, its body is sent only once the reply has begun.
	Chunked, Trailer, Expect, Waits, HalfClose bool

	Status, ReplySize int
	ContentType       string
	// With Early, the reply begins before the request is read. With Dies, the upstream hangs up before its end.
	Hints, Early, Sized, ReplyTrailer, Dies bool
}

func drawScript(t *rapid.T) script {
	flag := func(name string) bool { return rapid.Bool().Draw(t, name) }
	sizes := rapid.SampledFrom([]int{1, 900, 5000, 70_000, 300_000})
	s := script{
		Method: rapid.SampledFrom([]string{"POST", "POST", "POST", "PUT", "GET", "HEAD", "DELETE", "OPTIONS"}).Draw(t, "method"),
		Target: rapid.SampledFrom([]string{"/mcp", "/mcp/", "/a%2Fb", "/a|b%2f{c}", "//a/../b", "/caf%C3%A9", "/é", "/a;b=c"}).Draw(t, "path") +
			rapid.SampledFrom([]string{"", "?", "?a=1&a=2&", "?a;b", "?%zz=+%20"}).Draw(t, "query"),
		Headers: rapid.SliceOfN(rapid.SampledFrom([]string{
			"X-Tag: a", "X-Tag: b, c", "X-Empty:", "Cookie: a=1", "Accept-Encoding: br", "User-Agent: raw", "Forwarded: for=192.0.2.1", "Te: trailers",
		}), 0, 4).Draw(t, "headers"),
		Status:      rapid.SampledFrom([]int{200, 200, 202, 401, 500}).Draw(t, "status"),
		ReplySize:   sizes.Draw(t, "reply size"),
		ContentType: rapid.SampledFrom([]string{"", "application/json", "text/event-stream"}).Draw(t, "type"),
		HalfClose:   flag("half-close"), Hints: flag("hints"), Sized: flag("sized"),
	}
	s.Headers = slices.Compact(slices.Sorted(slices.Values(s.Headers)))
	if s.Method == http.MethodPost || s.Method == http.MethodPut {
		s.Size = sizes.Draw(t, "size")
		s.Chunked = flag("chunked")
		s.Trailer = s.Chunked && flag("trailer")
		s.Early = flag("early")
		s.Waits = s.Early && flag("waits")
		s.Expect = !s.Early && flag("expect")
	}
	if s.Method != http.MethodHead {
		s.ReplyTrailer = !s.Sized && flag("reply trailer")
		s.Dies = flag("dies") && flag("really")
	}
	return s
}

func digest(body io.Reader) string {
	hash := sha256.New()
	n, err := io.Copy(hash, body)
	return fmt.Sprintf("%d bytes, %.4x, error %v", n, hash.Sum(nil), err)
}

// answer plays the upstream, and says what it saw.
func (s script) answer(w http.ResponseWriter, r *http.Request, saw chan<- string) {
	control := http.NewResponseController(w)
	_ = control.EnableFullDuplex()
	read := func() {
		body := digest(r.Body)
		saw <- fmt.Sprintln(r.Method, r.RequestURI, r.Header, r.TransferEncoding, body, r.Trailer)
	}
	if !s.Early {
		read()
	}
	header := w.Header()
	if s.Hints {
		header.Set("Link", "</a>")
		w.WriteHeader(http.StatusEarlyHints)
	}
	maps.Copy(header, http.Header{"Set-Cookie": {"a=1", "b=2"}, "Date": {"Mon, 04 Jan 2027 00:00:00 GMT"}, "Content-Type": strings.Fields(s.ContentType)})
	if s.Sized {
		header.Set("Content-Length", strconv.Itoa(s.ReplySize+1))
	}
	if s.ReplyTrailer {
		header.Set("Trailer", "X-Sum")
	}
	w.WriteHeader(s.Status)
	_ = control.Flush()
	if s.Early {
		read()
	}
	_, _ = io.WriteString(w, strings.Repeat("x", s.ReplySize))
	_ = control.Flush()
	if s.Dies {
		panic(http.ErrAbortHandler)
	}
	_, _ = io.WriteString(w, "\n")
	header.Set("X-Sum", "7")
}

// ask plays the client, and returns what it saw.
func (s script) ask(t require.TestingT, address, prefix string) string {
	headers := append([]string{"Host: localhost"}, s.Headers...)
	body := strings.Repeat("y", s.Size)
	if s.Chunked {
		headers = append(headers, "Transfer-Encoding: chunked")
		var chunks strings.Builder
		writer := httputil.NewChunkedWriter(&chunks)
		_, _ = io.WriteString(writer, body[:s.Size/2])
		_, _ = io.WriteString(writer, body[s.Size/2:])
		_ = writer.Close()
		if s.Trailer {
			chunks.WriteString("X-Sum: 3\r\n")
		}
		body = chunks.String() + "\r\n"
	} else if s.Size > 0 {
		headers = append(headers, lengthOf(body))
	}
	if s.Expect {
		headers = append(headers, "Expect: 100-continue")
	}
	client := dial(t, address)
	defer client.Close()
	client.send(s.Method + " " + prefix + s.Target + " HTTP/1.1\r\n" + strings.Join(headers, "\r\n") + "\r\n\r\n")
	sendBody := func() {
		client.send(body)
		if s.HalfClose {
			require.NoError(t, client.CloseWrite())
		}
	}
	if !s.Expect && !s.Waits {
		sendBody()
	}
	var saw string
	for {
		response := client.head(s.Method)
		saw += fmt.Sprintln(response.Status, response.Header, response.TransferEncoding)
		final := response.StatusCode >= http.StatusOK
		if response.StatusCode == http.StatusContinue || final && s.Waits {
			sendBody()
		}
		if final {
			saw += digest(response.Body)
			return saw + fmt.Sprint(response.Trailer)
		}
	}
}

func TestBothSidesSeeWhatTheyWouldWithoutTheProxy(t *testing.T) {
	scripts := make(chan script, 1)
	saw := make(chan string, 1)
	r := start(t, "", func(w http.ResponseWriter, request *http.Request) { (<-scripts).answer(w, request, saw) })
	testkit.Check(t, func(t *rapid.T) {
		s := drawScript(t)
		play := func(address, prefix string) string {
			scripts <- s
			clientSaw := s.ask(t, address, prefix)
			return within(t, saw) + clientSaw
		}
		require.Equal(t, play(r.upstream.Listener.Addr().String(), ""), play(r.address, "/calc"), "%+v", s)
	})
}

func TestACallIsRecordedWhenItsReplyComesBeforeItsRequest(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, start func(http.HandlerFunc) *rig) {
		const event = "data: " + result + "\n\n"
		r := start(func(w http.ResponseWriter, request *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			w.Header().Set("Mcp-Session-Id", "s")
			fmt.Fprint(w, event)
			w.(http.Flusher).Flush()
			fmt.Fprint(w, ": ", digest(request.Body))
		})
		body := paddedCall(200_000)
		for _, clientMajor := range []int{1, 2} {
			for _, length := range []int{len(body), -1} {
				transport := &http.Transport{Protocols: new(http.Protocols)}
				transport.Protocols.SetHTTP1(clientMajor == 1)
				transport.Protocols.SetUnencryptedHTTP2(clientMajor == 2)
				unsent, sender := io.Pipe()
				request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+r.address+"/calc", unsent)
				require.NoError(t, err)
				request.ContentLength = int64(length)
				response, err := transport.RoundTrip(request)
				require.NoError(t, err)
				_, err = io.ReadFull(response.Body, make([]byte, len(event)))
				require.NoError(t, err)
				_, err = io.WriteString(sender, body)
				require.NoError(t, err)
				require.NoError(t, sender.Close())
				rest, err := io.ReadAll(response.Body)
				require.NoError(t, err)
				assert.Equal(t, ": "+digest(strings.NewReader(body)), string(rest))
				require.NoError(t, response.Body.Close())
				transport.CloseIdleConnections()
			}
		}
		want := fmt.Sprintf("add|tool_error|s|%d", len(body))
		assert.Equal(t, slices.Repeat([]string{want}, 4), r.recorded(mcpspan.SessionID, mcpspan.RequestBytes))
	})
}

func TestAnUpstreamThatAcceptsAtOnceStillGetsTheRequest(t *testing.T) {
	got := make(chan string, 1)
	r := start(t, "", func(w http.ResponseWriter, request *http.Request) {
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 202 Accepted\r\n", request.Header.Get("X-Framing"), "\r\n\r\n")
		if strings.HasSuffix(request.Header.Get("X-Framing"), "chunked") {
			fmt.Fprint(conn, "0\r\n\r\n")
		}
		got <- digest(io.LimitReader(buffered, request.ContentLength))
	})
	body := paddedCall(200_000)
	client := dial(t, r.address)
	defer client.Close()
	for _, framing := range []string{"Content-Length: 0", "Transfer-Encoding: chunked"} {
		client.send(post(lengthOf(body), "X-Framing: "+framing))
		assert.Equal(t, "202 ", client.reply())
		client.send(body)
		assert.Equal(t, digest(strings.NewReader(body)), within(t, got))
	}
}

func TestACutRequestNeverLooksWhole(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, start func(http.HandlerFunc) *rig) {
		began := make(chan bool, 1)
		ended := make(chan error, 1)
		r := start(func(_ http.ResponseWriter, request *http.Request) {
			began <- true
			_, err := io.Copy(io.Discard, request.Body)
			ended <- err
		})
		chunk := fmt.Sprintf("%x\r\n%s\r\n", len(call), call)
		const chunked = "Transfer-Encoding: chunked"
		for _, test := range [][2]string{
			{"Content-Length: 999", call[:len(call)-2]},
			{chunked, chunk},
			{chunked, chunk + "0\r\nX-Sum"},
			{chunked, chunk + "no size\r\n" + post(lengthOf(call)) + call},
		} {
			client := dial(t, r.address)
			client.send(post(test[0]))
			within(t, began)
			client.send(test[1])
			require.NoError(t, client.CloseWrite())
			require.Error(t, within(t, ended), test)
			assert.Equal(t, "400 The request's body was cut short or malformed.\n", client.reply())
			rest, _ := io.ReadAll(client.replies)
			assert.Empty(t, string(rest))
			require.NoError(t, client.Close())
		}
		assert.Equal(t, slices.Repeat([]string{"add|cancelled"}, 4), r.recorded())
	})
}

func TestAHalfClosedClientIsAnsweredAndOneThatHasGoneIsNot(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, start func(http.HandlerFunc) *rig) {
		waiting := make(chan bool)
		answer := make(chan bool)
		cancelled := make(chan bool, 1)
		r := start(func(w http.ResponseWriter, request *http.Request) {
			_, _ = io.Copy(io.Discard, request.Body)
			if request.Header.Get("X-Streams") == "true" {
				w.(http.Flusher).Flush()
			}
			waiting <- true
			select {
			case <-answer:
				fmt.Fprint(w, result)
			case <-request.Context().Done():
				cancelled <- true
			}
		})
		var want []string
		for _, streams := range []bool{false, true} {
			for _, leaves := range []string{"never", "at once", "after a half-close"} {
				client := dial(t, r.address)
				client.send(post(lengthOf(call), fmt.Sprint("X-Streams: ", streams)) + call)
				within(t, waiting)
				var response http.Response
				if streams {
					response = client.head(http.MethodPost)
				}
				if leaves != "at once" {
					require.NoError(t, client.CloseWrite())
					_, err := client.replies.Peek(1) // the proxy's probe
					require.NoError(t, err)
				}
				if leaves != "never" {
					require.NoError(t, client.Close())
					within(t, cancelled)
					want = append(want, "add|cancelled")
					continue
				}
				answer <- true
				if !streams {
					response = client.head(http.MethodPost)
				}
				assert.Equal(t, digest(strings.NewReader(result)), digest(response.Body))
				require.NoError(t, client.Close())
				want = append(want, "add|tool_error")
			}
		}
		assert.ElementsMatch(t, want, r.recorded())
	})
}

// A load balancer may speak HTTP/1.0, in which only the end of the connection ends a stream.
func TestAStreamWithoutChunks(t *testing.T) {
	dies := make(chan bool)
	cancelled := make(chan bool, 1)
	r := start(t, "", func(w http.ResponseWriter, request *http.Request) {
		w.(http.Flusher).Flush()
		select {
		case <-dies:
			panic(http.ErrAbortHandler)
		case <-request.Context().Done():
			cancelled <- true
		}
	})
	open := func() (*rawClient, io.Reader) {
		client := dial(t, r.address)
		client.send("GET /calc HTTP/1.0\r\nHost: localhost\r\n\r\n")
		return client, client.head(http.MethodGet).Body
	}
	client, stream := open()
	dies <- true
	_, err := io.ReadAll(stream)
	require.Error(t, err)
	require.NoError(t, client.Close())

	client, _ = open()
	time.Sleep(600 * time.Millisecond) // a close that comes sooner could be a half-close
	require.NoError(t, client.Close())
	within(t, cancelled)
}

func TestAnEarlyRefusalArrivesAndTheConnectionServesAgain(t *testing.T) {
	overBothProtocols(t, func(t *testing.T, start func(http.HandlerFunc) *rig) {
		r := start(func(w http.ResponseWriter, request *http.Request) {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, "no")
			if request.Header.Get("X-Streams") == "true" {
				w.(http.Flusher).Flush()
			}
		})
		body := paddedCall(4 << 20)
		client := dial(t, r.address)
		defer client.Close()
		for _, streams := range []bool{false, true} {
			head := post(lengthOf(body), fmt.Sprint("X-Streams: ", streams))
			client.send(head + body)
			assert.Equal(t, "401 no", client.reply(), "a client that sends all first")
			client.send(head + body[:100])
			assert.Equal(t, "401 no", client.reply(), "a client that waits for the reply's end")
			client.send(body[100:])
		}
		client.send(post(lengthOf(body), "Expect: 100-continue"))
		assert.Equal(t, "401 no", client.reply(), "the body is not asked for")
		require.NoError(t, client.Close())
		assert.Equal(t, slices.Repeat([]string{"add|denied"}, 4), r.recorded())
	})
}

func TestARefusalOutlivesTheResetThatFollowsIt(t *testing.T) {
	r := start(t, "", func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.CopyN(io.Discard, request.Body, 100_000)
		conn, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprint(conn, "HTTP/1.1 413 Content Too Large\r\nConnection: close\r\nContent-Length: 3\r\n\r\nbig")
		_ = conn.Close()
	})
	body := paddedCall(2 << 20)
	for range 20 {
		client := dial(t, r.address)
		client.send(post(lengthOf(body)) + body)
		assert.Equal(t, "413 big", client.reply())
		require.NoError(t, client.Close())
	}
}

func TestAnUpgradedConnectionPassesAndDoesNotKeepTheProxyRunning(t *testing.T) {
	r := start(t, "", func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
		heard, _ := io.ReadAll(conn)
		_, _ = conn.Write(heard)
	})
	upgrade := func() *rawClient {
		client := dial(t, r.address)
		client.send("GET /calc HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
		require.Equal(t, http.StatusSwitchingProtocols, client.head(http.MethodGet).StatusCode)
		return client
	}
	client := upgrade()
	defer client.Close()
	client.send("hello")
	require.NoError(t, client.CloseWrite())
	echo, err := io.ReadAll(client.replies)
	require.NoError(t, err)
	assert.Equal(t, "hello", string(echo))

	idle := upgrade()
	defer idle.Close()
	go r.stop()
	_, err = idle.replies.ReadByte()
	assert.ErrorIs(t, err, io.EOF)
}

func TestARefusedRequestThatNeverEndsKeepsItsSize(t *testing.T) {
	r := start(t, "", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "close")
		w.WriteHeader(http.StatusRequestEntityTooLarge)
	})
	body := paddedCall(300_000)
	part := body[:100_000]
	for _, request := range []string{
		post(lengthOf(body)) + part,
		post("Transfer-Encoding: chunked") + fmt.Sprintf("%x\r\n%s\r\n", len(part), part),
	} {
		client := dial(t, r.address)
		client.send(request)
		assert.Equal(t, "413 ", client.reply())
		require.NoError(t, client.CloseWrite())
		_, _ = io.Copy(io.Discard, client.replies) // the proxy hangs up once it has read all
		require.NoError(t, client.Close())
	}
	assert.Equal(t, []string{fmt.Sprint("add|error|", len(body)), "add|error|100000"}, r.recorded(mcpspan.RequestBytes))
}

func TestAnHTTP2RefusalThatWaitsForItsRequestDoesNotHang(t *testing.T) {
	t.Parallel()
	upstream := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, "no")
		w.(http.Flusher).Flush()
		_, _ = io.Copy(io.Discard, request.Body)
	}))
	upstream.EnableHTTP2 = true
	upstream.StartTLS()
	r := startBefore(t, "", upstream)
	body := paddedCall(200_000)
	client := dial(t, r.address)
	defer client.Close()
	client.send(post(lengthOf(body)) + body[:100])
	response := client.head(http.MethodPost)
	assert.Equal(t, http.StatusUnauthorized, response.StatusCode)
	client.send(body[100:])
	got, err := io.ReadAll(response.Body)
	assert.Equal(t, "no", string(got))
	require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
	assert.Equal(t, []string{"add|denied"}, r.recorded())
}
