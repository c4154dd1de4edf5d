// Package pairing turns the messages of one MCP connection into calls, by pairing each request with
// its reply. The shim, the proxy and the log reader all use it.
package pairing

import (
	"container/list"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/toolspan/toolspan/internal/model/jsonrpc"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// maxOpen is how many unanswered calls one connection may have. Past it, the oldest is left as pending.
const maxOpen = 10_000

// Redactor masks the secrets in each kind of text that a call keeps.
type Redactor interface {
	KeepsContent(server, tool string) bool
	Text(content string) string
	Message(message string) string
	Name(name string) string
	Session(id string) string
	Definitions(method, page string, content bool) string
}

// Tracker follows one connection. It is not safe for concurrent use.
type Tracker struct {
	Peers Peers
	// Name is the server's name in the client's config, if it is known.
	Name     string
	Redactor Redactor
	// Emit receives each call when it ends, and may receive it before that as pending. It must not keep the call.
	Emit func(*Call)
	// Tasks may be shared by the connections to one server.
	Tasks *Tasks

	open       list.List // of *Call, oldest first
	byID       map[key][]*list.Element
	byProgress map[key]*Call
}

type key struct {
	from Side
	id   jsonrpc.ID
}

// Request opens a call. The caller chooses its ids; a trace context in the message replaces the trace id.
func (t *Tracker) Request(from Side, message jsonrpc.Message, at time.Time, traceID [16]byte, spanID [8]byte) *Call {
	call := &Call{Initiator: from, Start: at, TraceID: traceID, SpanID: spanID, Outcome: mcpspan.Pending}
	t.ReadRequest(call, message)
	t.Restore(call)
	return call
}

// Restore opens a call that was saved from Open.
func (t *Tracker) Restore(call *Call) {
	if t.byID == nil {
		t.byID, t.byProgress = map[key][]*list.Element{}, map[key]*Call{}
	}
	k := key{call.Initiator, call.ID}
	t.byID[k] = append(t.byID[k], t.open.PushBack(call))
	if call.ProgressToken != (jsonrpc.ID{}) {
		t.byProgress[key{call.Initiator, call.ProgressToken}] = call
	}
	if t.open.Len() > maxOpen {
		t.End(t.open.Front().Value.(*Call), mcpspan.Pending, "", time.Time{})
	}
}

// Observe takes a response or a notification. One that concerns no open call is ignored.
func (t *Tracker) Observe(from Side, message jsonrpc.Message, at time.Time) {
	if message.Kind == jsonrpc.Response {
		if call := t.Oldest(from.Other(), message.ID); call != nil && message.HasID {
			t.Answer(call, message, at)
		}
		return
	}
	params := gjson.Parse(message.Params)
	switch message.Method {
	case "notifications/cancelled":
		if call := t.cancelled(from, message); call != nil {
			t.End(call, mcpspan.Cancelled, params.Get("reason").Str, at)
		}
	case "notifications/progress":
		token, _ := jsonrpc.ReadID(params.Get("progressToken"))
		if call := t.byProgress[key{from.Other(), t.safeID(token)}]; call != nil {
			t.readProgress(call, params, at)
		}
	case "notifications/tasks/status", "notifications/tasks":
		t.updateTask(params.Get("taskId").Str, params, at)
	}
}

func (t *Tracker) cancelled(from Side, message jsonrpc.Message) *Call {
	if id, named := jsonrpc.ReadID(gjson.Get(message.Params, "requestId")); named {
		return t.Oldest(from, id)
	}
	if message.Opaque {
		for call := range t.Open {
			if call.Initiator == from {
				return call
			}
		}
	}
	return nil
}

// Answer ends an open call with a response.
func (t *Tracker) Answer(call *Call, response jsonrpc.Message, at time.Time) {
	if !t.close(call) {
		return
	}
	call.End = later(at, call.Start)
	t.ReadResponse(call, response)
	t.Emit(call)
	t.followTask(call, response)
}

// End ends an open call that got no response. A zero time means that its end was not seen.
func (t *Tracker) End(call *Call, outcome mcpspan.Outcome, reason string, at time.Time) {
	if !t.close(call) {
		return
	}
	if !at.IsZero() {
		call.End = later(at, call.Start)
	}
	call.Outcome, call.ErrorMessage = outcome, t.Redactor.Message(reason)
	// A subscription has no other way to end.
	if call.Method == "subscriptions/listen" && (outcome == mcpspan.Cancelled || outcome == mcpspan.Disconnected) {
		call.Outcome, call.ErrorMessage = mcpspan.OK, ""
	}
	t.Emit(call)
}

// Disconnect ends every open call.
func (t *Tracker) Disconnect(reason string, at time.Time) {
	for call := range t.Open {
		t.End(call, mcpspan.Disconnected, reason, at)
	}
}

// Abandon leaves every open call as pending, for when its reply may have passed unseen.
func (t *Tracker) Abandon() {
	for call := range t.Open {
		t.End(call, mcpspan.Pending, "", time.Time{})
	}
}

// Forget drops an open call that turned out to be none.
func (t *Tracker) Forget(call *Call) { t.close(call) }

// Announce emits, as pending, each open call that began before the cutoff and has not been emitted yet.
// It reports whether a younger one is left.
func (t *Tracker) Announce(cutoff time.Time) (younger bool) {
	for call := range t.Open {
		if !call.Announced && call.Start.Before(cutoff) {
			call.Announced = true
			t.Emit(call)
		}
		younger = younger || !call.Announced
	}
	return younger
}

// Open yields the open calls, oldest first. The loop may end the call it is given.
func (t *Tracker) Open(yield func(*Call) bool) {
	for element := t.open.Front(); element != nil; {
		next := element.Next()
		if !yield(element.Value.(*Call)) {
			return
		}
		element = next
	}
}

// Idle reports whether no call is open.
func (t *Tracker) Idle() bool { return t.open.Len() == 0 }

// Oldest returns the oldest open call that a side sent with this id, or nil.
func (t *Tracker) Oldest(from Side, id jsonrpc.ID) *Call {
	if elements := t.byID[key{from, t.safeID(id)}]; len(elements) > 0 {
		return elements[0].Value.(*Call)
	}
	return nil
}

// close forgets a call, and reports whether it was open.
func (t *Tracker) close(call *Call) bool {
	k := key{call.Initiator, call.ID}
	elements := t.byID[k]
	i := slices.IndexFunc(elements, func(element *list.Element) bool { return element.Value == call })
	if i < 0 {
		return false
	}
	t.open.Remove(elements[i])
	if t.byID[k] = slices.Delete(elements, i, i+1); len(elements) == 1 {
		delete(t.byID, k)
	}
	if progress := (key{call.Initiator, call.ProgressToken}); t.byProgress[progress] == call {
		delete(t.byProgress, progress)
	}
	return true
}

// safeID returns an id that can be saved, and that differs from every other as the original does.
func (t *Tracker) safeID(id jsonrpc.ID) jsonrpc.ID {
	if len(id.Text) > 8 {
		id.Text = t.Redactor.Session(id.Text)
	}
	return id
}

// later guards against logs, whose lines are not quite in order.
func later(a, b time.Time) time.Time {
	if a.Before(b) {
		return b
	}
	return a
}
