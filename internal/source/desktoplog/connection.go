package desktoplog

import (
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/toolspan/toolspan/internal/model/jsonrpc"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
)

const (
	// givenUp is past Desktop's own timeout of four minutes. An id that is reused after it shows that the app was killed.
	givenUp = 5 * time.Minute
	// lateClose is how long after a planned shutdown the old process may still log its exit.
	lateClose = 5 * time.Second
)

// connection is one server as one log tells of it. Its exported fields are saved with the bookmarks.
type connection struct {
	Dir, Server string
	Echo        bool
	Peers       pairing.Peers
	Open        []*pairing.Call `json:",omitempty"`
	// Last is the time of the latest line, and Twins counts the lines at that time by their hash.
	Last  time.Time
	Twins map[uint64]uint64 `json:",omitempty"`
	// ShutDown is when a planned shutdown was logged, until the old process has logged its exit.
	ShutDown       time.Time `json:",omitzero"`
	SkipClientGone bool      `json:",omitempty"`

	tracker *pairing.Tracker
}

// identify returns 24 bytes that depend only on a line's content, and on how many equal lines share its time.
func (c *connection) identify(at time.Time, parts ...string) (id [24]byte) {
	if !at.Equal(c.Last) || c.Twins == nil {
		c.Last, c.Twins = at, map[uint64]uint64{}
	}
	key := binary.AppendVarint(append(make([]byte, 0, 128), c.Server...), at.UnixNano())
	for _, part := range parts {
		key = append(append(key, 0), part...)
	}
	if c.Echo {
		key = append(key, 1)
	}
	line := xxh3.Hash(key)
	wide := xxh3.Hash128Seed(key, c.Twins[line]).Bytes()
	copy(id[:], wide[:])
	binary.BigEndian.PutUint64(id[16:], xxh3.Hash(wide[:]))
	c.Twins[line]++
	return id
}

func (c *connection) traffic(from pairing.Side, message jsonrpc.Message, at time.Time) {
	if message.Kind != jsonrpc.Request {
		c.tracker.Observe(from, message, at)
		return
	}
	for old := c.tracker.Oldest(from, message.ID); old != nil && at.Sub(old.Start) > givenUp; old = c.tracker.Oldest(from, message.ID) {
		c.tracker.End(old, mcpspan.Disconnected, "Claude Desktop restarted", time.Time{})
	}
	id := c.identify(at, string(from), message.Method, message.ID.Text)
	if message.Method == "initialize" {
		c.tracker.Peers = pairing.Peers{Session: hex.EncodeToString(id[:16])}
	}
	c.tracker.Request(from, message, at, [16]byte(id[:16]), [8]byte(id[16:]))
}

// closed ends the open calls if a line says that the connection has closed.
func (c *connection) closed(message string, at time.Time) {
	switch {
	case strings.HasPrefix(message, serverGone+" ("):
		c.ShutDown = at
	case message == serverGone && at.Sub(c.ShutDown) <= lateClose:
		// By now the open calls are the new process's.
		c.ShutDown, c.SkipClientGone = time.Time{}, true
		return
	case strings.HasPrefix(message, clientGone) && c.SkipClientGone:
		c.SkipClientGone = false
		return
	case !strings.HasPrefix(message, serverGone) && !strings.HasPrefix(message, clientGone):
		return
	}
	c.SkipClientGone = false
	c.tracker.Disconnect("The connection closed", at)
}

func (c *connection) snapshot() *connection {
	c.Peers, c.Open = c.tracker.Peers, slices.Collect(c.tracker.Open)
	return c
}
