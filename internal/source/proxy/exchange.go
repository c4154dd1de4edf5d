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

const sessionHeader = "Mcp-Session-Id"

// exchange is one HTTP request and its reply, as the goroutines that carry them see it.
// It hands what it reads to the ledger, where entry is its counterpart.
type exchange struct {
	proxy   *Proxy
	entry   *entry
	route   *Route
	path    string
	address string

	dispatched, answered time.Time
	// waited is the time spent waiting for the upstream.
	waited time.Duration
	status int
	reason string

	request, reply *tap
	complete       bool // the reply reached its end
}

func (p *Proxy) begin(r *http.Request, route *Route, path string) *exchange {
	p.reading.Add(1)
	e := &exchange{proxy: p, route: route, path: path}
	e.address, _, _ = net.SplitHostPort(r.RemoteAddr)
	e.entry = &entry{route: route, began: time.Now(), method: r.Method, url: r.URL, header: r.Header, address: e.address}
	if r.Method != http.MethodPost {
		return e
	}
	var whole jsonrpc.Abridger
	e.request = newTap(r.Header.Get("Content-Encoding"), &whole, func() {
		body := whole.Take()
		p.ledger.Do(len(body.Text), func() { p.ledger.request(e.entry, body) })
	})
	// With its head in hand, a call is known even if the upstream never reads it.
	size := r.ContentLength
	if size < 0 || size > bufferSize {
		size = bufferSize
	}
	head := make([]byte, size)
	n, err := io.ReadFull(r.Body, head)
	e.request.write(head[:n])
	if int64(n) == r.ContentLength {
		e.request.end()
		r.Body = io.NopCloser(bytes.NewReader(head))
		return e
	}
	if err != nil {
		e.request.end()
	}
	r.Body = readCloser{io.MultiReader(bytes.NewReader(head[:n]), tapped{r.Body, e.request}), r.Body}
	return e
}

type readCloser struct {
	io.Reader
	io.Closer
}

type tapped struct {
	from io.Reader
	tap  *tap
}

func (t tapped) Read(p []byte) (int, error) {
	n, err := t.from.Read(p)
	if t.tap.write(p[:n]); err != nil {
		t.tap.end()
	}
	return n, err
}

func (e *exchange) opensStream() bool {
	return e.entry.method == http.MethodGet && strings.Contains(e.entry.header.Get("Accept"), "text/event-stream")
}

// refuse answers in the upstream's place.
func (e *exchange) refuse(w http.ResponseWriter, status int, reason string) {
	e.status, e.reason = status, reason
	http.Error(w, reason, status)
}

// respond starts to read the upstream's reply.
func (e *exchange) respond(response *http.Response) error {
	e.answered, e.status = time.Now(), response.StatusCode
	e.waited = e.answered.Sub(e.dispatched)
	ledger, entry, status, session := e.proxy.ledger, e.entry, e.status, response.Header.Get(sessionHeader)
	if status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect { // as from /mcp to /mcp/
		if location, own := e.route.outward(response.Request.URL, response.Header.Get("Location")); own {
			response.Header.Set("Location", location)
		}
	}
	if entry.method != http.MethodPost && !e.opensStream() || status == http.StatusSwitchingProtocols {
		return nil
	}
	if e.request != nil {
		e.request.settle()
	}
	ledger.Do(0, func() { ledger.respond(entry, status, session) })
	body := &replyBody{ReadCloser: response.Body, exchange: e}
	deliver := func(message jsonrpc.Abridged, eventID string) {
		timing := body.timing()
		ledger.Do(len(message.Text), func() { ledger.reply(entry, message, eventID, timing) })
	}
	encoding := response.Header.Get("Content-Encoding")
	if kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); kind != "text/event-stream" {
		var whole jsonrpc.Abridger
		e.reply = newTap(encoding, &whole, func() { deliver(whole.Take(), "") })
	} else {
		e.reply = newTap(encoding, &eventStream{deliver: deliver}, func() {})
	}
	response.Body = body
	if e.opensStream() && status == http.StatusOK && encoding == "" && response.ContentLength < 0 {
		response.Body = readCloser{newEndpointRewriter(body, func(endpoint string) string {
			outward, _ := e.route.outward(response.Request.URL, endpoint)
			ledger.Do(0, func() { ledger.endpoint(entry, outward) })
			return outward
		}), body}
	}
	return nil
}

// replyBody taps the upstream's reply, and times the waits for it.
type replyBody struct {
	io.ReadCloser
	exchange *exchange
	mu       sync.Mutex // a decompressor asks for the timing from its own goroutine
	last     time.Time
}

func (b *replyBody) Read(p []byte) (int, error) {
	e, before := b.exchange, time.Now()
	n, err := b.ReadCloser.Read(p)
	b.mu.Lock()
	b.last = time.Now()
	e.waited += b.last.Sub(before)
	b.mu.Unlock()
	if e.reply.write(p[:n]); errors.Is(err, io.EOF) {
		e.complete = true
		e.reply.end()
	}
	return n, err
}

func (b *replyBody) timing() timing {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.exchange.timing(b.last)
}

func (e *exchange) timing(at time.Time) timing {
	if at.IsZero() {
		at = time.Now()
	}
	return timing{at: at, dispatched: e.dispatched, answered: e.answered, waited: e.waited}
}

// finish tells the ledger how the exchange ended, once all that it carried has been read.
func (e *exchange) finish(clientLeft bool) {
	ending := ending{timing: e.timing(time.Time{}), status: e.status, reason: e.reason, complete: e.complete, clientLeft: clientLeft}
	conclude := func() {
		defer e.proxy.reading.Done()
		for _, t := range []*tap{e.request, e.reply} {
			if t != nil {
				t.end()
				ending.unread = !t.wait() || ending.unread
			}
		}
		e.proxy.ledger.Do(0, func() { e.proxy.ledger.finish(e.entry, ending) })
	}
	if e.request.compressed() || e.reply.compressed() {
		go conclude()
	} else {
		conclude()
	}
}
