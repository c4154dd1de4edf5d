package proxy

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/toolspan/toolspan/internal/base/clock"
)

const (
	// statusLineStart is how every reply of HTTP/1 begins.
	statusLineStart = "HTTP/1."
	// ownContinue is what the HTTP server writes for the status 100 with no headers.
	ownContinue = "HTTP/1.1 100 Continue\r\n\r\n"
	lastChunk   = "0\r\n\r\n"

	// A client that has stopped sending is probed at once, after secondProbe, and then at times that grow by probeFactor.
	secondProbe = 250 * time.Millisecond
	probeFactor = 4
	// maxResetWait is the longest pause between two looks for the reset that answers a probe, or one of TCP's keep-alives.
	maxResetWait = time.Second
	// lateHalfClose is how far into a reply that cannot be probed a half-close is still believed.
	lateHalfClose = 500 * time.Millisecond
)

// client is the side of an exchange that faces the client. It is the reply's http.ResponseWriter, and finds out when the client has gone.
type client struct {
	http.ResponseWriter
	control *http.ResponseController
	request *http.Request
	// conn is nil unless the request has a connection to itself.
	conn *clientConn
	// stopWatching keeps watch from being started.
	stopWatching func() bool
	// cancel ends the upstream's request.
	cancel context.CancelFunc

	// mu guards the rest, and keeps a probe from falling into the middle of a write.
	mu sync.Mutex
	// answered says that the final status has been written, and chunked that the body follows it in chunks.
	answered, chunked bool
	// endlessSince is when a reply began that only the connection's end can end, as in HTTP/1.0. It is zero for others.
	endlessSince time.Time
	// probes counts the bytes that were sent as probes, and ahead those of them that nothing has followed yet.
	probes, ahead int
	// over says that the reply has ended, or that another protocol has taken the connection.
	over bool
	gone bool
}

// newClient returns the context for the upstream's request too, which ends once the client has gone. The caller must call release.
func newClient(w http.ResponseWriter, r *http.Request) (*client, context.Context) {
	conn, parent := connOf(r)
	ctx, cancel := context.WithCancel(parent)
	c := &client{ResponseWriter: w, control: http.NewResponseController(w), request: r, conn: conn, cancel: cancel}
	// Otherwise the HTTP server discards what is left of the request when the reply begins. HTTP/2 never does.
	_ = c.control.EnableFullDuplex()
	if conn == nil {
		return c, ctx
	}
	c.stopWatching = context.AfterFunc(r.Context(), func() { c.watch(ctx) })
	if r.ProtoAtLeast(1, 1) && strings.EqualFold(r.Header.Get("Expect"), "100-continue") {
		// Only the upstream may ask for the body. The HTTP server would do so at the first read, unless it thinks that it has.
		conn.leaveOut(ownContinue)
		w.WriteHeader(http.StatusContinue)
	}
	return c, ctx
}

func (c *client) WriteHeader(status int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.over {
		return
	}
	interim := status < http.StatusOK
	if interim && !c.request.ProtoAtLeast(1, 1) {
		return // HTTP/1.0 would take it for the reply
	}
	if header := c.Header(); !interim {
		if _, typed := header["Content-Type"]; !typed {
			header["Content-Type"] = nil // or the HTTP server guesses one
		}
		hasBody := c.request.Method != http.MethodHead && status != http.StatusNoContent && status != http.StatusNotModified
		c.answered = true
		unsized := hasBody && header.Get("Content-Length") == ""
		c.chunked = unsized && c.request.ProtoAtLeast(1, 1)
		if unsized && !c.chunked {
			c.endlessSince = time.Now()
		}
	}
	c.ahead = 0
	c.ResponseWriter.WriteHeader(status)
}

// Write sends its bytes at once.
func (c *client) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ahead = 0
	n, err := c.ResponseWriter.Write(p)
	if err == nil {
		err = c.control.Flush()
	}
	c.gone = c.gone || err != nil
	return n, err
}

// refuse answers with an error of the proxy's own.
func (c *client) refuse(status int, reason string) {
	header := c.Header()
	header.Set("Content-Type", "text/plain; charset=utf-8")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Content-Length", strconv.Itoa(len(reason)+1))
	c.WriteHeader(status)
	_, _ = io.WriteString(c, reason+"\n")
}

// FlushError serves http.ResponseController.
func (c *client) FlushError() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.control.Flush()
}

// Hijack serves http.ResponseController.
func (c *client) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.over = true
	return c.control.Hijack()
}

// watch runs once the client has stopped sending. It has gone, or has half-closed and awaits its reply, and TCP shows the same for both.
// They differ when something is sent: a client that has gone resets the connection.
func (c *client) watch(ctx context.Context) {
	began := time.Now()
	var due time.Duration
	for pause := time.Millisecond; ; pause = min(2*pause, maxResetWait) {
		send := time.Since(began) >= due
		if send {
			due = max(probeFactor*due, secondProbe)
		}
		if !c.stillWaits(send) || !clock.Pause(ctx, pause) {
			return
		}
	}
}

// stillWaits looks for a reset, after a probe if send is set. If it finds one, it ends the upstream's request.
func (c *client) stillWaits(send bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.over {
		return false
	}
	var waits bool
	switch {
	case c.probes == 0 && !c.endlessSince.IsZero() && time.Since(c.endlessSince) > lateHalfClose:
		// No byte can be added to this reply, and a client that half-closes does so right after its request.
	case send && c.probes < len(statusLineStart):
		waits = c.probe() == nil
	default:
		waits = c.conn.insert("") == nil
	}
	if !waits {
		c.gone = true
		c.cancel()
	}
	return waits
}

// probe sends a byte that leaves the reply as it is: the next of its status line, or a zero before the next chunk's size.
// The caller holds mu.
func (c *client) probe() error {
	next := statusLineStart[c.ahead : c.ahead+1]
	c.probes++
	c.ahead++
	if !c.answered {
		return c.conn.sendAhead(next)
	}
	if err := c.control.Flush(); err != nil || !c.chunked {
		return err
	}
	return c.conn.insert("0")
}

// end says that nothing more is written, and reports whether the client went before that.
// Of a reply that is not whole, it sends what there is.
func (c *client) end(whole bool) (gone bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.over = true
	if c.answered && !whole {
		_ = c.control.Flush()
		if c.chunked && c.ahead > 0 {
			_ = c.conn.insert("1") // a lenient client would take the probes' zeros for the last chunk
		}
		if c.conn != nil && !c.endlessSince.IsZero() {
			c.conn.resetOnClose() // an orderly close would end this reply as if it were whole
		}
	}
	return c.gone || c.conn == nil && c.request.Context().Err() != nil
}

// complete lets the client see the end of a whole reply while the handler still runs, and reports whether that could be done.
func (c *client) complete() bool {
	if !c.answered || c.control.Flush() != nil || c.conn == nil {
		return false
	}
	if !c.chunked {
		return c.endlessSince.IsZero()
	}
	for name := range c.Header() {
		if name == "Trailer" || strings.HasPrefix(name, http.TrailerPrefix) {
			return false
		}
	}
	return c.conn.sendAhead(lastChunk) == nil
}

// hangUp has the connection closed after the reply, so that what is left of a request is never taken for the next.
func (c *client) hangUp() {
	// Once the headers are out, an exceeded limit is the only way to ask that of the HTTP server.
	_, _ = http.MaxBytesReader(c.ResponseWriter, io.NopCloser(strings.NewReader(" ")), 0).Read(make([]byte, 1))
}

func (c *client) release() {
	if c.stopWatching != nil {
		c.stopWatching()
	}
	c.cancel()
}
