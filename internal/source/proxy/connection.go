package proxy

import (
	"time"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
)

const (
	// resumeWithin is how long a call whose stream broke off waits for the stream to be resumed.
	resumeWithin = 2 * time.Minute
	// cancelWithin is how long it waits to be cancelled, if the stream cannot be resumed.
	cancelWithin = 2 * time.Second
	// maxRequestEvents bounds the ids of events that a connection remembers.
	maxRequestEvents = 1024
)

// connection is a session or, where there is none, one exchange. It belongs to the recorder's goroutine.
type connection struct {
	tracker pairing.Tracker
	// key is what the ledger finds a session by. It is empty if the connection is none.
	key string
	// user is the first that a request named.
	user string
	// origins are the exchanges that carried the open calls.
	origins map[*pairing.Call]*entry
	// resumedStreams counts the open streams on which a lost reply may yet come.
	resumedStreams int
	// giveUpAt is when the calls whose streams broke off count as disconnected. It is zero if none is waiting.
	giveUpAt time.Time
	// requestEvents holds the ids of the events that brought the server's requests.
	requestEvents map[string]bool
}

func (c *connection) inSession() bool { return c.key != "" }

// isReplay reports whether an event has brought a request before. A resumed stream can repeat events.
func (c *connection) isReplay(eventID string) bool { return eventID != "" && c.requestEvents[eventID] }

func (c *connection) noteRequestEvent(eventID string) {
	if c.requestEvents == nil || len(c.requestEvents) > maxRequestEvents {
		c.requestEvents = map[string]bool{}
	}
	c.requestEvents[eventID] = true
}

// countingDown reports whether calls are waiting for giveUpAt. They wait without limit while a resumed stream is open.
func (c *connection) countingDown() bool { return !c.giveUpAt.IsZero() && c.resumedStreams == 0 }

// giveUp ends the calls whose streams broke off, as of the break.
func (c *connection) giveUp() {
	c.giveUpAt = time.Time{}
	for call, origin := range c.origins {
		if !origin.brokeAt.IsZero() {
			c.tracker.End(call, mcpspan.Disconnected, "The stream ended before the reply", origin.brokeAt)
		}
	}
}
