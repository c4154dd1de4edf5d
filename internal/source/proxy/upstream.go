package proxy

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"syscall"
)

// maxIdleConnections is how many connections to upstreams are kept for later requests.
const maxIdleConnections = 1024

func newTransport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableCompression = true // the client chooses the encoding, and bodies pass as they are
	transport.ExpectContinueTimeout = 0 // the client does the waiting
	transport.MaxIdleConns = maxIdleConnections
	transport.MaxIdleConnsPerHost = maxIdleConnections
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &upstreamConn{Conn: conn}, nil
	}
	return transport
}

// upstreamConn is a connection to an upstream that reports a break only to its reader. An upstream that refuses a large request
// answers and hangs up, and the transport would drop that answer as soon as it failed to write the rest.
type upstreamConn struct {
	net.Conn
	// broken is the error of the first write that failed.
	broken atomic.Pointer[error]
	// upload is the body of the request that it carries, if the connection may stay open for that.
	upload atomic.Pointer[upload]
}

func (c *upstreamConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if err == nil || errors.Is(err, net.ErrClosed) || errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	broken := err
	c.broken.CompareAndSwap(nil, &broken)
	return len(p), nil
}

func (c *upstreamConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		c.upload.Store(nil)
	}
	// The system reports a reset only once. If a write took that report, a reply that was cut would seem to end in good order.
	if broken := c.broken.Load(); broken != nil && errors.Is(err, io.EOF) && !errors.Is(*broken, syscall.EPIPE) {
		return n, *broken
	}
	return n, err
}

func (c *upstreamConn) Close() error {
	if upload := c.upload.Swap(nil); upload != nil && upload.keep(c.Conn) {
		return nil
	}
	return c.Conn.Close()
}

func (c *upstreamConn) CloseWrite() error { return closeWrite(c.Conn) }
