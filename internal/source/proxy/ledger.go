package proxy

import (
	"cmp"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/internal/source/emit"
	"github.com/toolspan/toolspan/internal/source/recorder"
)

const (
	// maxSessions is how many sessions are remembered. Calls in an older one lack the client's name.
	maxSessions = 50_000
	// A call whose stream broke off is given this long to be resumed or, if it cannot be, cancelled.
	resumeWithin = 2 * time.Minute
	cancelWithin = 2 * time.Second
)

// ledger pairs the messages of all exchanges into calls. Its state belongs to the recorder's goroutine.
type ledger struct {
	*recorder.Recorder
	options  Options
	servers  map[*Route]*server
	sessions *simplelru.LRU[sessionKey, *connection]
	busy     map[*connection]bool
	// now is the exchange, and the moment in it, that is being read.
	now struct {
		entry *entry
		timing
	}
}

// server is what is known of an upstream across its connections.
type server struct {
	name, version string
	tasks         pairing.Tasks
}

type sessionKey struct {
	route *Route
	id    string
}

// connection is a session or, where there is none, one exchange.
type connection struct {
	tracker pairing.Tracker
	route   *Route
	key     sessionKey
	user    string
	// origins are the exchanges that carried the open calls.
	origins map[*pairing.Call]*entry
	// resumed counts the open streams on which a lost reply may yet come.
	resumed  int
	giveUp   time.Time
	replayed map[string]bool
}

func newLedger(options Options) *ledger {
	l := &ledger{options: options, servers: map[*Route]*server{}, busy: map[*connection]bool{}}
	for i := range options.Routes {
		l.servers[&options.Routes[i]] = &server{}
	}
	l.sessions, _ = simplelru.NewLRU[sessionKey, *connection](maxSessions, nil) // the size is positive
	observer := pairing.Observer{SeenBy: mcpspan.ByProxy, Position: mcpspan.AtProxy, Transport: mcpspan.TCP}
	l.Recorder = recorder.Start(emit.ThisMachine(observer), options.SpoolDir, l)
	return l
}

// connect returns the exchange's connection.
func (l *ledger) connect(e *entry) *connection {
	if e.connection != nil {
		return e.connection
	}
	key := sessionKey{e.route, e.header.Get(sessionHeader)}
	c, found := l.sessions.Get(sessionKey{e.route, cmp.Or(key.id, e.url.RequestURI())})
	if !found {
		c = &connection{route: e.route, origins: map[*pairing.Call]*entry{}}
		c.tracker = pairing.Tracker{Name: e.route.Name, Redactor: l.options.Redactor, Tasks: &l.servers[e.route].tasks}
		c.tracker.Emit = func(call *pairing.Call) { l.emit(c, call) }
		if key.id != "" {
			l.remember(c, key.id, key.id)
		}
	}
	if protocol := e.header.Get("Mcp-Protocol-Version"); protocol != "" {
		c.tracker.Peers.Protocol = l.options.Redactor.Name(protocol)
	}
	// The address that an HTTP+SSE server hands out lacks the query that named the user.
	e.user = cmp.Or(l.options.User.read(l.options.Redactor, e.header, e.url.RawQuery), c.user)
	c.user, e.connection = cmp.Or(c.user, e.user), c
	return c
}

// remember files a connection under the key that later requests will carry.
func (l *ledger) remember(c *connection, key, session string) {
	c.key = sessionKey{c.route, key}
	c.tracker.Peers.Session = l.options.Redactor.Session(session)
	for call := range c.tracker.Open {
		call.Session = c.tracker.Peers.Session
	}
	l.sessions.Add(c.key, c)
}

func (l *ledger) emit(c *connection, call *pairing.Call) {
	known := l.servers[c.route]
	if call.Server != "" {
		known.name, known.version = call.Server, call.ServerVersion
	}
	call.Server, call.ServerVersion = known.name, known.version
	// A task's call is emitted again after its exchange is forgotten, and keeps what it had.
	if origin := c.origins[call]; origin != nil {
		call.Extra = origin.describe(l.options.Redactor, call, l.now.entry == origin, l.now.timing)
	}
	if call.Outcome != mcpspan.Pending {
		delete(c.origins, call)
	}
	l.AddCall(l.name(c.route), call)
}

func (l *ledger) name(route *Route) string {
	return cmp.Or(route.Name, l.servers[route].name, route.Upstream.Host)
}

// Server implements recorder.Owner.
func (l *ledger) Server() string { return l.name(&l.options.Routes[0]) }

// Tick implements recorder.Owner.
func (l *ledger) Tick(now time.Time) (again bool) {
	l.now.entry = nil
	for c := range l.busy {
		if !c.giveUp.IsZero() && c.resumed == 0 && now.After(c.giveUp) {
			c.giveUp = time.Time{}
			for call, origin := range c.origins {
				if !origin.broke.IsZero() {
					c.tracker.End(call, mcpspan.Disconnected, "The stream ended before the reply", origin.broke)
				}
			}
		}
		again = c.tracker.Announce(now.Add(-recorder.AnnounceAfter)) || again || !c.giveUp.IsZero() && c.resumed == 0
		if c.tracker.Idle() {
			clear(c.origins)
			delete(l.busy, c)
		}
	}
	return again
}

// Gap implements recorder.Owner.
func (l *ledger) Gap() {
	l.now.entry = nil
	for c := range l.busy {
		c.tracker.Abandon()
	}
}

func (l *ledger) close() {
	l.Do(0, func() {
		l.now.entry = nil
		for c := range l.busy {
			c.tracker.Disconnect("The proxy stopped", time.Now())
		}
	})
	l.Close()
}
