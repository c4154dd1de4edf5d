package proxy

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// After its reply, the rest of a request is read for at most lingerFor, and only while no pause is longer than lingerPause.
	lingerFor   = 30 * time.Second
	lingerPause = 2 * time.Second
	// briefLinger is the limit where the end of the reply has to wait for that.
	briefLinger = 50 * time.Millisecond
)

// requestBody is a request's body on its way to the upstream. Nothing is read ahead, so the upstream sets the pace.
type requestBody struct {
	from io.Reader
	// tap is nil for a body that cannot hold messages.
	tap *tap

	// mu guards err and skipped, and orders the reads: the transport can still be in one when the exchange reads the rest.
	mu sync.Mutex
	// err is how the body ended. It is repeated, since the HTTP server's reader follows some errors with a plain EOF.
	err error
	// skipped says that the exchange has begun to read the rest, so the upstream must never see an end.
	skipped bool

	// whole says that the body has been read to its end, and cut that it never will be.
	whole, cut atomic.Bool
	// waited is the time spent waiting for the client, as a time.Duration.
	waited atomic.Int64
}

var errSkipped = errors.New("the upstream has not taken all of the request")

// Read is for the transport.
func (b *requestBody) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.skipped {
		return 0, errSkipped
	}
	return b.read(p)
}

// skip reads bytes that the upstream does not get.
func (b *requestBody) skip(buffer []byte) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.skipped = true
	_, err := b.read(buffer)
	return err
}

// read needs mu.
func (b *requestBody) read(p []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	before := time.Now()
	n, err := b.from.Read(p)
	b.waited.Add(int64(time.Since(before)))
	b.err = err
	if errors.Is(err, io.EOF) {
		b.whole.Store(true)
	} else if err != nil {
		b.cut.Store(true)
	}
	if b.tap != nil {
		b.tap.write(p[:n])
		if err != nil {
			b.tap.end()
		}
	}
	return n, err
}

// unread reports whether some of the body has not been read. It may be called on a nil body.
func (b *requestBody) unread() bool { return b != nil && !b.whole.Load() }

// readRest reads what the upstream did not, once the reply is over. That shows which call was refused, lets a client that
// sends all before it reads get to its reply, and keeps the connection fit for the next request.
// endSeen says that the client can see the end of its reply already.
func (b *requestBody) readRest(client *client, endSeen bool) {
	limit := briefLinger
	if endSeen {
		limit = lingerFor
	}
	giveUpAt := time.Now().Add(limit)
	buffer := make([]byte, bufferSize)
	for err := error(nil); err == nil && time.Now().Before(giveUpAt); {
		_ = client.control.SetReadDeadline(time.Now().Add(min(lingerPause, limit)))
		err = b.skip(buffer)
	}
	if b.whole.Load() {
		_ = client.control.SetReadDeadline(time.Time{})
		return
	}
	_ = client.control.SetReadDeadline(time.Now())
	client.hangUp()
}
