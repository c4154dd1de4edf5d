package proxy

import (
	"errors"
	"io"
	"sync/atomic"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

const (
	// maxInflation is more than any real body grows by.
	maxInflation = 2000
	// inflateStep is how much is decompressed between two checks of that, so a smaller body is never refused.
	inflateStep = 64 << 20
	// maxZstdWindow is the largest window that HTTP allows zstd.
	maxZstdWindow = 8 << 20
)

var errInflation = errors.New("the body inflates too much")

// inflate decompresses a body into a writer. The encoding is in lower case.
func inflate(encoding string, from *chunkReader, to io.Writer) error {
	plain, err := newDecompressor(encoding, from)
	if errors.Is(err, io.EOF) {
		return nil // the body is empty
	}
	if err != nil {
		return err
	}
	defer plain.Close()
	for written := int64(0); written <= maxInflation*from.total.Load(); written += inflateStep {
		_, err := io.CopyN(to, plain, inflateStep)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return errInflation
}

func newDecompressor(encoding string, from io.Reader) (io.ReadCloser, error) {
	switch encoding {
	case "gzip", "x-gzip":
		return gzip.NewReader(from)
	case "deflate":
		return zlib.NewReader(from)
	case "br":
		return io.NopCloser(brotli.NewReader(from)), nil
	case "zstd":
		decoder, err := zstd.NewReader(from, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	default:
		return nil, errors.ErrUnsupported
	}
}

// chunkReader reads the chunks from a channel, until that is closed.
type chunkReader struct {
	chunks <-chan []byte
	// rest is what is left of the last chunk.
	rest []byte
	// total counts the bytes read.
	total atomic.Int64
}

func (c *chunkReader) Read(p []byte) (int, error) {
	if len(c.rest) == 0 {
		chunk, open := <-c.chunks
		if !open {
			return 0, io.EOF
		}
		c.rest = chunk
	}
	n := copy(p, c.rest)
	c.rest = c.rest[n:]
	c.total.Add(int64(n))
	return n, nil
}
