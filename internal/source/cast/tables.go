package cast

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/source/emit"
)

// server is the name under which CAST's events are filed.
const server = "cast"

// table is one of CAST's tables, and how a row of it becomes an event.
type table struct {
	name  string
	event func(*Reader, row) emit.Event
}

var tables = []table{
	{name: "sessions", event: (*Reader).sessionEvent},
	{name: "agent_runs", event: (*Reader).runEvent},
	{name: "routing_events", event: (*Reader).routingEvent},
	{name: "agent_memories", event: (*Reader).memoryEvent},
}

func (r *Reader) sessionEvent(from row) emit.Event {
	from["session_id"] = from["id"]
	return r.event(mcpspan.EventSession, from.time("started_at", "ended_at"), from, "Session in "+from["project"],
		"project", "project_root", "model", "ended_at")
}

// runEvent describes a sub-agent's run. It holds no content, so all of it is kept whatever the rules say.
func (r *Reader) runEvent(from row) emit.Event {
	began := from.time("started_at", "ended_at")
	event := r.event(mcpspan.EventRun, began, from, "")
	name := r.redactor.Name
	// CAST may learn the agent's own id only later, so until then the run goes by its row's.
	unnamed := name(mcpspan.UnnamedRun + from["session_id"] + ":" + from["id"])
	cost, _ := strconv.ParseFloat(from["cost_usd"], 64) // a missing cost is zero
	event.Extra = map[string]any{
		mcpspan.RunID:        cmp.Or(name(from["agent_id"]), unnamed),
		mcpspan.Agent:        name(from["agent"]),
		mcpspan.Conversation: event.Session,
		mcpspan.RunStatus:    cmp.Or(name(from["status"]), "unknown"),
		mcpspan.RunCost:      cost,
	}
	if from["agent_id"] != "" {
		event.Extra[mcpspan.RunReplaces] = unnamed
	}
	if ended := from.time("ended_at"); ended.After(began) {
		event.Extra[mcpspan.RunMillis] = ended.Sub(began).Milliseconds()
	}
	return event
}

func (r *Reader) routingEvent(from row) emit.Event {
	text := strings.TrimSpace(cmp.Or(from["action"], from["event_type"]) + " " + from["matched_route"])
	return r.event(mcpspan.EventRouting, from.time("timestamp"), from, text,
		"prompt_preview", "action", "matched_route", "match_type", "pattern", "confidence", "project", "event_type", "data")
}

// memoryEvent takes the time of the last update, so that each version of a memory is an event of its own.
func (r *Reader) memoryEvent(from row) emit.Event {
	return r.event(mcpspan.EventMemory, from.time("updated_at", "created_at"), from, from["content"],
		"agent", "project", "type", "name", "description")
}

// event makes an event that has some of the row's columns as its details. Those and its text are content.
func (r *Reader) event(eventType string, at time.Time, from row, text string, detailColumns ...string) emit.Event {
	event := emit.Event{
		ID:      eventType + " " + from["id"] + " " + from["session_id"],
		Type:    eventType,
		Time:    at,
		Server:  server,
		Session: r.redactor.Session(from["session_id"]),
		Extra:   map[string]any{},
	}
	if r.redactor.KeepsContent("", "") {
		event.Text = r.redactor.Text(text)
		for _, column := range detailColumns {
			event.Extra[mcpspan.Detail+column] = r.redactor.Text(from[column])
		}
	}
	return event
}
