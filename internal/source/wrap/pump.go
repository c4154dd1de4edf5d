package wrap

import (
	"io"
	"sync/atomic"
	"time"
)

// linger is how long, after the server's exit, a silent stream is kept open for a process that it left behind.
const linger = 200 * time.Millisecond

// pump copies one stream, and shows each chunk to a splitter.
type pump struct {
	done chan struct{}
	// steps goes up before and after each write, so it is odd while the pump writes and even while it waits to read.
	steps atomic.Uint64
}

// startPump copies until either end closes, and then closes the other, which passes on an EOF or a broken pipe.
func startPump(from io.ReadCloser, to io.WriteCloser, lines *splitter) *pump {
	p := &pump{done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.copy(from, to, lines)
		lines.end()
		_ = to.Close()
		_ = from.Close()
	}()
	return p
}

func (p *pump) copy(from io.Reader, to io.Writer, lines *splitter) {
	buffer := make([]byte, pipeSize)
	for {
		n, err := from.Read(buffer)
		if n > 0 {
			p.steps.Add(1)
			// The splitter goes first, or a reply could be queued ahead of its request.
			lines.feed(buffer[:n])
			_, err = to.Write(buffer[:n])
			p.steps.Add(1)
		}
		if err != nil {
			return
		}
	}
}

// drain waits for the stream to end or fall silent. It waits for as long as a slow reader takes.
func (p *pump) drain() {
	for {
		before := p.steps.Load()
		select {
		case <-p.done:
			return
		case <-time.After(linger):
		}
		writing := before%2 == 1
		if !writing && p.steps.Load() == before {
			return
		}
	}
}
