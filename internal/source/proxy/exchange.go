package proxy

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/toolspan/toolspan/internal/model/jsonrpc"
)

const (
	sessionHeader   = "Mcp-Session-Id"
	eventStreamType = "text/event-stream"
)

// exchange is one HTTP request and its reply, as the goroutines that carry them see it.
// It hands what it reads to the ledger, where entry is its counterpart.
type exchange struct {
	proxy  *Proxy
	ledger *ledger
	// entry belongs to the ledger. The exchange may read only those of its fields that never change.
	entry *entry
	// upstreamPath is the escaped path that the upstream is asked for.
	upstreamPath string

	// dispatched is when the request went to the upstream, and answered is when the reply's headers came.
	dispatched, answered time.Time
	// waited is the time spent waiting for the upstream.
	waited time.Duration
	status int
	// reason is set if the proxy answered in the upstream's place.
	reason string

	// request and reply are nil for a body that is not read.
	request, reply *tap
}

// begin starts an exchange, which the caller must finish. It replaces the request's body with one that is tapped.
func (p *Proxy) begin(r *http.Request, route *Route, upstreamPath string) *exchange {
	p.reading.Add(1)
	clientAddress, _, _ := net.SplitHostPort(r.RemoteAddr) // a client on a Unix socket has none
	e := &exchange{
		proxy:        p,
		ledger:       p.ledgers[route],
		upstreamPath: upstreamPath,
		entry:        &entry{route: route, began: time.Now(), method: r.Method, url: r.URL, header: r.Header, clientAddress: clientAddress},
	}
	if r.Method == http.MethodPost {
		e.tapRequest(r)
	}
	return e
}

// tapRequest reads the head of the body at once, so that a call is known even if the upstream never reads it.
// The rest, if there is any, is tapped as the upstream reads it.
func (e *exchange) tapRequest(r *http.Request) {
	ledger := e.ledger
	var whole jsonrpc.Abridger
	e.request = newTap(r.Header.Get("Content-Encoding"), &whole, func() {
		body := whole.Take()
		ledger.Do(len(body.Text), func() { ledger.readRequest(e.entry, body) })
	})
	size := r.ContentLength
	if size < 0 || size > bufferSize {
		size = bufferSize
	}
	head := make([]byte, size)
	n, err := io.ReadFull(r.Body, head)
	head = head[:n]
	e.request.write(head)
	if int64(n) == r.ContentLength {
		e.request.end()
		r.Body = io.NopCloser(bytes.NewReader(head))
		return
	}
	if err != nil {
		e.request.end()
	}
	rest := tappedReader{from: r.Body, tap: e.request}
	r.Body = readCloser{Reader: io.MultiReader(bytes.NewReader(head), rest), Closer: r.Body}
}

// opensStream reports whether the request is a GET for server-sent events.
func (e *exchange) opensStream() bool {
	return e.entry.method == http.MethodGet && strings.Contains(e.entry.header.Get("Accept"), eventStreamType)
}

// refuse answers in the upstream's place.
func (e *exchange) refuse(w http.ResponseWriter, status int, reason string) {
	e.status = status
	e.reason = reason
	http.Error(w, reason, status)
}

// respond takes the upstream's reply when its headers have come, and taps its body if that can hold messages.
func (e *exchange) respond(response *http.Response) {
	e.answered = time.Now()
	e.waited = e.answered.Sub(e.dispatched)
	e.status = response.StatusCode
	e.rewriteRedirect(response)
	holdsMessages := e.entry.method == http.MethodPost || e.opensStream()
	if !holdsMessages || e.status == http.StatusSwitchingProtocols {
		return
	}
	if e.request != nil {
		e.request.settle()
	}
	ledger := e.ledger
	status := response.StatusCode
	session := response.Header.Get(sessionHeader)
	ledger.Do(0, func() { ledger.readHeaders(e.entry, status, session) })
	e.tapReply(response)
	e.rewriteEndpoint(response)
}

