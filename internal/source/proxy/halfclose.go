package proxy

import (
	"context"
	"time"

	"github.com/toolspan/toolspan/internal/base/clock"
)

// When a client of HTTP/1 stops sending, it has either gone, or half-closed and awaits its reply. TCP shows the same for both.
// They differ once something is sent, because a client that has gone resets the connection. So the proxy sends a probe,
// one byte that leaves the reply's meaning as it is:
//
//   - Before the reply, it is the next byte of "HTTP/1.". The clientConn leaves that out when the HTTP server writes it.
//   - Between two chunks, it is a zero in front of the next chunk's size.
//   - Any other body has no place for one, so its own next bytes, or TCP's keep-alive, must draw the reset.
//
// A TCP relay takes the first probe for its client, and only then finds that gone. That is why there are several.

const (
	// statusLineStart is how every reply of HTTP/1 begins.
	statusLineStart = "HTTP/1."
	maxProbes       = len(statusLineStart)

	// The first probe is sent at once, the next after secondProbe, and the rest at times that grow by probeFactor.
	secondProbe = 250 * time.Millisecond
	probeFactor = 4
	// maxResetWait is the longest pause between two looks for a reset.
	maxResetWait = time.Second
	// lateHalfClose is how far into a reply that is framed byClose a half-close is still believed.
	lateHalfClose = 500 * time.Millisecond
)

// watch runs once the client has stopped sending, until it proves to have gone or the reply is over.
func (c *client) watch(ctx context.Context) {
	began := time.Now()
	var nextProbe time.Duration
	for pause := time.Millisecond; ; pause = min(2*pause, maxResetWait) {
		probeDue := time.Since(began) >= nextProbe
		if probeDue {
			nextProbe = max(probeFactor*nextProbe, secondProbe)
		}
		if !c.stillWaits(probeDue) || !clock.Pause(ctx, pause) {
			return
		}
	}
}

// stillWaits reports whether the client may still await its reply. If it has gone, the upstream's request is ended.
func (c *client) stillWaits(probeDue bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.over {
		return false
	}
	var waits bool
	switch {
	case c.probes == 0 && c.framing == byClose && time.Since(c.answeredAt) > lateHalfClose:
		waits = false // a client that half-closes does so right after its request
	case probeDue && c.probes < maxProbes:
		waits = c.probe() == nil
	default:
		waits = !c.conn.wasReset()
	}
	if !waits {
		c.gone = true
		c.cancel()
	}
	return waits
}

// probe sends one probe, if the reply has a place for it. The caller holds mu.
func (c *client) probe() error {
	position := c.ahead
	c.probes++
	c.ahead++
	if c.framing == unanswered {
		return c.conn.sendAhead(statusLineStart[position : position+1])
	}
	// The headers may still be in the HTTP server's buffer.
	if err := c.control.Flush(); err != nil {
		return err
	}
	if c.framing == byChunks {
		return c.conn.insert("0")
	}
	return nil
}
