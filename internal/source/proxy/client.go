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
)

const (
	// ownContinue is what the HTTP server writes for the status 100 with no headers.
	ownContinue = "HTTP/1.1 100 Continue\r\n\r\n"
	lastChunk   = "0\r\n\r\n"
)

// framing is how a client of HTTP/1 learns where the body of its reply ends.
type framing int

const (
	// unanswered means that the final status has yet to be written.
	unanswered framing = iota
	// byLength is also that of a reply which can have no body.
	byLength
	byChunks
	// byClose is all that HTTP/1.0 has for a body of unknown length.
	byClose
)

func framingOf(request *http.Request, status int, header http.Header) framing {
	bodiless := request.Method == http.MethodHead || status == http.StatusNoContent || status == http.StatusNotModified
	switch {
	case bodiless || header.Get("Content-Length") != "":
		return byLength
	case request.ProtoAtLeast(1, 1):
		return byChunks
	default:
		return byClose
	}
}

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
	// framing is set when the final status is written, at answeredAt.
	framing    framing
	answeredAt time.Time
	// probes counts the probes so far, and ahead those since the last write.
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
	if !interim {
		header := c.Header()
		if _, typed := header["Content-Type"]; !typed {
			header["Content-Type"] = nil // or the HTTP server guesses one
		}
		c.framing = framingOf(c.request, status, header)
		c.answeredAt = time.Now()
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

// end says that nothing more is written, and reports whether the client went before that.
// Of a reply that is not whole, it sends what there is.
func (c *client) end(whole bool) (gone bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.over = true
	if c.framing != unanswered && !whole {
		_ = c.control.Flush()
		if c.framing == byChunks && c.ahead > 0 {
			_ = c.conn.insert("1") // a lenient client would take the probes' zeros for the last chunk
		}
		if c.framing == byClose && c.conn != nil {
			c.conn.resetOnClose() // an orderly close would end this reply as if it were whole
		}
	}
	streamReset := c.conn == nil && c.request.Context().Err() != nil
	return c.gone || streamReset
}

// complete lets the client see the end of a whole reply while the handler still runs, and reports whether that could be done.
func (c *client) complete() bool {
	if c.framing == unanswered {
		return false
	}
	err := c.control.Flush()
	switch {
	case err != nil || c.conn == nil:
		return false // a stream of HTTP/2 ends only with its handler
	case c.framing == byChunks && !hasTrailers(c.Header()):
		return c.conn.sendAhead(lastChunk) == nil
	default:
		return c.framing == byLength
	}
}

func hasTrailers(header http.Header) bool {
	for name := range header {
		if name == "Trailer" || strings.HasPrefix(name, http.TrailerPrefix) {
			return true
		}
	}
	return false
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
