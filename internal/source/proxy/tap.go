package proxy

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

const (
	// maxBehind is how many chunks decompression may lag behind the traffic before it is given up.
	maxBehind = 256
	// maxInflation refuses a compressed body that grows by more than any real one, once it is large.
	maxInflation, smallBody = 2000, 64 << 20
)

// tap copies a body to a reader of messages. A compressed body is read on another goroutine, so it is never held up.
type tap struct {
	mu     sync.Mutex
	to     io.Writer
	atEnd  func()
	ended  bool
	chunks chan []byte
	done   chan struct{}
	lost   atomic.Bool
}

func newTap(encoding string, to io.Writer, atEnd func()) *tap {
	t := &tap{to: to, atEnd: atEnd}
	if encoding = strings.ToLower(encoding); encoding != "" && encoding != "identity" {
		t.chunks, t.done = make(chan []byte, maxBehind), make(chan struct{})
		go func() {
			defer close(t.done)
			if inflate(encoding, &chunkReader{chunks: t.chunks}, to) != nil {
				t.lost.Store(true)
			}
			atEnd()
		}()
	}
	return t
}

func (t *tap) compressed() bool { return t != nil && t.chunks != nil }

func (t *tap) write(p []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.ended || len(p) == 0 || t.lost.Load():
	case !t.compressed():
		_, _ = t.to.Write(p)
	default:
		select {
		case t.chunks <- bytes.Clone(p):
		default:
			t.lost.Store(true)
		}
	}
}

func (t *tap) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return
	}
	if t.ended = true; t.compressed() {
		close(t.chunks)
	} else {
		t.atEnd()
	}
}

// settle makes sure that a request which has been sent whole is queued before its reply.
func (t *tap) settle() {
	t.mu.Lock()
	ended := t.ended
	t.mu.Unlock()
	if ended {
		t.wait()
	}
}

// wait returns once an ended body has been read, and reports whether all of it could be.
func (t *tap) wait() bool {
	if t.compressed() {
		<-t.done
	}
	return !t.lost.Load()
}

type chunkReader struct {
	chunks <-chan []byte
	rest   []byte
	total  atomic.Int64
}

func (c *chunkReader) Read(p []byte) (int, error) {
	if len(c.rest) == 0 {
		var open bool
		if c.rest, open = <-c.chunks; !open {
			return 0, io.EOF
		}
	}
	n := copy(p, c.rest)
	c.rest = c.rest[n:]
	c.total.Add(int64(n))
	return n, nil
}

func inflate(encoding string, from *chunkReader, to io.Writer) (err error) {
	var plain io.Reader
	switch encoding {
	case "gzip", "x-gzip":
		plain, err = gzip.NewReader(from)
	case "deflate":
		plain, err = zlib.NewReader(from)
	case "br":
		plain = brotli.NewReader(from)
	case "zstd":
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(from, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(8<<20)); err == nil {
			defer decoder.Close()
		}
		plain = decoder
	default:
		err = errors.ErrUnsupported
	}
	for written := int64(0); err == nil; written += smallBody {
		if written > maxInflation*from.total.Load() {
			return errors.New("the body inflates too much")
		}
		_, err = io.CopyN(to, plain, smallBody)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
