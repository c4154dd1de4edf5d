package proxy

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"

	"github.com/toolspan/toolspan/internal/model/jsonrpc"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/pairing"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/source/recorder"
)

// entry is an exchange as the ledger knows it. The first group of fields never changes.
type entry struct {
	route           *Route
	began           time.Time
	method, address string
	url             *url.URL
	header          http.Header

	connection *connection
	user       string
	calls      []*pairing.Call
	status     int
	// refusal is the JSON-RPC error that came with an HTTP one.
	refusal            jsonrpc.Message
	resumable, resumes bool
	ownsSession        bool
	broke              time.Time
}

type timing struct {
	at, dispatched, answered time.Time
	waited                   time.Duration
}

type ending struct {
	timing
	status                       int
	reason                       string
	complete, clientLeft, unread bool
}

func (l *ledger) request(e *entry, body jsonrpc.Abridged) {
	messages := body.Messages()
	// A refusal can come before the whole of a large request, whose head still says what it was.
	if len(messages) == 0 && body.Size >= bufferSize {
		if method := gjson.GetBytes(body.Text, "method").Str; method != "" && !strings.HasPrefix(method, "notifications/") {
			messages = []jsonrpc.Message{{Kind: jsonrpc.Request, Method: method, Params: gjson.GetBytes(body.Text, "params").Raw, Cut: true}}
		}
	}
	l.now.entry = nil
	for _, message := range messages {
		if c := l.connect(e); message.Kind == jsonrpc.Request {
			e.calls = append(e.calls, l.open(e, pairing.Client, message, e.began))
		} else {
			l.addressee(c, e, message).tracker.Observe(pairing.Client, message, e.began)
		}
	}
}

func (l *ledger) open(e *entry, from pairing.Side, message jsonrpc.Message, at time.Time) *pairing.Call {
	traceID, spanID := recorder.NewIDs()
	c := e.connection
	call := c.tracker.Request(from, message, at, traceID, spanID)
	c.origins[call], l.busy[c] = e, true
	return call
}

// addressee finds the exchange that a client's answer or cancellation is about, where no session ties the two.
func (l *ledger) addressee(own *connection, e *entry, message jsonrpc.Message) *connection {
	asker, id := pairing.Server, message.ID
	if message.Method == "notifications/cancelled" {
		asker = pairing.Client
		id, _ = jsonrpc.ReadID(gjson.Get(message.Params, "requestId"))
	}
	if own.key.id != "" || id.Text == "" {
		return own
	}
	found := own
	for c := range l.busy {
		if call := c.tracker.Oldest(asker, id); call != nil && c.key.id == "" && c.route == e.route && c.user == e.user && c.origins[call].address == e.address {
			if found != own {
				return own // it could be either
			}
			found = c
		}
	}
	return found
}

func (l *ledger) respond(e *entry, status int, session string) {
	e.status = status
	if status >= 300 || e.connection == nil && e.method == http.MethodPost {
		return
	}
	c := l.connect(e)
	if session != "" && c.key.id == "" {
		l.remember(c, session, session)
	}
	if e.resumes = e.header.Get("Last-Event-Id") != ""; e.resumes {
		c.resumed++
	}
}

// endpoint starts an HTTP+SSE session, which lives in the address that its messages are posted to.
func (l *ledger) endpoint(e *entry, address string) {
	posted, err := url.Parse(address)
	if err != nil {
		return
	}
	session := mcpspan.HashCursor(address)
	for name, values := range posted.Query() {
		if strings.EqualFold(strings.ReplaceAll(name, "_", ""), "sessionid") {
			session = values[0]
		}
	}
	e.ownsSession = true
	l.remember(l.connect(e), posted.RequestURI(), session)
}

func (l *ledger) reply(e *entry, body jsonrpc.Abridged, eventID string, at timing) {
	c := e.connection
	if c == nil {
		return
	}
	e.resumable = e.resumable || eventID != ""
	l.now.entry, l.now.timing = e, at
	for _, message := range body.Messages() {
		switch {
		case e.status >= 300:
			e.refusal = message
		case message.Kind != jsonrpc.Request:
			l.answer(e, message, at.at)
		case eventID == "" || !c.replayed[eventID]:
			if len(c.replayed) == 0 || len(c.replayed) > 1024 {
				c.replayed = map[string]bool{}
			}
			c.replayed[eventID] = true
			l.open(e, pairing.Server, message, at.at)
		}
	}
}

