package proxy

import (
	"bytes"
	"io"
	"strings"
	"sync"
	"sync/atomic"
)

// maxBehind is how many chunks decompression may lag behind the traffic before it is given up.
const maxBehind = 256

// tap copies a body to a reader of messages. A compressed body is read on another goroutine, so it is never held up.
// It is safe for concurrent use.
type tap struct {
	to    io.Writer
	atEnd func()

	// mu guards ended, and orders the writes.
	mu    sync.Mutex
	ended bool

	// chunks leads to the goroutine that decompresses, which closes done when it has finished. Both are nil for a plain body.
	chunks chan []byte
	done   chan struct{}
	// lost is set if some of the body could not be read.
	lost atomic.Bool
}

// newTap returns a tap for a body with this Content-Encoding. It writes the plain bytes to a writer, and then calls atEnd once.
func newTap(encoding string, to io.Writer, atEnd func()) *tap {
	t := &tap{to: to, atEnd: atEnd}
	if encoding != "" && !strings.EqualFold(encoding, "identity") {
		t.chunks = make(chan []byte, maxBehind)
		t.done = make(chan struct{})
		go t.decompress(strings.ToLower(encoding))
	}
	return t
}

func (t *tap) decompress(encoding string) {
	defer close(t.done)
	if err := inflate(encoding, &chunkReader{chunks: t.chunks}, t.to); err != nil {
		t.lost.Store(true)
	}
	t.atEnd()
}

// compressed may be called on a nil tap.
func (t *tap) compressed() bool { return t != nil && t.chunks != nil }

// write takes the body's next bytes. It never waits for decompression, and does not keep p.
func (t *tap) write(p []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended || len(p) == 0 || t.lost.Load() {
		return
	}
	if !t.compressed() {
		_, _ = t.to.Write(p) // the readers of messages never fail
		return
	}
	select {
	case t.chunks <- bytes.Clone(p):
	default:
		t.lost.Store(true)
	}
}

// end says that the body is over. Later calls do nothing.
func (t *tap) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return
	}
	t.ended = true
	if t.compressed() {
		close(t.chunks)
	} else {
		t.atEnd()
	}
}

// settle waits until the body has been read, if it has ended. So a request that was sent whole is queued before its reply.
func (t *tap) settle() {
	t.mu.Lock()
	ended := t.ended
	t.mu.Unlock()
	if ended {
		t.wait()
	}
}

// wait returns once an ended body has been read, and reports whether all of it could be.
func (t *tap) wait() (whole bool) {
	if t.compressed() {
		<-t.done
	}
	return !t.lost.Load()
}
