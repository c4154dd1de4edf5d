package proxy

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
)

// clientListener gives the HTTP server connections that are clientConns.
type clientListener struct{ net.Listener }

func (l clientListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &clientConn{Conn: conn}, nil
}

// clientConn is a connection from a client, on which bytes can be sent before the HTTP server writes them.
type clientConn struct {
	net.Conn

	// mu guards skip, and orders the writes.
	mu sync.Mutex
	// skip is how many of the next bytes that the HTTP server writes are left out.
	skip int
}

// These are the keys under which a request's context carries its clientConn, and a context that ends only when the proxy stops.
type (
	connKey    struct{}
	servingKey struct{}
)

// withConn is the HTTP server's ConnContext.
func withConn(serving context.Context, conn net.Conn) context.Context {
	return context.WithValue(context.WithValue(serving, servingKey{}, serving), connKey{}, conn)
}

// connOf returns the connection that a request has to itself, and a context that a half-close of it does not end.
// HTTP/2 shares its connection, and says plainly when a client leaves, so it gets nil and the request's own context.
func connOf(r *http.Request) (*clientConn, context.Context) {
	conn, found := r.Context().Value(connKey{}).(*clientConn)
	if !found || r.ProtoMajor != 1 {
		return nil, r.Context()
	}
	return conn, r.Context().Value(servingKey{}).(context.Context)
}

func (c *clientConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	skipped := min(c.skip, len(p))
	c.skip -= skipped
	if skipped == len(p) {
		return skipped, nil
	}
	n, err := c.Conn.Write(p[skipped:])
	return skipped + n, err
}

// leaveOut keeps the next bytes that the HTTP server writes, which must be this text, from the client.
func (c *clientConn) leaveOut(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.skip += len(text)
}

// insert sends bytes that the HTTP server knows nothing of.
func (c *clientConn) insert(text string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.Conn.Write([]byte(text))
	return err
}

// wasReset reports whether the client has reset the connection. A write fails then, even one of no bytes.
func (c *clientConn) wasReset() bool { return c.insert("") != nil }

// sendAhead sends now what the HTTP server is certain to write next.
func (c *clientConn) sendAhead(text string) error {
	c.leaveOut(text)
	return c.insert(text)
}

func (c *clientConn) resetOnClose() {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
}

func (c *clientConn) CloseWrite() error { return closeWrite(c.Conn) }

// closeWrite half-closes a connection. net/http looks for that method, which a wrapper would hide.
func closeWrite(conn net.Conn) error {
	if halves, ok := conn.(interface{ CloseWrite() error }); ok {
		return halves.CloseWrite()
	}
	return errors.ErrUnsupported
}
