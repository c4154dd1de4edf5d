package web

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/query"
)

// card is a call or an event in the feed or a timeline.
type card struct {
	ID, Session, Run string
	Time             time.Time
	// Kind is "call", or the event's type.
	Kind, Server string
	Title, Error string
	// Tag is the call's state, or "failed" for an event that tells of a failure.
	Tag    string
	Millis *float64
	// Message is set for a prompt or a reply, which a timeline shows in full.
	Message bool
	// Body is the address of what the card shows when it is opened.
	Body string
}

// headlines say, for each type of activity, what its card says when the event has no description.
var headlines = map[string]string{
	"code_executed":      "Ran {code}",
	"code_failed":        "Failed to run {code}",
	"job_started":        "Started job {job_id}",
	"job_finished":       "Finished job {job_id}",
	"tool_search":        "Searched tools for {query}",
	"data_searched":      "Searched data for {query}",
	"skill_loaded":       "Loaded the skill {skill_name}",
	"workflow_planned":   "Planned {domain}: {current_state} → {target_state}",
	"artifact_published": "Published {artifact_name} to {destination}",
	"object_sent":        "Sent {variable_name} to {target_server}",
	"object_received":    "Received {variable_name} from {source_server}",
	"batch_cancelled":    "Cancelled batch {batch_id}",
}

// placeholder stands in a headline for one of the event's details.
var placeholder = regexp.MustCompile(`\{\w+\}`)

// cardsOf returns a card for each call and event, from the oldest on.
func cardsOf(calls []query.Call, events []query.Event) []*card {
	var cards []*card
	for _, call := range calls {
		cards = append(cards, callCard(call))
	}
	for _, event := range events {
		cards = append(cards, eventCard(event))
	}
	slices.SortStableFunc(cards, func(a, b *card) int { return a.Time.Compare(b.Time) })
	return cards
}

func callCard(call query.Call) *card {
	return &card{
		ID:      call.SpanID,
		Session: call.Session,
		Run:     call.Run,
		Time:    call.Time,
		Kind:    "call",
		Server:  call.Server,
		Title:   cmp.Or(call.Tool, call.Method),
		Error:   call.Reason(),
		Tag:     call.State(),
		Millis:  call.DurationMs,
		Body:    address("/card", "call", call.SpanID, "at", stamp(call.Time)),
	}
}

func eventCard(event query.Event) *card {
	c := &card{
		ID:      event.ID,
		Session: event.Session,
		Run:     attribute(event, mcpspan.RunID).String(),
		Time:    event.Time,
		Kind:    strings.TrimPrefix(event.Type, "agent."),
		Server:  serverOf(event),
		Title:   cmp.Or(event.Description, headline(event)),
		Error:   attribute(event, mcpspan.ErrorMessage).String(),
		Message: event.Type == mcpspan.EventPrompt || event.Type == mcpspan.EventReply,
		Body:    address("/card", "event", event.ID, "at", stamp(event.Time)),
	}
	if millis := attribute(event, "duration_ms"); millis.Exists() {
		c.Millis = new(millis.Float())
	}
	if event.Failed {
		c.Tag = "failed"
	}
	return c
}

// serverOf is empty for an agent's events, which are stored under the name of the program that recorded them.
func serverOf(event query.Event) string {
	if attribute(event, mcpspan.Server).Exists() || attribute(event, mcpspan.SeenBy).String() == mcpspan.ByActivity {
		return event.Server
	}
	return ""
}

func headline(event query.Event) string {
	return placeholder.ReplaceAllStringFunc(headlines[event.Type], func(name string) string {
		return attribute(event, mcpspan.Detail+strings.Trim(name, "{}")).String()
	})
}

func attribute(event query.Event, key string) gjson.Result {
	return gjson.Get(event.Attributes, gjson.Escape(key))
}

// Card is the call as a list shows it now.
func (d *callData) Card() *card { return callCard(d.Call.Call) }

// cardPart is what an opened card shows.
func cardPart(ctx context.Context, v *visit) (view, error) {
	if spanID := v.Query.Get("call"); spanID != "" {
		d, err := v.readCall(ctx, spanID)
		if err != nil {
			return view{}, err
		}
		return view{template: "call-body", data: d}, nil
	}
	at, err := v.at()
	if err != nil {
		return view{}, err
	}
	event, err := v.reader.Event(ctx, v.Query.Get("event"), at)
	if err != nil {
		return view{}, err
	}
	return view{template: "event-body", data: eventData{visit: v, eventBody: newEventBody(event)}}, nil
}