// rewriteRedirect keeps a client on the proxy when the upstream sends it to another of its paths, as from /mcp to /mcp/.
func (e *exchange) rewriteRedirect(response *http.Response) {
	if response.StatusCode != http.StatusTemporaryRedirect && response.StatusCode != http.StatusPermanentRedirect {
		return
	}
	if location, own := e.entry.route.outward(response.Request.URL, response.Header.Get("Location")); own {
		response.Header.Set("Location", location)
	}
}

// tapReply replaces the reply's body with one that queues its one message, or each of its events, for the ledger.
func (e *exchange) tapReply(response *http.Response) {
	ledger := e.ledger
	body := &replyBody{ReadCloser: response.Body, exchange: e}
	deliver := func(message jsonrpc.Abridged, eventID string) {
		timing := body.timing()
		ledger.Do(len(message.Text), func() { ledger.readReply(e.entry, message, eventID, timing) })
	}
	encoding := response.Header.Get("Content-Encoding")
	if mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); mediaType == eventStreamType {
		e.reply = newTap(encoding, &eventStream{deliver: deliver}, func() {})
	} else {
		var whole jsonrpc.Abridger
		e.reply = newTap(encoding, &whole, func() { deliver(whole.Take(), "") })
	}
	response.Body = body
}

// rewriteEndpoint keeps a client of the older HTTP+SSE transport on the proxy. Such a stream begins with the address to post to.
// A body that is compressed, or whose length has been given, cannot be changed.
func (e *exchange) rewriteEndpoint(response *http.Response) {
	changeable := response.Header.Get("Content-Encoding") == "" && response.ContentLength < 0
	if !e.opensStream() || response.StatusCode != http.StatusOK || !changeable {
		return
	}
	ledger := e.ledger
	rewriter := newEndpointRewriter(response.Body, func(endpoint string) string {
		outward, _ := e.entry.route.outward(response.Request.URL, endpoint)
		ledger.Do(0, func() { ledger.readEndpoint(e.entry, outward) })
		return outward
	})
	response.Body = readCloser{Reader: rewriter, Closer: response.Body}
}

// finish tells the ledger how the exchange ended, once all that it carried has been read.
func (e *exchange) finish(clientLeft bool) {
	end := ending{timing: e.timingAt(time.Now()), status: e.status, reason: e.reason, clientLeft: clientLeft}
	if e.request.compressed() || e.reply.compressed() {
		go e.conclude(end) // the client must not wait for decompression
	} else {
		e.conclude(end)
	}
}

func (e *exchange) conclude(end ending) {
	defer e.proxy.reading.Done()
	for _, body := range []*tap{e.request, e.reply} {
		if body == nil {
			continue
		}
		body.end()
		if whole := body.wait(); !whole {
			end.unread = true
		}
	}
	e.ledger.Do(0, func() { e.ledger.finish(e.entry, end) })
}

func (e *exchange) timingAt(at time.Time) timing {
	return timing{at: at, dispatched: e.dispatched, answered: e.answered, waited: e.waited}
}

type readCloser struct {
	io.Reader
	io.Closer
}

// tappedReader shows a tap all that is read through it.
type tappedReader struct {
	from io.Reader
	tap  *tap
}

func (t tappedReader) Read(p []byte) (int, error) {
	n, err := t.from.Read(p)
	t.tap.write(p[:n])
	if err != nil {
		t.tap.end()
	}
	return n, err
}

// replyBody taps the upstream's reply, and times the waits for it.
type replyBody struct {
	io.ReadCloser
	exchange *exchange
	// mu guards lastRead and the exchange's waited, since a decompressor asks for the timing from its own goroutine.
	mu       sync.Mutex
	lastRead time.Time
}

func (b *replyBody) Read(p []byte) (int, error) {
	before := time.Now()
	n, err := b.ReadCloser.Read(p)
	b.mu.Lock()
	b.lastRead = time.Now()
	b.exchange.waited += b.lastRead.Sub(before)
	b.mu.Unlock()
	b.exchange.reply.write(p[:n])
	if errors.Is(err, io.EOF) {
		b.exchange.reply.end()
	}
	return n, err
}

// timing returns the exchange's timing as of the last read.
func (b *replyBody) timing() timing {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.lastRead.IsZero() {
		return b.exchange.timingAt(time.Now())
	}
	return b.exchange.timingAt(b.lastRead)
}