// answer prefers the exchange's own call, since two requests in a session can have one id.
func (l *ledger) answer(e *entry, message jsonrpc.Message, at time.Time) {
	if tracker := &e.connection.tracker; message.Kind == jsonrpc.Response && len(e.calls) == 1 && (!message.HasID || message.ID == e.calls[0].ID) {
		tracker.Answer(e.calls[0], message, at)
	} else {
		tracker.Observe(pairing.Server, message, at)
	}
}

func (l *ledger) finish(e *entry, end ending) {
	if e.method == http.MethodDelete && end.status < 300 && e.header.Get(sessionHeader) != "" {
		l.connect(e)
		e.ownsSession = end.status != 0
	}
	c := e.connection
	if c == nil {
		return
	}
	e.status, l.now.entry, l.now.timing = end.status, e, end.timing
	for _, call := range e.calls {
		l.conclude(e, call, end)
	}
	if e.resumes {
		c.resumed--
		c.giveUp = end.at.Add(resumeWithin)
	}
	if e.ownsSession || c.key.id == "" {
		c.tracker.Disconnect("The connection ended before the reply", end.at)
		l.sessions.Remove(c.key)
	}
	e.calls = nil
}

// conclude deals with a call that may still be open when its exchange is over.
func (l *ledger) conclude(e *entry, call *pairing.Call, end ending) {
	c := e.connection
	switch status := end.status; {
	case c.origins[call] == nil:
	case status >= 300 && status < 400 && !call.Announced: // the client will ask again, and that is the call
		c.tracker.Forget(call)
	case e.refusal.Failed && (status == http.StatusBadRequest || status == http.StatusNotFound):
		c.tracker.Answer(call, e.refusal, end.at)
	case status >= 300:
		c.tracker.End(call, mcpspan.HTTPOutcome(status), cmp.Or(end.reason, e.refusal.Reason, http.StatusText(status)), end.at)
	case end.unread:
		c.tracker.End(call, mcpspan.Answered, "", end.at)
	case c.key.id == "" && end.clientLeft:
		c.tracker.End(call, mcpspan.Cancelled, "The client closed the request", end.at)
	case c.key.id == "" || status == http.StatusAccepted:
	default:
		grace := cancelWithin
		if e.broke = end.at; e.resumable {
			grace = resumeWithin
		}
		if giveUp := end.at.Add(grace); giveUp.After(c.giveUp) {
			c.giveUp = giveUp
		}
	}
}

// describe returns what the exchange adds to a call. The timing counts only if the call ended on this exchange.
func (e *entry) describe(redactor *redact.Redactor, call *pairing.Call, timed bool, t timing) []attribute.KeyValue {
	attributes := make([]attribute.KeyValue, 0, 14)
	agent := e.header.Get("User-Agent")
	for _, pair := range [...][2]string{
		{mcpspan.User, e.user}, {mcpspan.Protocol, "http"}, {mcpspan.HTTPMethod, e.method}, {mcpspan.URLPath, redactor.Message(e.url.Path)},
		{mcpspan.ClientAddress, e.address}, {mcpspan.UserAgent, redactor.Message(agent)}, {mcpspan.Platform, mcpspan.PlatformOf(agent)},
	} {
		if pair[1] != "" {
			attributes = append(attributes, attribute.String(pair[0], pair[1]))
		}
	}
	if e.status != 0 {
		attributes = append(attributes, attribute.Int(mcpspan.HTTPStatus, e.status))
	}
	if e.status >= 400 && call.ErrorCode == "" {
		attributes = append(attributes, attribute.String(mcpspan.ErrorType, strconv.Itoa(e.status)))
	}
	if !timed || call.Initiator != pairing.Client || t.answered.IsZero() {
		return attributes
	}
	millis := func(key string, d time.Duration) attribute.KeyValue {
		return attribute.Float64(key, max(d, 0).Seconds()*1000)
	}
	return append(attributes,
		millis(mcpspan.UpstreamMillis, t.waited),
		millis(mcpspan.StagePrefix+"receive", t.dispatched.Sub(e.began)),
		millis(mcpspan.StagePrefix+"upstream_headers", t.answered.Sub(t.dispatched)),
		millis(mcpspan.StagePrefix+"upstream_body", t.waited-t.answered.Sub(t.dispatched)),
		millis(mcpspan.StagePrefix+"relay", t.at.Sub(t.dispatched)-t.waited))
}
