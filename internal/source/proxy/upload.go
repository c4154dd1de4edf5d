package proxy

import (
	"context"
	"io"
	"net"
	"net/http/httptrace"
	"sync"
	"time"
)

// upload is a request's body as the transport has it. The transport closes its connection when the reply ends, even in the middle
// of the request, but an upstream can accept first and read afterwards. So the upload keeps the connection until it is sent.
// That cannot be done under TLS, whose close tells the upstream itself.
type upload struct {
	io.Reader
	// cancelled is closed if the client has gone, and sent when the transport is done with the body.
	cancelled <-chan struct{}
	sent      chan struct{}

	// mu guards the rest.
	mu sync.Mutex
	// conn is the connection that carries it, and kept is set if the transport has tried to close that.
	conn *upstreamConn
	kept net.Conn
	// over says that no connection is to be kept from now on.
	over bool
}

// newUpload returns the context for the request too. Once the reply is over, the caller must call finish or abandon.
func newUpload(ctx context.Context, body io.Reader) (*upload, context.Context) {
	u := &upload{Reader: body, cancelled: ctx.Done(), sent: make(chan struct{})}
	return u, httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: u.useConn})
}

func (u *upload) useConn(info httptrace.GotConnInfo) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if conn, plain := info.Conn.(*upstreamConn); plain {
		u.conn = conn
		conn.upload.Store(u)
	}
}

// Close leaves the body itself open, so that the exchange can read the rest.
func (u *upload) Close() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if !isClosed(u.sent) {
		close(u.sent)
	}
	return nil
}

// keep takes over a connection that is about to be closed, if the body is still being sent on it.
func (u *upload) keep(conn net.Conn) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.over || isClosed(u.sent) || isClosed(u.cancelled) {
		return false
	}
	u.kept = conn
	_ = conn.SetWriteDeadline(time.Now().Add(lingerFor))
	return true
}

// finish waits for the rest of the body to be sent, and lets go of the connection.
func (u *upload) finish() {
	if !isClosed(u.sent) && u.plain() {
		select {
		case <-u.sent:
		case <-u.cancelled:
		case <-time.After(lingerFor):
		}
	}
	if !isClosed(u.sent) {
		u.abandon()
		return
	}
	if kept := u.detach(); kept != nil {
		time.AfterFunc(lingerPause, func() { _ = kept.Close() }) // the transport has yet to flush
	}
}

// abandon lets go of the connection at once.
func (u *upload) abandon() {
	if kept := u.detach(); kept != nil {
		_ = kept.Close()
	}
}

// detach lets the transport close its connection from now on. If it has tried already, the caller gets that to close.
func (u *upload) detach() (kept net.Conn) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.over = true
	if u.conn != nil {
		u.conn.upload.CompareAndSwap(u, nil)
	}
	return u.kept
}

// plain reports whether the body is on a connection that can be kept.
func (u *upload) plain() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.conn != nil
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
